"""What one unit says about routing. Frameworks report these pieces, and the table joins them."""

from __future__ import annotations

import re
from typing import NamedTuple

from msgspec import Struct

from scanner.model import ir
from scanner.model.ir import Expr, Node, Site, UnitId
from scanner.program.code import Code
from scanner.program.name_hints import ACCESS_RULE
from scanner.program.outline import spelling
from scanner.program.read_sets import ReadSet
from scanner.program.routes.route import GuardKind, ValidatedField
from scanner.program.syntax import called_name, last_row, original_spelling, strings_in, words_in
from scanner.program.targets import Definition, Instance, Library, Target, Variable


class Proof(Struct, frozen=True, array_like=True):
    """The rows and the whole units that a reader needs to see a registration."""

    rows: tuple[Site, ...] = ()
    units: tuple[UnitId, ...] = ()

    def __add__(self, other: Proof) -> Proof:
        return Proof(self.rows + other.rows, self.units + other.units)


class Layer(Struct, frozen=True, array_like=True):
    """A decorator, middleware, dependency or base class: something that runs before a handler, and may be a guard."""

    name: str  # as written
    site: Site
    library: str = ""
    definition: UnitId | None = None
    kind: GuardKind | None = None  # given where the framework itself says what it is
    proof: Proof = Proof()
    names_a_right: bool = False  # among its arguments: `secure(admin_permission)`, `auth(role="staff")`


class Position(NamedTuple):
    """When a file's top-level code registers something on a router. Middleware misses what came earlier."""

    router: str
    number: int


class Endpoint(Struct, frozen=True, kw_only=True, tag=True):
    framework: str
    router: str
    methods: tuple[str, ...] = ()
    path: str | None  # None for a handler that is known by its own form, which counts if nothing registers it
    handler: UnitId  # a function, or a class that `Framework.handlers` opens
    site: Site
    layers: tuple[Layer, ...] = ()
    first_decorator: int = 0  # those above the one that registers the handler never run
    groups: tuple[str, ...] = ()  # the app-wide middleware that applies
    details: tuple[tuple[str, ...], ...] = ()  # for the framework's own use
    validated: tuple[ValidatedField, ...] = ()
    position: Position | None = None
    proof: Proof = Proof()


class Router(Struct, frozen=True, kw_only=True, tag=True):
    """A router that has a prefix of its own."""

    router: str
    prefix: str
    unless_mounted: tuple[Layer, ...] = ()  # stand for what is out of sight, if nothing is seen to mount it
    proof: Proof = Proof()


class Mount(Struct, frozen=True, kw_only=True, tag=True):
    router: str
    child: str
    prefix: str = ""
    replaces_prefix: bool = False  # the child's own
    position: Position | None = None
    layers: tuple[Layer, ...] = ()
    proof: Proof = Proof()


class Middleware(Struct, frozen=True, kw_only=True, tag=True):
    """Layers for every route of a router, or of a group. With no layers, it marks where a group's app lives."""

    router: str
    layers: tuple[Layer, ...] = ()
    prefix: str = ""  # under the router's own
    pattern: str = ""  # for the whole path. Of those in one proof that have a pattern, only the first to match applies
    methods: tuple[str, ...] = ()  # to which the pattern is limited
    is_presumed: bool = False  # from its own form, so that it counts only if nothing registers its layers
    position: Position | None = None
    proof: Proof = Proof()


Registration = Endpoint | Router | Mount | Middleware

HTTP_METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
_PATH_PARAMETER = re.compile(
    r"\(\?P<(\w+)>([^)]*+)|<(?:(\w+)(?:\([^)]*+\))?:)?(\w+)>|\{(\w+)(?::([^}]*+))?\}|(?<=/):(\w+)"
)
_ADDRESS = re.compile(r"/|log_?in")
_TYPED_CONVERTERS = frozenset({"int", "uuid", "float", "slug", "any", r"\d+", "[0-9]+"})


def group(name: str) -> str:
    """The router key of an app's own middleware. It reaches the routes that lie nearest, however they are mounted."""
    return f"*{name}"


def router_key(code: Code, expr: Expr | None) -> str:
    """A name for the app, router or list of patterns that `expr` stands for, the same from every file."""
    target = code.program.resolve(code.unit_id, expr)
    if isinstance(target, Variable):
        return variable_key(code.other(target.unit_id), target.name)
    return f"{code.unit_id.path}::{spelling(expr)}"


def variable_key(code: Code, name: str) -> str:
    scope = "" if code.unit.kind == "statement" else f"{code.unit_id.key}::"
    return f"{code.unit_id.path}::{scope}{name}"


def assigned_key(code: Code, value: Node) -> str | None:
    """The key of the variable that `value` is assigned to, alone or in a list."""
    assignment = next((node for node in code.index.around(value) if isinstance(node, ir.Assign)), None)
    target = assignment.targets[0] if assignment else None
    return variable_key(code, spelling(target)) if isinstance(target, ir.Name | ir.Attribute) else None


def proof_of(code: Code, *nodes: Node) -> Proof:
    """The rows of `nodes`, the row that starts their statement, and what their names need."""
    rows: set[Site] = set()
    reads: ReadSet = set()
    for node in nodes:
        statement = next((outer for outer in code.index.around(node) if isinstance(outer, ir.Stmt)), node)
        rows.update(map(code.site, (statement.row, *range(node.row, last_row(node) + 1))))
        for name in (part for part in ir.walk(node) if isinstance(part, ir.Name)):
            target = code.program.resolver.resolve(code.unit_id, name, reads)
            if isinstance(target, Variable):
                value = code.other(target.unit_id).assigned(target.name)
                if isinstance(value, ir.Call | ir.Const):
                    rows.add(Site(*target.unit_id, value.row))
                    code.program.resolver.resolve(target.unit_id, value, reads)
    units = (entry for entry in reads if not isinstance(entry, str) and code.program.unit(entry).kind == "import")
    return Proof(tuple(sorted(rows)), tuple(sorted(units)))


