"""The analysis of a whole program: what its dataflow and its checks find. It builds no prompt."""

from functools import partial

from msgspec import Struct

from scanner.checks import structural_claims
from scanner.context.anchor import anchors_of
from scanner.dataflow.claims import flow_claims
from scanner.dataflow.facts import is_analysed, unit_facts
from scanner.dataflow.idle import is_idle_test
from scanner.judges.builtin import distinct_claims
from scanner.model.errors import internal_error
from scanner.model.findings import Claim
from scanner.model.ir import UnitId
from scanner.model.results import ChunkResult, Tallied
from scanner.program.symbols import Program
from scanner.scan.loading import Progress, no_progress
from scanner.scan.options import WHOLE
from scanner.scan.parallel import batches, map_in_processes

LEAST_BATCH_UNITS = 300  # fewer are done sooner than a process is started


class UnitResult(Struct, frozen=True, array_like=True):
    claims: tuple[Claim, ...] = ()
    limits: tuple[str, ...] = ()  # that cut its analysis short


class Verdict(Struct, frozen=True, array_like=True):
    """The analysis's result for one symbol."""

    path: str
    symbol: str
    claims: tuple[Claim, ...] = ()
    limits: tuple[str, ...] = ()
    fault: str = ""

    def as_chunk(self) -> ChunkResult:
        return ChunkResult(
            path=self.path,
            symbols=(self.symbol,),
            prompt_hash=WHOLE,
            outcome="failed" if self.fault else "judged",
            detail=self.fault,
            accepted=tuple(map(Tallied, self.claims)),
        )


def analyse(program: Program, jobs: int = 1, progress: Progress = no_progress) -> list[Verdict]:
    paths = [path for path in program.modules if program.language(path).analysed]
    groups = batches(paths, lambda path: len(program.modules[path].units), LEAST_BATCH_UNITS, jobs)
    verdicts: list[Verdict] = []
    for done, found in enumerate(map_in_processes(partial(_analyse_files, program), groups, jobs), start=1):
        verdicts += found
        progress("judge", sum(map(len, groups[:done])), len(paths))
    return verdicts


def analyse_unit(program: Program, unit_id: UnitId) -> UnitResult:
    claims = []
    if is_analysed(program, unit_id) and not is_idle_test(program, unit_id):
        facts = unit_facts(program, unit_id)
        claims = [] if facts.sealed else flow_claims(program, facts)
    return UnitResult(distinct_claims(claims + structural_claims(program, (unit_id,), None)))


def _analyse_files(program: Program, paths: list[str]) -> list[Verdict]:
    verdicts = []
    for path in paths:
        for symbol, units in anchors_of(program.modules[path]).items():
            try:
                results = [analyse_unit(program, UnitId(path, unit.key)) for unit in units]
            except Exception as error:
                verdicts.append(Verdict(path, symbol, fault=internal_error(error)))
                continue
            claims = distinct_claims([claim for result in results for claim in result.claims])
            verdicts.append(Verdict(path, symbol, claims, tuple(each for result in results for each in result.limits)))
    return verdicts
