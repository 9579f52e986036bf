"""The format of a rules file. docs/rules.md describes it for users."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from scanner.model.findings import Severity

Names = Annotated[tuple[Annotated[str, Meta(min_length=1, max_length=2000)], ...], Meta(min_length=1)]
Cwe = Annotated[int, Meta(ge=1, le=99_999)]
Argument = Annotated[int, Meta(ge=0, le=99)] | str
Release = Annotated[str, Meta(pattern=r"^$|^\S+ \d+(\.\d+)*$")]
Setting = str | bool | int
Trait = Literal["text", "path", "address", "filename", "opaque", "indirect", "served"]
GuardKind = Literal["authentication", "authorization", "csrf", "csrf_exempt", "throttle", "public", "method"]
# A "form" holds declared fields only. "attributes" is an object on which middleware may leave the signed-in user.
Channel = Literal[
    "path", "query", "body", "form", "form_field", "cookie", "header", "named_header", "identity", "session",
    "attributes",
]  # fmt: skip


class Table(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Kind(Table, frozen=True, kw_only=True):
    """A way in which data does harm. Sinks have one, and sanitisers clear some."""

    name: str
    cwe: Cwe
    severity: Severity
    title: str
    target: str  # what the data reaches: "a SQL query"
    risk: str
    fix: str
    stored: bool = False  # data read back from storage counts too
    structured: bool = False  # plain text is harmless, unless the sink is one for built text
    needs: Trait | None = None  # only data with this trait counts
    untraced: Literal["never", "built", "any"] = "never"  # when a parameter counts though no caller is known
    # When an argument of a published package's function counts. A "joined" one is put below a folder.
    library: Literal["never", "joined", "built", "any"] = "never"


class Source(Table, frozen=True, kw_only=True):
    names: Names
    label: Annotated[str, Meta(min_length=1)] = "untrusted data"
    origin: Literal["request", "stored"] = "request"
    clears: tuple[str, ...] = ()  # the kinds for which it is harmless
    # Always a string; the request's path; an upload's name; a parsed structure; someone's, but perhaps no client's.
    traits: tuple[Trait, ...] = ()


class Entry(Table, frozen=True, kw_only=True):
    """Marks a function whose parameters are untrusted: as its decorator, its base's method, or a call that takes it."""

    names: Names
    on: Literal["decorator", "method", "argument"] = "decorator"
    prefix: str = ""  # of the function's name
    label: Annotated[str, Meta(min_length=1)] = "untrusted data"
    origin: Literal["request", "stored"] = "request"
    structured: bool = False  # the sender chooses an argument's shape
    returns_page: bool = False


class Sink(Table, frozen=True, kw_only=True):
    names: Names
    kind: str
    arguments: Annotated[tuple[Argument, ...], Meta(min_length=1)] = (0,)
    on: Literal["call", "assign"] = "call"
    when: dict[str, tuple[Setting, ...]] = {}  # every one of these arguments has one of its values
    unless: dict[str, tuple[Setting, ...]] = {}  # none does
    built: bool = False  # only text that was put together from parts
    used: bool = False  # not where its result is thrown away, as when a pattern is compiled to see if it is one
    local: bool = False  # not data that a caller passes down: for sinks that are too common to report from afar
    from_callers: bool = False  # a published function's argument counts, whatever its kind says
    folder: bool = False  # it lists or removes a whole folder, so a bare `..` harms it
    lead: bool = False  # it does little harm by itself, and is shown only beside a sink that does more
    before: Release = ""  # the release that made it safe: "lxml 5"
    cwe: Cwe | None = None
    severity: Severity | None = None
    fix: str = ""


class Sanitiser(Table, frozen=True, kw_only=True):
    """Its result is harmless for the kinds that it clears: by default, all."""

    names: Names
    clears: tuple[str, ...] = ()
    # Where its result must stand: HTML's in no attribute, or in none with single quotes; SQL's between quotes;
    # and between none if it brings its own.
    only: Literal["", "between tags", "in double quotes", "in quotes", "outside quotes"] = ""
    also: Literal["", "in script strings", "in unquoted attributes"] = ""  # where escaping HTML is not enough
    # What it leaves as it is, and so where it does not help: a host, a folder, a script's string, an attribute, a page.
    keeps: tuple[Literal[".", "/", "..", "'", "=", "<"], ...] = ()