def layer_of(code: Code, expr: Expr, kind: GuardKind | None = None) -> Layer:
    """`login_required`, `require_role("admin")` and `limiter.limit("5/minute")` are all known by what is called."""
    named = expr
    while isinstance(named, ir.Call):
        named = named.callee
    return layer_for(
        code.program.follow(code.unit_id, named) or _made_by(code, named), original_spelling(named), code, expr, kind
    )


def _made_by(code: Code, expr: Expr) -> Target | None:
    """The factory behind `admin_only = require_role("admin")`."""
    owner, value = code.written(expr)
    return owner.program.follow(owner.unit_id, value.callee) if isinstance(value, ir.Call) else None


def layer_for(target: Target | None, name: str, code: Code, node: Node, kind: GuardKind | None = None) -> Layer:
    library = target.name.removesuffix("()") if isinstance(target, Library) else ""
    definition = target.unit_id if isinstance(target, Definition | Instance) else None
    return Layer(name, code.site(node), library, definition, kind, proof_of(code, node), _names_a_right(code, node))


def _names_a_right(code: Code, node: Node) -> bool:
    given = (*node.args, *node.keywords) if isinstance(node, ir.Call) else ()
    values = ((each, each.value if isinstance(each, ir.Keyword) else each) for each in given)
    return any(
        not ACCESS_RULE.isdisjoint(words_in(each))
        for each, value in values
        if not code.definition(value) and not _ADDRESS.search(" ".join(strings_in(value)))
    )


def layers_of(code: Code, listed: Expr | None) -> tuple[Layer, ...]:
    """The layers of a list, wherever it is written. Strings in it are dotted paths."""
    return tuple(
        named_layer(owner, item) if isinstance(item, ir.Const) else layer_of(owner, item)
        for owner, item in items_of(code, listed)
    )


def named_layer(code: Code, name: ir.Const) -> Layer:
    return layer_for(imported(code, str(name.value)), str(name.value).rpartition(".")[2], code, name)


def imported(code: Code, dotted: str) -> Target | None:
    """What a dotted path in a string names."""
    module, _, name = dotted.rpartition(".")
    statement = ir.Import(0, module, name, name) if module else ir.Import(0, name, None, name)
    resolver = code.program.resolver
    return resolver.follow(resolver.imported(code.unit_id.path, statement, set()), set())


def items_of(code: Code, listed: Expr | None, depth: int = 4) -> list[tuple[Code, Expr]]:
    """The items of a list, through variables, sums and alternatives. Anything else is a list of one."""
    if listed is None or depth == 0:
        return []
    owner, value = code.written(listed)
    if isinstance(value, ir.Items):
        spread = (_listed(owner, item, depth - 1) for item in value.items)
        return [item for items in spread for item in items]
    if isinstance(value, ir.Binary):
        return items_of(owner, value.left, depth - 1) + items_of(owner, value.right, depth - 1)
    return [(code, listed)]


def _listed(code: Code, item: Expr, depth: int) -> list[tuple[Code, Expr]]:
    if isinstance(item, ir.Spread):
        return items_of(code, item.value, depth)
    combines = isinstance(item, ir.Binary) and item.op in ("&", "|")
    return items_of(code, item, depth) if combines else [(code, item)]


def methods_of(code: Code, listed: Expr | None) -> tuple[str, ...]:
    return tuple(text.upper() for owner, item in items_of(code, listed) if (text := owner.string(item)))


def unwrapped(code: Code, view: Expr | None) -> tuple[UnitId | None, tuple[Layer, ...]]:
    """The function or class inside `login_required(Page.as_view())`, and the layers around it."""
    layers: list[Layer] = []
    while view is not None and len(layers) < 8:
        if not isinstance(view, ir.Call):
            owner, value = code.written(view)
            if not isinstance(value, ir.Call):
                return code.definition(view), tuple(layers)
            code, view = owner, value
        if called_name(view) == "as_view" and isinstance(view.callee, ir.Attribute):
            return code.definition(view.callee.value), tuple(layers)
        if not view.args or isinstance(view.args[0], ir.Const):
            return code.definition(view.callee), tuple(layers)
        layers.append(layer_of(code, view.callee))
        view = view.args[0]
    return None, ()


def path_parameters(path: str) -> dict[str, bool]:
    """The names in a path of any framework's syntax, each with whether its converter makes it harmless."""
    return {
        match[1] or match[4] or match[5] or match[7]: (match[2] or match[3] or match[6]) in _TYPED_CONVERTERS
        for match in _PATH_PARAMETER.finditer(path[:500])
    }


def written_path(code: Code, expr: ir.Expr | None, depth: int = 4) -> str:
    """A path or prefix, with `*` for each part that is only known at run time."""
    if expr is None:
        return ""
    owner, value = code.written(expr)
    parts = (
        value.parts
        if isinstance(value, ir.Concat)
        else (value.left, value.right)
        if isinstance(value, ir.Binary)
        else (value,)
    )
    if parts == (value,) or not depth:
        return "*" if (text := owner.string(value)) is None else text
    if isinstance(value, ir.Binary) and value.op != "+":
        depth = 1
    return "".join(written_path(owner, part, depth - 1) for part in parts[:16])
