"""Masks the secrets that no pattern could, since only the analysis knows what they are: `sign_in("joe", "hunter2")`."""

from msgspec.structs import replace

from scanner.checks.hardcoded_secrets import HINTS, secret_literals
from scanner.context.presentation import Presentation, Section
from scanner.model.ir import UnitId
from scanner.model.results import Skip
from scanner.program.code import code_of
from scanner.program.routes.table import merged_parameters, route_table, seeds_of
from scanner.program.rulebook import Rules
from scanner.program.symbols import Program
from scanner.secrets import mask_known, mask_text
from scanner.secrets.names import secret_kind
from scanner.sources.snapshot import SourceFile


class Concealer:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._secrets: dict[UnitId, tuple[str, ...]] = {}

    def conceal(self, chunk: Presentation) -> Presentation:
        """Code that is only context counts too: its secrets are reported by another chunk."""
        return replace(chunk, sections=tuple(map(self._section, chunk.sections)))

    def _section(self, section: Section) -> Section:
        if not self._program.languages[section.language].analysed:
            return section
        runs = (replace(run, secrets=self.secrets_of(UnitId(section.path, run.unit.key))) for run in section.runs)
        return replace(section, runs=tuple(runs))

    def secrets_of(self, unit_id: UnitId) -> tuple[str, ...]:
        if unit_id not in self._secrets:
            self._secrets[unit_id] = self._search(unit_id) if self._may_hold_one(unit_id) else ()
        return self._secrets[unit_id]

    def _may_hold_one(self, unit_id: UnitId) -> bool:
        unit = self._program.unit(unit_id)
        text = "\n".join(unit.text).lower()
        if unit.kind in ("import", "text", "template") or not any(quote in text for quote in "\"'`"):
            return False
        if any(hint in text for hint in HINTS):
            return True
        callees = map(self._program.unit, self._program.callees(unit_id))
        return any(secret_kind(parameter.name) for callee in callees for parameter in callee.parameters)

    def _search(self, unit_id: UnitId) -> tuple[str, ...]:
        code = code_of(self._program, unit_id)
        if code.unit.parameters and code.index.comparisons:  # a handler may compare a parameter under another name
            routes = route_table(self._program).serving(unit_id)
            code = code_of(self._program, unit_id, seeds_of(merged_parameters(routes)))
        return tuple(sorted(secret_literals(code)))


def conceal_file(path: str, text: str, rules: Rules) -> str:
    """`text` masked by pattern, and by all that an analysis of this one file can tell."""
    lines = mask_text(text).split("\n")
    module = rules.languages.lower(SourceFile(path, text.encode()))
    if not isinstance(module, Skip) and rules.languages[module.language].analysed:
        concealer = Concealer(Program([module], rules))
        for unit in module.units:
            secrets = concealer.secrets_of(UnitId(path, unit.key))
            for number in module.lines[unit.key] if secrets else ():
                lines[number - 1] = mask_known(lines[number - 1], secrets)
    return "\n".join(lines)
