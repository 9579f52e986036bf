"""A page's scripts, and a component's, are checked for markup as any other script is."""

from collections.abc import Iterator
from functools import partial

from scanner.checks import Check
from scanner.checks.subject import Subject
from scanner.languages.javascript.markup import MARKUP_CHECKS
from scanner.languages.templates.body import PAGE_SCRIPT
from scanner.model.findings import Claim
from scanner.program.outline import outline_of
from scanner.program.syntax import called_name


def _in_scripts(check: Check, subject: Subject) -> Iterator[Claim]:
    if any(called_name(call) == PAGE_SCRIPT for call in outline_of(subject.code.unit).calls):
        yield from check.claims(subject)


CHECKS = tuple(Check(partial(_in_scripts, check), check.hints) for check in MARKUP_CHECKS)
