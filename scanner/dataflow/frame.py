"""One unit, while it is being analysed."""

from collections.abc import Callable, Mapping

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.characters import is_clean_enough
from scanner.dataflow.members import member
from scanner.dataflow.outside_names import counts_from_callers, is_named_by_a_server
from scanner.dataflow.state import State
from scanner.dataflow.summary import Callee, Danger, Hit, OpenCall, Passing, Summaries
from scanner.dataflow.taint import (
    ANY,
    BELOW,
    CONTENT,
    DECODED,
    EACH,
    JOINED,
    NO_DOTS,
    NO_PLAIN_DOTS,
    NO_QUOTE,
    NORMALISED,
    OPAQUE,
    PARSED,
    QUOTED,
    RELATIVE,
    REQUEST_STATE,
    SEEMS_INSIDE,
    SEGMENT,
    TEXT,
    UNQUOTED,
    Constraint,
    Taint,
)
from scanner.dataflow.values import UNKNOWN, Value, either
from scanner.model import ir
from scanner.model.ir import Site, UnitId
from scanner.program.symbols import Program
from scanner.rules.schema import Kind

TEMPLATE_PREFIX = "template:"  # in `callees`, before a template's name
# A file that a client names is often one that a client uploaded.
HARMED_BY_CONTENT = frozenset({"archive", "deserialization", "xml", "expansion", "template", "code"})
STATE_HOLDERS = frozenset({"web.State", "web.Request"})
_OWN_MEMBERS = frozenset({
    "method", "app", "host", "host_url", "url_root", "root_url", "scheme", "remote_addr", "client", "endpoint",
    "is_json", ANY, EACH,
})  # fmt: skip


def harms(kind: Kind, danger: Danger, taint: Taint) -> bool:
    """Whether the data can do the harm. For a parameter's: whether some argument could."""
    if kind.name in taint.facts or (kind.structured and not (danger.built or danger.plain) and TEXT in taint.facts):
        return False
    if kind.name == "path" and _has_no_dots(taint) and not _may_replace_its_folder(taint):
        return False
    if kind.name == "path" and SEEMS_INSIDE in taint.facts and NORMALISED in taint.facts:
        return False
    if kind.name == "sql" and NO_QUOTE in taint.facts and (QUOTED in taint.facts or UNQUOTED not in taint.facts):
        return False
    if kind.name == "option" and taint.built_at is not None:  # most likely the value of one: `--depth=1`
        return False
    if is_clean_enough(danger, taint):
        return False
    if danger.plain and OPAQUE in taint.facts and PARSED not in taint.facts:
        return False
    if taint.origin == "parameter":
        return True
    if taint.origin == "argument":
        if not counts_from_callers(kind, taint):
            return False
    elif CONTENT in taint.facts and kind.name not in HARMED_BY_CONTENT:
        return False
    is_built = taint.built_at is not None or (kind.name == "path" and not taint.facts.isdisjoint((JOINED, BELOW)))
    is_a_servers_name = kind.name == "path" and is_named_by_a_server(taint)
    if (taint.origin == "stored" and not (kind.stored or is_a_servers_name)) or (danger.built and not is_built):
        return False
    return not kind.needs or f"+{kind.needs}" in taint.facts


def _has_no_dots(taint: Taint) -> bool:
    return NO_DOTS in taint.facts or (NO_PLAIN_DOTS in taint.facts and DECODED not in taint.facts)


def _may_replace_its_folder(taint: Taint) -> bool:
    return JOINED in taint.facts and taint.facts.isdisjoint((RELATIVE, SEGMENT))


