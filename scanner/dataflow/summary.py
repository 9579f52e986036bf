"""What a function does with data, as its callers see it."""

from typing import Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from scanner.dataflow.taint import Constraint, Taint, most_telling
from scanner.dataflow.values import UNKNOWN, Value
from scanner.model.findings import Severity
from scanner.model.ir import Site, UnitId

_FEW_TAINTS = 2


class Danger(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a sink does with the data that it gets."""

    kind: str
    name: str  # as the code spells it
    built: bool = False  # it is harmed only by text that was put together
    cwe: int | None = None
    severity: Severity | None = None
    fix: str = ""
    # "returned" counts only if the result becomes a page, and "output" only if the template does not escape.
    # "local" counts only for data that its own function read, and "library" only for a published function's argument.
    # "published" counts only in a published package, whatever the data's origin.
    precondition: Literal["", "returned", "output", "local", "library", "published"] = ""
    plain: bool = False  # it is harmed by the text that was sent, and not by what an unknown call made of it
    before: str = ""  # the release of its library that made it safe
    from_callers: bool = False  # a published function's argument counts, even whole
    lead: bool = False  # it does little harm by itself
    folder: bool = False  # it lists or removes a whole folder
    in_a_page: bool = False  # it is an output of a template, never a whole response


class Hit(Struct, frozen=True, array_like=True, gc=False):
    site: Site
    danger: Danger
    taint: Taint


class OpenCall(Struct, frozen=True, array_like=True, gc=False):
    """A call of a parameter, or of the member of one at `path`. Only the caller knows what that runs."""

    root: str
    path: tuple[str, ...]
    positional: tuple[Value, ...]
    named: Value
    more: Value | None  # any of the arguments that were spread


class Summary(Struct, frozen=True, omit_defaults=True, gc=False):
    positional: tuple[str, ...] = ()  # parameters, without the receiver
    keyword: tuple[str, ...] = ()
    rest: str = ""
    keywords: str = ""
    receiver: str = ""
    sort: Literal["function", "property", "constructor", "class", "template"] = "function"
    returned: Value = UNKNOWN
    hits: tuple[Hit, ...] = ()  # parameters that reach sinks
    changes: dict[str, Value] = {}  # parameters and outer variables whose members it sets
    ensures: tuple[Constraint, ...] = ()  # what holds of its parameters once it has returned
    asserts: str = ""  # the parameter that must be true for it to return
    never_returns: bool = False
    # What it hands to code that only its caller can name: the positional arguments, then a record of the others.
    delegated: dict[str, tuple[Value, ...]] = {}
    options: dict[str, tuple[UnitId, ...]] = {}  # what each of those may be, for a caller that cannot name it either
    open_calls: tuple[OpenCall, ...] = ()
    hands_back: bool = False  # `returned` covers what it gives to a callback
    raised: dict[str, Value] = {}  # by the exception's name
    outer: tuple[str, ...] = ()  # the variables that it shares with other functions
    uses_request_state: bool = False
    may_clear: tuple[str, ...] = ()  # the kinds that it defends against, in a way that cannot be proved

    def sources(self) -> set[object]:
        """Of all that it gives back to its caller."""
        return self.returned.sources().union(*(value.sources((name,)) for name, value in self.changes.items()))

    def coarse(self) -> "Summary":
        """With the data of every parameter still in it, but not which part of one goes where."""
        return replace(
            self,
            returned=_coarse(self.returned),
            changes={name: _coarse(value, keeps_fields=True) for name, value in self.changes.items()},
            raised={name: _coarse(value) for name, value in self.raised.items()},
            open_calls=tuple(
                replace(call, positional=tuple(map(_coarse, call.positional))) for call in self.open_calls
            ),
        )


def _coarse(value: Value, keeps_fields: bool = False) -> Value:
    if len(taints := value.all_taints()) <= _FEW_TAINTS:
        return value
    if keeps_fields and value.fields:
        return replace(value, fields={name: _coarse(field) for name, field in value.fields.items()})
    return Value(tuple(most_telling(taints, 1)), value.library, code=value.code)


class Callee(Struct, frozen=True, array_like=True, gc=False):
    unit_id: UnitId
    symbol: str
    summary: Summary


class Summaries(Protocol):
    """For functions that reach a unit as values. Each is linked from the unit, or from something that it calls."""

    def callee(self, unit_id: UnitId) -> Callee: ...
    def callees(self, unit_id: UnitId) -> dict[str, Callee]: ...


class Passing(Struct, frozen=True, array_like=True, gc=False):
    """The data that one call, or all calls, hand to a unit."""

    callee: UnitId
    arguments: dict[str, Value]
    unescaped: bool = False  # a template, rendered with no auto-escaping


class UnitFlow(Struct, frozen=True, array_like=True, gc=False):
    summary: Summary
    passings: tuple[Passing, ...] = ()
    preconditions: frozenset[str] = frozenset()  # of the sinks that data reaches in it, and "markup" if it returns some
    limits: tuple[str, ...] = ()  # that cut its analysis short
    hits: tuple[Hit, ...] = ()  # all that may be flaws
