"""A route, and what stands between a request and its handler."""

from typing import Literal

from msgspec import Struct

from scanner.model.ir import Site, UnitId

GuardKind = Literal["authentication", "authorization", "ownership", "csrf", "throttle", "csrf_exempt", "public"]
# "request" is the framework's request object; "typed" was converted to a number, a UUID or the like.
ParameterKind = Literal["request", "data", "typed", "identity"]
Channel = Literal["path", "query", "body", "cookie", "header", ""]

# What the checks need to know of a framework. With "no CSRF check to add", it has one built in, or none is usual.
Trait = Literal[
    "server-side sessions", "user from a cookie", "query apart from body", "encodes any object",
    "no forgeable requests", "no CSRF check to add", "no public handlers", "often internal", "lax cookies",
]  # fmt: skip
ACCESS_KINDS: tuple[GuardKind, ...] = ("authentication", "authorization", "ownership")
READING_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})


class Guard(Struct, frozen=True, order=True):
    """A check that a request passes before it is served, or a mark that lifts one."""

    kind: GuardKind
    name: str
    site: Site  # where it is applied
    scope: Literal["handler", "route", "app"] = "route"  # "handler" is a check in the handler's own body


class RequestParameter(Struct, frozen=True, order=True):
    """A parameter of a handler that the framework fills in from the request."""

    name: str
    kind: ParameterKind
    channel: Channel = ""
    holds: Literal["field", "all", "schema"] = "field"  # one of the channel's fields, all, or those of a schema
    sent_as: str = ""  # the field's name in the request, if that is another


class ValidatedField(Struct, frozen=True, order=True):
    """A field of the request that is checked or converted before the handler runs."""

    channel: Channel
    name: str
    leaves: Literal["harmless", "escaped", "text"]
    site: Site


class Route(Struct, frozen=True, kw_only=True):
    framework: str
    traits: tuple[Trait, ...] = ()
    methods: tuple[str, ...]  # empty for any
    path: str  # empty when the handler's registration is not in sight
    handler: UnitId  # a function, or a class whose work is all inherited from a library
    site: Site  # the registration
    parameters: tuple[RequestParameter, ...] = ()
    validated: tuple[ValidatedField, ...] = ()
    protections: tuple[Guard, ...] = ()
    rows: tuple[Site, ...] = ()  # besides the handler, the single rows
    units: tuple[UnitId, ...] = ()  # and the whole units that say how it is served

    @property
    def label(self) -> str:
        return f"{'|'.join(self.methods) or 'ANY'} {self.path or '(path unknown)'}"

    @property
    def guards(self) -> tuple[str, ...]:
        """The names of the checks on who is asking. Empty for a route that anyone can reach."""
        return tuple(dict.fromkeys(guard.name for guard in self.protections if guard.kind in ACCESS_KINDS))

    def has(self, *kinds: GuardKind) -> bool:
        return any(guard.kind in kinds for guard in self.protections)