class Frame:
    # Statements, expressions and calls need each other, so `interpreter` supplies these.
    evaluate: Callable[[ir.Expr], Value]
    assign: Callable[[ir.Expr, Value], None]
    run_lambda: Callable[..., Value]
    invoke: Callable[[ir.Call, Value, Arguments], Value | None]
    as_declared: Callable[[ir.Expr, str, Value], Value]

    def __init__(
        self, program: Program, unit_id: UnitId, callees: Mapping[str, Callee], summaries: Summaries | None = None
    ) -> None:
        scope = program.scope(unit_id.path)
        self.program = program
        self.unit_id = unit_id
        self.unit = scope.units[unit_id.key]
        self.language = scope.language
        self.rules = program.rules_for(unit_id.path)
        self.callees = callees
        self.summaries = summaries
        self.state = State({})
        self.ended = False  # the expression being evaluated never returns
        self.discarded: ir.Expr | None = None  # the expression of the last statement that makes no use of its value
        self.steps = 0
        self.limits: set[str] = set()  # that were hit, and may have lost a flow
        self.nesting = 0  # of the definitions that were read to get here
        self.seen: dict[int, Value] = {}  # the last value of each expression, by its id
        self.outer_names: dict[str, Value] = {}
        self.lambdas: list[ir.Lambda] = []
        self.handed_back: list[Value] = []  # to a callback, or to the `resolve` of a promise
        self.delegated: dict[str, tuple[Value, ...]] = {}
        self.options: dict[str, tuple[UnitId, ...]] = {}
        self.open_calls: dict[object, OpenCall] = {}
        self.invoking = 0  # function values, one inside another
        self.raised: dict[str, Value] = {}  # by the exception's name, and not yet caught
        self._sites: dict[int, Site] = {}
        self.hits: dict[object, Hit] = {}
        self.passings: dict[UnitId, Passing] = {}

    def site(self, node: ir.Node) -> Site:
        site = self._sites.get(node.row)
        if site is None:
            site = self._sites[node.row] = Site(*self.unit_id, node.row)
        return site

    def member(self, value: Value, name: str, node: ir.Node) -> Value:
        if not (value.taints or value.library or value.depth) and name.isidentifier():
            return UNKNOWN
        if value.library in STATE_HOLDERS and self.is_kept_on(value, name) and name not in (value.fields or ()):
            value = self.request_state()
        return member(self.rules, value, name, self.site(node))

    def is_kept_on(self, holder: Value, name: str) -> bool:
        """Whether the member is one that the application, not its framework, puts on `g` or on a request."""
        return not holder.taints and name not in _OWN_MEMBERS and not self.rules.step(holder.library, f".{name}")

    def request_state(self) -> Value:
        return self.state.variables.get(REQUEST_STATE) or Value((Taint("parameter", REQUEST_STATE),))

    def item_of(self, value: Value, node: ir.Node) -> Value:
        """What a loop over `value` gets."""
        return self.member(value, EACH if self.language.loops_over_keys else ANY, node)

    def index_of(self, function: ir.Lambda) -> int:
        index = next((i for i, known in enumerate(self.lambdas) if known is function), len(self.lambdas))
        self.lambdas[index : index + 1] = [function]
        return index

    def mutate(self, place: ir.Expr, changed: Value) -> None:
        """Change the object that `place` gave, under every name that it has."""
        self.alias(self.seen.get(id(place), UNKNOWN), changed)
        self.assign(place, changed)

    def alias(self, old: Value, changed: Value) -> None:
        """Two variables hold one object if they hold the very same value, so a copy must be a new one."""
        if (old.depth or old.taints) and old is not changed:
            variables = self.state.variables
            if self.outer_names.get(receiver := self.language.receivers[0]) is old:  # `var self = this`
                variables.setdefault(receiver, old)
            for name, value in variables.items():
                if value is old or value.depth > old.depth:
                    variables[name] = value.replacing(old, changed)

    def note_raised(self, name: str, value: Value) -> None:
        if value.all_taints():
            self.raised[name] = either(self.raised.get(name, value), value)

    def assume(self, checks: tuple[Constraint, ...]) -> None:
        if checks:
            self.state = self.state.assuming(checks)

    def reach(self, site: Site, danger: Danger, taints: tuple[Taint, ...] | list[Taint]) -> None:
        """Note that data has come to a sink."""
        for taint in taints:
            if harms(self.rules.kinds[danger.kind], danger, taint):
                key = (site, danger, taint.root, taint.path, taint.facts, taint.built_at)
                self.hits.setdefault(key, Hit(site, danger, taint))

    def hand_over(self, callee: UnitId, arguments: dict[str, Value], *, unescaped: bool = False) -> None:
        """Note what a call gives to another unit."""
        before = self.passings.get(callee)
        if before is not None:
            again = {name: either(before.arguments.get(name, value), value) for name, value in arguments.items()}
            arguments, unescaped = before.arguments | again, unescaped or before.unescaped
        if arguments:
            self.passings[callee] = Passing(callee, arguments, unescaped)
