"""Files that other users of the machine can write to, or put in place first."""

from collections.abc import Iterator

from scanner.checks.subject import Subject
from scanner.model.findings import Claim
from scanner.program.syntax import argument, called_name

HINTS = ("mktemp(", "chmod")

_OTHERS_WRITE = 0o002
_STICKY = 0o1000


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    for call in code.index.calls:
        if called_name(call) == "mktemp" and code.library(call.callee) == "tempfile.mktemp":
            yield subject.claim(
                "guessable-temporary-file", call, "`mktemp` gives a name that another user can take first."
            )
        elif called_name(call) in ("chmod", "fchmod", "chmodSync") and call.args:
            mode = code.constant(argument(call, len(call.args) - 1, "mode"))
            if mode and isinstance(mode.value, int) and mode.value & (_OTHERS_WRITE | _STICKY) == _OTHERS_WRITE:
                yield subject.claim("world-writable-file", call, "Every user of the machine may write to this file.")
