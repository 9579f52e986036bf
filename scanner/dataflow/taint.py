"""A piece of data that the analysis follows, and what has happened to it on the way."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from scanner.model.findings import Step
from scanner.model.ir import Site

MOST_TAINTS = 12  # in one value
LONGEST_PATH = 7
MOST_STEPS = 12
SEAL = "~"  # in a path: what follows tells pieces apart, but cannot be read from an argument
ANY = "*"  # in a path: some item
KEYS = "<keys>"  # in a path: the name of some item
EACH = "<each>"  # in a path: what a loop gets, where that is a mapping's key or a list's item
CALLED = "()"  # in a path: what calling it returns
OPERANDS = "<operands>"  # in a path: the items of a command line that could be taken for options
REQUEST_STATE = "request state"  # a hidden parameter: what is kept on Flask's `g`, or on the request itself

# Beside the kinds that it is harmless for, a taint's facts hold these traits.
TEXT = "+text"  # a string, never a structure
PATH = "+path"  # the path of the request's address
ADDRESS = "+address"  # the request's own, which names another host only if it starts with `//`
AFTER_A_HOST = "+after-a-host"  # built into an address, just after its host
OPAQUE = "+opaque"  # came out of a call that no rule describes, so it may no longer be text
MARKUP = "+markup"  # built into HTML
COMPARED = "+compared"  # built into text where a value goes: after a quote or an operator
QUOTED = "+quoted"  # built into text just after a quote
UNQUOTED = "+unquoted"  # built into a statement where a number or a name goes
NO_QUOTE = "+no-quote"  # so it cannot end a quoted value
NO_DOUBLE_QUOTE = "+no-double-quote"
NO_TAGS = "+no-tags"  # so it is harmless between tags, though it may end an attribute
IN_ATTRIBUTE = {'"': "+in-double-quotes", "'": "+in-single-quotes", "": "+in-a-tag"}  # of markup, by what encloses it
IN_A_BARE_VALUE = "+in-a-bare-value"  # of an attribute that has no quotes, and is no event handler
IN_A_SCRIPT = {'"': "+in-a-double-quoted-string", "'": "+in-a-single-quoted-string"}  # or in an event handler
FITS_A_SCRIPT = "+fits-a-script"  # escaped for a script's string, even in an event handler
FITS_A_BARE_VALUE = "+fits-a-bare-value"  # escaped, blanks and all
KEEPS = {mark: f"+keeps {mark}" for mark in "'=/<"}  # what an encoder left as it was
ENCODED_FOR = {"ssrf": "+encoded-for-ssrf", "redirect": "+encoded-for-redirect"}  # harmless, except as the host
IN_A_HOST = "+in-a-host"  # built into an address, where its host has not ended
ENDS_A_HOST = "+ends-a-host"  # and no domain follows
BARE_NAME = "+bare-name"  # the last part of a path, which may be `..`
NO_PARENT = "+no-parent"  # a bare name that was checked not to be
AS_A_FOLDER = "+as-a-folder"  # a bare name, with more of a path after it
OWN_QUOTES = "+own-quotes"  # quoted as one word or value, which further quotes around it undo
KNOWN_SCHEME = "+known-scheme"  # an address that cannot be a `javascript:` one
SEGMENT = "+segment"  # one segment of the address, so it holds no slash
NOT_CUT_AT_A_DOT = "+not-cut-at-a-dot"  # a piece of a split that cannot be a name's extension
DECODED = "+decoded"  # so it may hold any character again
PARSED = "+parsed"  # parsed from text, so its sender chose its structure
JSON = "+json"  # written out as JSON, which escapes no markup
FILENAME = "+filename"  # the name of an upload
INDIRECT = "+indirect"  # someone outside wrote it, though nothing shows that a client did
SERVED = "+served"  # by another server
NO_DOTS = "+no-dots"  # it was checked for `..`
NO_PLAIN_DOTS = "+no-plain-dots"  # likewise, but before it was decoded, so that `%2e%2e` passed
JOINED = "+joined"  # to a folder, which it replaces if it is absolute
BELOW = "+below"  # put after a folder's path, in any way
IN_OWN_FOLDER = "+in-own-folder"  # and that folder is not one that the function was given
IN_A_NAME = "+in-a-name"  # put straight after the start of a file's name, as in `report-{name}`
BLURRED = "+blurred"  # one field of an object, from which a function built text in a way that was not followed
UNSURE = "+unsure"  # it came by a link that may not exist, such as a list whose order is not known
RELATIVE = "+relative"  # it starts with no slash
NORMALISED = "+normalised"  # a file path with no `..` left in it
SEEMS_INSIDE = "+seems-inside"  # a folder, by its spelling, which proves it only of a normalised path

FROM_THE_PAGE = "+from-the-page"  # read from a browser's page, by a library that runs in it
PLAIN = "+plain"  # meant to be read as text, and never as markup
CONTENT = "+content"  # not the data itself, but what the file that it names holds
_SIGNS_OF_HARM = frozenset({MARKUP, COMPARED, UNQUOTED, PARSED, FILENAME, JOINED, BELOW, *IN_ATTRIBUTE.values()})

NO_FACTS: frozenset[str] = frozenset()


class Taint(Struct, frozen=True, array_like=True, gc=False):
    origin: Literal["request", "stored", "argument", "parameter"]  # an argument is a published package's input
    root: str  # the source's or the parameter's name
    path: tuple[str, ...] = ()  # the members read from it
    exact: bool = True  # the value is that member itself, not something made from it
    facts: frozenset[str] = NO_FACTS
    built_at: Site | None = None  # where it was last put into a longer string
    steps: tuple[Step, ...] = ()

    @property
    def source(self) -> str:
        """`data from the query string`."""
        note = self.steps[0].note if self.steps else "an untrusted source"
        return f"data from {note.removeprefix('reads ').rpartition(' comes from ')[2]}"

    def member(self, name: str) -> "Taint":
        if len(self.path) >= LONGEST_PATH:
            return self.derived()
        path = (*self.path, name) if self.exact or SEAL in self.path else (*self.path, SEAL, name)
        return Taint(self.origin, self.root, path, self.exact, self.facts, self.built_at, self.steps)

    def derived(self) -> "Taint":
        return replace(self, exact=False) if self.exact else self

    def piece(self, name: str) -> "Taint":
        return self.derived().member(name)

    def knowing(self, facts: frozenset[str], step: Step | None = None) -> "Taint":
        if facts <= self.facts:
            return self
        step = step if self.origin != "stored" or facts - {"session"} else None
        return replace(self, facts=self.facts | facts, steps=joined(self.steps, (step,)) if step else self.steps)


class Constraint(Struct, frozen=True, array_like=True, gc=False):
    """What a test has shown about some data, and about everything read or made from it."""

    root: str
    path: tuple[str, ...]
    facts: frozenset[str]
    step: Step


def joined(first: tuple[Step, ...], second: tuple[Step, ...]) -> tuple[Step, ...]:
    """A long flow keeps its two ends."""
    steps = first + second
    return steps if len(steps) <= MOST_STEPS else steps[: MOST_STEPS // 2] + steps[-MOST_STEPS // 2 :]


def merged(first: tuple[Taint, ...], second: tuple[Taint, ...]) -> tuple[Taint, ...]:
    """Both, and `first` itself when `second` adds nothing to it."""
    if not second or first is second:
        return first
    if not first:
        return second
    both = distinct(first + second)
    return first if both == first else both


def distinct(taints: Iterable[Taint]) -> tuple[Taint, ...]:
    found: dict[object, Taint] = {}
    for taint in taints:
        found.setdefault((taint.root, taint.path, taint.exact, taint.facts, taint.built_at is None), taint)
    if len(found) <= MOST_TAINTS:
        return tuple(found.values())
    return tuple(most_telling(list(found.values()), MOST_TAINTS // 2))  # with room to grow, or each step would cut


def most_telling(taints: Sequence[Taint], most: int) -> list[Taint]:
    """One of each sort before a second of any, and what came from a request first. They keep their order.

    None is lost: after those that fit comes one for each sort, which stands for the rest of it.
    """
    sorts = [(taint.root, taint.facts, taint.built_at is None) for taint in taints]
    seen: dict[object, int] = {}
    ranks = []
    for taint, sort in zip(taints, sorts, strict=True):
        seen[sort] = rank = seen.get(sort, 0) + 2
        ranks.append(rank + (taint.origin != "request"))
    order = sorted(range(len(ranks)), key=ranks.__getitem__)
    alike: dict[object, list[Taint]] = {}
    for index in sorted(order[most:]):
        alike.setdefault(sorts[index], []).append(taints[index])
    if len(alike) > most:  # facts combine in very many ways
        alike, surplus = {}, alike.values()
        for group in surplus:
            alike.setdefault((group[0].origin, "" if group[0].origin == "stored" else group[0].root), []).extend(group)
    return [*(taints[index] for index in sorted(order[:most])), *map(_covering, alike.values())]


def _covering(taints: list[Taint]) -> Taint:
    """Something made from what holds them all."""
    if len(taints) == 1:
        return taints[0]
    paths, traits = [taint.path for taint in taints], {taint.facts for taint in taints}
    path, last = min(paths), max(paths)  # what these two start with, all do
    while last[: len(path)] != path:
        path = path[:-1]
    facts = frozenset.intersection(*traits) | (NO_FACTS.union(*traits) & _SIGNS_OF_HARM)
    built_at = next((taint.built_at for taint in taints if taint.built_at), None)
    return replace(taints[0], path=path, exact=False, facts=facts, built_at=built_at)


def common(first: tuple[Constraint, ...], second: tuple[Constraint, ...]) -> tuple[Constraint, ...]:
    """What holds whichever of the two is known."""
    if first is second or not first:
        return first
    shared = []
    for check in first:
        other = NO_FACTS.union(*(c.facts for c in second if (c.root, c.path) == (check.root, check.path)))
        if facts := check.facts & other:
            shared.append(check if facts == check.facts else replace(check, facts=facts))
    return first if tuple(shared) == first else tuple(shared)
