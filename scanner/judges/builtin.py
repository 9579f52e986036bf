"""The built-in judge: the static analysis, run on a presentation and on nothing else."""

from threading import Lock

from msgspec.structs import replace

from scanner import __version__
from scanner.checks import structural_claims
from scanner.context.presentation import Presentation
from scanner.dataflow.claims import flow_claims
from scanner.dataflow.facts import UnitFacts, is_analysed, local_facts, unit_facts
from scanner.dataflow.inflows import Inflow
from scanner.model.findings import Claim, severity_rank
from scanner.model.hashing import digest
from scanner.model.results import Answer
from scanner.program.rulebook import Rules
from scanner.program.symbols import Program

# Python 3.11 has one lock for each `cached_property`, whatever the instance, and analyses on two threads can take
# those in opposite orders. The work is all computation, so taking turns costs nothing.
_ONE_AT_A_TIME = Lock()


class BuiltinJudge:
    """With `local`, it does not follow data from one function into another."""

    deterministic = True

    def __init__(self, rules: Rules, *, local: bool = False) -> None:
        self._rules = rules
        self._local = local
        self.name = "builtin/local" if local else "builtin"
        self.identity = digest(self.name, __version__, rules.digest)

    def judge(self, presentation: Presentation, ballot: int = 0) -> Answer:
        with _ONE_AT_A_TIME:
            return Answer("judged", distinct_claims(self._claims(presentation)), prompt_hash=presentation.digest)

    def _claims(self, presentation: Presentation) -> list[Claim]:
        program = Program(presentation.modules(), self._rules)
        reviewed = tuple(unit for unit in presentation.reviewed if program.language(unit.path).analysed)
        header = presentation.header
        if header is not None:
            facts = [unit for unit in header.flow.units if unit.unit_id in reviewed]
        else:
            gather = local_facts if self._local else unit_facts
            facts = [gather(program, unit_id) for unit_id in reviewed if is_analysed(program, unit_id)]
        facts = list(map(_alone, facts)) if self._local else [unit for unit in facts if not unit.sealed]
        claims = [claim for unit in facts for claim in flow_claims(program, unit)]
        return claims + structural_claims(program, reviewed, header.access if header else None)


def _alone(facts: UnitFacts) -> UnitFacts:
    """The facts without those that come from other functions."""
    values = facts.inflow.values.items()
    own = {
        name: v for name, v in values if all(s.site.unit_id == facts.unit_id for t in v.all_taints() for s in t.steps)
    }
    return replace(facts, callees={}, inflow=Inflow(own), called=True, shared_sinks=())


def distinct_claims(claims: list[Claim]) -> tuple[Claim, ...]:
    def rank(c: Claim) -> tuple[bool, int, bool, int, str]:
        is_untraced = not c.rule.startswith("flow/")  # a trail from its source tells more than a check can
        return c.confidence == "low", -severity_rank(c.severity), is_untraced, len(c.steps), c.message

    ordered = sorted(claims, key=lambda c: (c.site, c.cwe, rank(c)))
    first: dict[object, Claim] = {}
    for claim in ordered:
        first.setdefault((claim.site, claim.cwe), claim)
    return tuple(first.values())
