"""Analyses parsed code again, with other rules or other files. Nothing is stored."""

from collections.abc import Iterable

from scanner.context.workspace import Workspace
from scanner.judges.builtin import BuiltinJudge
from scanner.model.ir import Module
from scanner.program.rulebook import Rules
from scanner.program.symbols import Program
from scanner.scan.loading import Loaded
from scanner.scan.options import ScanOptions
from scanner.scan.pipeline import DEFAULT_OPTIONS, Scanned, conclude
from scanner.scan.review import Review
from scanner.scan.stopwatch import Stopwatch


def analysed(
    loaded: Loaded, rules: Rules, changed: Iterable[Module] = (), options: ScanOptions = DEFAULT_OPTIONS
) -> Scanned:
    modules = {**loaded.workspace.program.modules, **{module.path: module for module in changed}}
    fresh = loaded._replace(workspace=Workspace(Program(modules.values(), rules)), kept=None)
    review = Review(fresh, BuiltinJudge(rules), options, Stopwatch())
    return conclude(review, review.analysis(), ())
