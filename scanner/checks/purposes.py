"""What a value is for, judged by the names that it is given on its way."""

import re
from collections.abc import Iterator

from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.program.name_hints import Words
from scanner.program.syntax import called_name, last_name, text_of
from scanner.secrets.names import words_of

_PLUMBING = frozenset({"format", "join", "str", "encode", "decode", "get", "append", "update"})
_CRYPTOGRAPHY = Words("crypt crypto cryptography encrypt encryption encryptor cipher aes des security vault")
_FILLERS = Words("util utils helper helpers service manager tools data text string value field")
_PRIVATE = Words(
    "password passwd secret secrets token credential credentials session cookie card ssn email user settings config "
    "env environ getenv"
)
_SENDS = re.compile(r"get|post|urlopen|urlencode|fetch|(?:api|http|send|make|do)_?[rR]equest")


def names_given(code: TracedCode, value: ir.Node, *, as_index: bool = False) -> Iterator[str]:
    """The variables, fields, keys and parameters that `value` goes into, and the function that returns it."""

    def passes(call: ir.Call, part: ir.Node) -> bool:
        return part is call.callee or (not call.keywords and len(call.args) < 3)

    ways = list(code.index.onward(value, passes))
    picks = [holder for holder, part in ways if isinstance(holder, ir.Index) and part is holder.key]
    for holder, part in code.index.onward(picks[0], passes) if picks and as_index else ways:  # `alphabet[draw()]`
        if isinstance(holder, ir.Assign) and part is holder.value:
            for target in holder.targets:
                yield last_name(target)
                if isinstance(target, ir.Index):
                    yield from (last_name(target.value), last_name(target.key))
        elif isinstance(holder, ir.Keyword):
            yield holder.name or ""
        elif isinstance(holder, ir.Entries):
            yield from (text_of(key) or "" for key, entry in holder.entries if entry is part)
        elif isinstance(holder, ir.Return) and code.unit.kind == "function":
            yield code.name
        elif isinstance(holder, ir.Call) and part is not holder.callee and called_name(holder) not in _PLUMBING:
            yield called_name(holder)


def guards_secrets(code: TracedCode) -> bool:
    """Whether a cipher here is the app's choice for its own data. Others mostly read a format or speak a protocol."""
    return is_own_cryptography(code) or _PRIVATE.within(code.unit.symbol) or not _PRIVATE.isdisjoint(code.words)


def is_own_cryptography(code: TracedCode) -> bool:
    """`crypto.py`, `Encryptor.seal` or `encrypt`, whose names tell of no other party."""
    names = (code.unit_id.path.rpartition("/")[2].partition(".")[0], code.unit.symbol.partition(".")[0])
    return any(told and told <= _CRYPTOGRAPHY for told in (set(words_of(name)) - _FILLERS for name in names))


def is_sent_away(code: TracedCode, value: ir.Node) -> bool:
    """Whether it goes into a request to another service, whose protocol then decides its form."""
    return "pwnedpasswords" in code.lower_text or any(map(_SENDS.fullmatch, names_given(code, value)))
