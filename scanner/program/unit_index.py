"""One pass over a unit that notes its calls, stores and branches, and which assignment each name reads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from scanner.model import ir
from scanner.model.ir import Expr, Node, Stmt, Unit
from scanner.program.outline import per_unit
from scanner.program.syntax import chain_names, filled_by, operands, text_of

_MOST_BINDINGS = 8  # that one use of a name may read
_LOOK_AHEAD = 6  # statements
_MOST_STEPS = 200
_ADDERS = frozenset({"append", "add", "update", "extend", "insert", "push", "setdefault", "put"})
_PUTTERS = frozenset({"put", "setAttribute", "addAttribute", "addObject"})

Block = tuple[Stmt, ...]


class Binding:
    """One assignment to a local name. Unless it is `exact`, the name holds a part of `value`, or contains it."""

    __slots__ = ("exact", "name", "node", "uses", "value")

    def __init__(self, name: str, node: Node, value: Expr | None, exact: bool) -> None:
        self.name, self.node, self.value, self.exact = name, node, value, exact
        self.uses: list[ir.Name] = []


class Store(NamedTuple):
    """A value put under a name: `a = v`, `x.a = v`, `x["a"] = v`, `f(a=v)`, `{"a": v}` or `def f(a=v)`.

    `x.setA(v)` and `X.builder().a(v)` set a field too, and `x.put("a", v)` an item.
    """

    name: str
    value: Expr
    how: Literal["variable", "field", "item", "keyword", "entry", "default"]
    holder: Expr | None  # x, the call or the literal
    row: int


class Branch(NamedTuple):
    node: ir.If
    following: Block  # the first statements that run after it


class UnitIndex:
    def __init__(self, unit: Unit) -> None:
        self.calls: list[ir.Call] = []
        self.stores: list[Store] = []
        self.assignments: list[ir.Assign] = []
        self.comparisons: list[ir.Binary] = []
        self.branches: list[Branch] = []
        self.returns: list[ir.Return] = []
        self.catches: list[ir.Catch] = []
        self.strings: list[ir.Const] = []
        self.bindings: list[Binding] = []  # each reads only those before it
        self._parents: dict[int, Node] = {}
        self._reaching: dict[int, tuple[Binding, ...]] = {}
        self._bound_from: dict[int, list[Binding]] = {}
        self._scopes: list[dict[str, tuple[Binding, ...]]] = [{}]
        for decorator in unit.decorators:
            self._expr(decorator, None)
        self._parameters(unit.parameters, None, None)
        self._block(unit.body, None, ())

    def parent(self, node: Node) -> Node | None:
        return self._parents.get(id(node))

    def around(self, node: Node) -> Iterator[Node]:
        """The nodes that hold `node`, innermost first."""
        while (parent := self._parents.get(id(node))) is not None:
            yield (node := parent)

    def reaching(self, name: ir.Name) -> tuple[Binding, ...]:
        return self._reaching.get(id(name), ())

    def backward(self, end: Node | None) -> list[Node]:
        """The nodes of `end`, and of whatever was assigned to the names among them."""
        found = list(ir.walk(end))
        seen: set[int] = set()
        for node in found:  # grows as it goes
            for bound in self.reaching(node) if isinstance(node, ir.Name) and len(found) < _MOST_STEPS else ():
                if id(bound) not in seen:
                    seen.add(id(bound))
                    found += ir.walk(bound.value)
        return found

    def onward(self, start: Node, passes: Callable[[ir.Call, Node], bool]) -> Iterator[tuple[Node, Node]]:
        """Each (holder, part) that the value of `start` gets into. `passes` says if a call's result carries it."""
        pending, seen = [start], {id(start)}
        for node in pending:
            parent = self.parent(node)
            following: list[Node] = [use for bound in self._bound_from.get(id(node), ()) for use in bound.uses]
            if parent is not None:
                yield parent, node
                if _carries(parent, node) and (not isinstance(parent, ir.Call) or passes(parent, node)):
                    following.append(parent)
            if len(pending) < _MOST_STEPS:
                pending += [other for other in following[:_MOST_STEPS] if id(other) not in seen]
                seen.update(map(id, following[:_MOST_STEPS]))

    def _block(self, block: Block, parent: Node | None, after: Block) -> None:
        for index, statement in enumerate(block):
            if parent is not None:
                self._parents[id(statement)] = parent
            if isinstance(statement, ir.Assign):
                self.assignments.append(statement)
                self._expr(statement.value, statement)
                for target in statement.targets if statement.value else ():
                    self._assign(target, statement.value, statement, exact=True)
            elif isinstance(statement, ir.Evaluate | ir.Raise | ir.Return):
                self._expr(statement.value, statement)
                if isinstance(statement, ir.Return):
                    self.returns.append(statement)
            else:
                self._compound(statement, (block[index + 1 : index + 1 + _LOOK_AHEAD] + after)[:_LOOK_AHEAD])

    def _compound(self, statement: Stmt, after: Block) -> None:
        if isinstance(statement, ir.If):
            self.branches.append(Branch(statement, after))
            self._expr(statement.test, statement)
            self._either(statement, after, statement.then, statement.otherwise)
        elif isinstance(statement, ir.Loop):
            self._expr(statement.over, statement)
            self._assign(statement.target, statement.over, statement, exact=False)
            self._either(statement, after, statement.body, statement.otherwise)
        elif isinstance(statement, ir.With):
            for value, target in statement.items:
                self._expr(value, statement)
                self._assign(target, value, statement, exact=True)
            self._block(statement.body, statement, after)
        elif isinstance(statement, ir.Try):
            self._block(statement.body + statement.otherwise, statement, after)
            for catch in statement.catches:
                self.catches.append(catch)
                self._parents[id(catch)] = statement
                if catch.name:
                    self._bind(Binding(catch.name, catch, None, exact=False))
                self._either(catch, after, catch.body, ())
            self._block(statement.final, statement, after)

    def _either(self, parent: Node, after: Block, *blocks: Block) -> None:
        outcomes = []
        for block in blocks:
            self._scopes.append({})
            self._block(block, parent, after)
            changed = self._scopes.pop()
            if not (block and isinstance(block[-1], ir.Return | ir.Raise)):
                outcomes.append(changed)
        for name in dict.fromkeys(name for changed in outcomes for name in changed):
            merged = (bound for changed in outcomes for bound in changed.get(name) or self._lookup(name))
            self._scopes[-1][name] = tuple(dict.fromkeys(merged))[:_MOST_BINDINGS]

    def _parameters(self, parameters: tuple[ir.Parameter, ...], parent: Node | None, given: Expr | None) -> None:
        for parameter in parameters:
            if parameter.default is not None:
                self._expr(parameter.default, parameter)
                self.stores.append(Store(parameter.name, parameter.default, "default", None, parameter.row))
            self._bind(Binding(parameter.name, parent or parameter, given, exact=False))

    def _assign(self, target: Expr | None, value: Expr | None, node: Node, *, exact: bool) -> None:
        if isinstance(target, ir.Name):
            self._bind(Binding(target.id, node, value, exact))
            if exact and value is not None:
                self.stores.append(Store(target.id, value, "variable", None, target.row))
        elif isinstance(target, ir.Attribute | ir.Index) and value is not None:
            self._expr(target, node)
            if isinstance(target, ir.Attribute):
                self.stores.append(Store(target.name, value, "field", target.value, target.row))
            else:
                if (key := text_of(target.key)) is not None:
                    self.stores.append(Store(key, value, "item", target.value, target.row))
                self._add_to(target.value, value, node)
        elif isinstance(target, ir.Items):
            paired = exact and isinstance(value, ir.Items) and len(value.items) == len(target.items)
            for index, item in enumerate(target.items):
                part = value.items[index] if paired and isinstance(value, ir.Items) else value
                self._assign(item, part, node, exact=paired)
        elif isinstance(target, ir.Entries) and value is not None:
            for entry, item in target.entries:
                self._assign(item, ir.Index(target.row, value, entry) if entry else value, node, exact=False)
        elif isinstance(target, ir.Spread):
            self._assign(target.value, value, node, exact=False)

    def _add_to(self, container: Expr, value: Expr, node: Node) -> None:
        if isinstance(container, ir.Name) and (before := self._lookup(container.id)):
            self._bind(Binding(container.id, node, value, exact=False), before[: _MOST_BINDINGS - 1])

    def _bind(self, binding: Binding, kept: tuple[Binding, ...] = ()) -> None:
        self.bindings.append(binding)
        self._scopes[-1][binding.name] = (*kept, binding)
        if binding.value is not None:
            self._bound_from.setdefault(id(binding.value), []).append(binding)

    def _lookup(self, name: str) -> tuple[Binding, ...]:
        for scope in reversed(self._scopes):
            if name in scope:
                return scope[name]
        return ()

    def _expr(self, node: Node | None, parent: Node | None) -> None:
        if node is None:
            return
        if parent is not None:
            self._parents[id(node)] = parent
        if isinstance(node, ir.Name):
            self._reaching[id(node)] = bindings = self._lookup(node.id)
            for binding in bindings:
                binding.uses.append(node)
        elif isinstance(node, ir.Const):
            if isinstance(node.value, str):
                self.strings.append(node)
        elif isinstance(node, ir.Attribute):
            self._expr(node.value, node)
        elif isinstance(node, ir.Call):
            self._call(node)
        else:
            self._rarer_expr(node, parent)

    def _call(self, call: ir.Call) -> None:
        self.calls.append(call)
        self._expr(call.callee, call)
        for argument in call.args:
            self._expr(argument, call)
        for keyword in call.keywords:
            self._parents[id(keyword)] = call
            self._expr(keyword.value, keyword)
            if keyword.name:
                self.stores.append(Store(keyword.name, keyword.value, "keyword", call, keyword.row))
        for filled in filled_by(call) if call.keywords else ():
            if isinstance(filled, ir.Name):
                self._bind(Binding(filled.id, call, call, exact=False), self._lookup(filled.id)[: _MOST_BINDINGS - 1])
        if isinstance(call.callee, ir.Attribute) and call.args:
            self._method(call, call.callee.value, call.callee.name, call.args[-1])

    def _method(self, call: ir.Call, holder: Expr, name: str, value: Expr) -> None:
        if name in _ADDERS:
            self._add_to(holder, value, call)
        if len(call.args) == 2 and name in _PUTTERS and (key := text_of(call.args[0]) or "").isidentifier():
            self.stores.append(Store(key, value, "item", holder, call.row))
        elif len(call.args) == 1 and name.startswith("set") and name[3:4].isupper():
            self.stores.append(Store(name[3].lower() + name[4:], value, "field", holder, call.row))
        elif len(call.args) == 1 and isinstance(holder, ir.Call) and "builder" in chain_names(holder):
            self.stores.append(Store(name, value, "field", holder, call.row))

    def _rarer_expr(self, node: Node, parent: Node | None) -> None:
        if isinstance(node, ir.Lambda):
            self._scopes.append({})
            self._parameters(node.parameters, node, parent.callee if isinstance(parent, ir.Call) else None)
            self._block(node.body, node, ())
            self._scopes.pop()
        elif isinstance(node, ir.Comprehension):
            for target, over in node.loops:
                self._expr(over, node)
                self._assign(target, over, node, exact=False)
            for part in (*node.conditions, node.element):
                self._expr(part, node)
        elif isinstance(node, ir.Bind):
            self._expr(node.value, node)
            self._assign(node.target, node.value, node, exact=True)
        else:
            for part in operands(node):
                self._expr(part, node)
            if isinstance(node, ir.Entries):
                named = ((text_of(key), key, value) for key, value in node.entries if key is not None)
                self.stores += [Store(name, value, "entry", node, key.row) for name, key, value in named if name]
            elif isinstance(node, ir.Binary) and node.op in ("==", "!=", "in", "not in", "is", "is not"):
                self.comparisons.append(node)


def _carries(parent: Node, part: Node) -> bool:
    if isinstance(parent, ir.Index):
        return part is parent.value
    if isinstance(parent, ir.Conditional):
        return part is not parent.test
    if isinstance(parent, ir.Binary):
        return parent.op in ("+", "%", "or", "and", "*", "-", "|", "/", "//")
    return not isinstance(parent, Stmt | ir.Catch | ir.Unary)


index_of = per_unit(UnitIndex)