class Validator(Table, frozen=True, kw_only=True):
    """Its argument is harmless where it returned true or, if it raises otherwise, once it has returned."""

    names: Names
    clears: tuple[str, ...] = ()
    arguments: Annotated[tuple[Argument, ...], Meta(min_length=1)] = (0,)
    raises: bool = False
    lexical: bool = False  # it takes `base/../x` to be inside `base`


class Propagator(Table, frozen=True, kw_only=True):
    """Its result carries the data of these arguments, and of no others."""

    names: Names
    arguments: tuple[Argument, ...] = ("self", "*")
    decodes: bool = False  # it undoes escaping
    parses: bool = False  # it turns text into a structure
    shapes: bool = False  # and its sender picks that structure's keys, as with JSON
    joins: bool = False  # it puts its last argument below a folder, which that replaces if it is absolute
    normalises: bool = False  # it resolves the `..` in a file path
    reads: bool = False  # its result is what the named file holds, which is input only to a published package
    part: bool = False  # its result is a piece of the data, so that checking it does not check the whole


class Renderer(Table, frozen=True, kw_only=True):
    """Fills the template that one of its arguments, or its receiver, names."""

    names: Names
    escapes: bool = True
    unescaped_extensions: tuple[str, ...] = ()  # of the templates in which it escapes nothing
    since: Release = ""  # that holds only where the manifests require this release
    switched_on_by: tuple[str, ...] = ()  # and no statement with one of these words switches `autoescape` on
    application: str = ""  # the call that makes one. Packages that make none share the switch of the nearest.
    configured_by: tuple[str, ...] = ()  # one of these stands before `autoescape` in a statement that sets it up


class Guard(Table, frozen=True, kw_only=True):
    """A decorator, middleware, base class or dependency that protects a route."""

    names: Names
    kind: GuardKind = "authentication"


Does = Literal[
    "sets a cookie", "sets a signed cookie", "allows origins", "allows any origin by default", "signs in", "hashes",
    "is predictable", "issues a token", "verifies a token", "decodes a token", "takes a secret", "removes a file",
    "reads records", "writes records", "deletes records", "serves tools", "serves sockets",
]  # fmt: skip


class Operation(Table, frozen=True, kw_only=True):
    """A call that a check looks into. `arguments` says where it takes each thing that the check asks about."""

    names: Names
    does: Does
    arguments: dict[str, tuple[Argument, ...]] = {}


class Misuse(Table, frozen=True, kw_only=True):
    """A use that is unsafe in itself. With `arguments`, only if the one given is `matching`, or `below` a number."""

    names: Names
    check: Literal[
        "weak-cipher", "fixed-iv", "short-key", "weak-hash", "fast-password-hash", "unverified-tls", "outdated-tls",
        "unverified-token", "guessable-temporary-file", "world-writable-file", "missing-authentication",
        "insecure-cookie", "script-readable-cookie", "open-cors", "open-socket", "csrf-disabled",
    ]  # fmt: skip
    message: str
    # "override" is by a method that always returns true. On "assign", it is the value that has to match.
    on: Literal["call", "use", "negation", "override", "assign"] = "call"
    unless: tuple[str, ...] = ()  # one of these keywords is given too
    arguments: tuple[Argument, ...] = ()
    matching: str = ""
    below: int | None = None


class RuleFile(Table, frozen=True, kw_only=True):
    language: str = ""  # the reader fills in the default
    library: str = ""
    modules: tuple[str, ...] = ()  # top-level names that are never the project's own
    protections: dict[str, str] = {}  # a library name -> what it does by default, for the header
    conventional: tuple[str, ...] = ()  # names that a reader knows by their last part, with no import in sight
    exits: tuple[str, ...] = ()  # functions that never return
    parameters: dict[str, str] = {}  # a parameter's name -> the type that it has by convention
    aliases: dict[str, str] = {}  # other names for one thing, and return types
    channels: dict[Channel, Names] = {}  # which part of a request each name stands for, for the checks
    conversions: tuple[str, ...] = ()  # functions whose result is still the value that they were given
    kind: tuple[Kind, ...] = ()
    source: tuple[Source, ...] = ()
    entry: tuple[Entry, ...] = ()
    sink: tuple[Sink, ...] = ()
    sanitiser: tuple[Sanitiser, ...] = ()
    validator: tuple[Validator, ...] = ()
    propagator: tuple[Propagator, ...] = ()
    renderer: tuple[Renderer, ...] = ()
    guard: tuple[Guard, ...] = ()
    operation: tuple[Operation, ...] = ()
    misuse: tuple[Misuse, ...] = ()
