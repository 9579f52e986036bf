"""Hashes that follow a finding across scans. They are taken over the IR, so layout and comments do not count."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import takewhile
from posixpath import basename, splitext

from scanner.context.anchor import anchors_of
from scanner.model import ir
from scanner.model.findings import Claim, Exposure, Family
from scanner.model.hashing import digest
from scanner.program.outline import outline_of
from scanner.program.routes.route import ACCESS_KINDS, Guard, GuardKind, Route
from scanner.program.symbols import Program
from scanner.scan.defences import Defence, defences_of, defences_on

VERSION = 1
_DEFENCE_HASH_CHARACTERS = 12
_BLOCKS = (ir.Stmt, ir.Catch)
_NAMING_FIELDS = {ir.Name: "id", ir.Attribute: "name", ir.Parameter: "name", ir.Catch: "name", ir.Nested: "key"}
_STRING_METHODS = frozenset({
    "replace", "replaceAll", "strip", "lstrip", "rstrip", "trim", "split", "rsplit", "partition", "translate",
    "startswith", "startsWith", "endswith", "endsWith", "includes", "isalnum", "isalpha", "isdigit", "isdecimal",
    "match", "fullmatch", "search", "sub", "test",
})  # fmt: skip


class Hasher:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._symbols: dict[str, dict[str, tuple[ir.Unit, ...]]] = {}
        self._bodies: dict[tuple[str, str], str] = {}
        self._guards: dict[Guard, tuple[str, tuple[str, ...]]] = {}
        self._flows: dict[tuple[ir.Site, ...], list[Defence]] = {}

    def fingerprint(self, site: ir.Site, family: Family, ordinal: int) -> str:
        """`ordinal` tells apart the findings of one family in one statement."""
        shape = self._shape(site.unit_id)
        statement, earlier_twins = shape.named_statement(site.row)
        # A top-level statement's key may be a hash of its layout, so only a definition's key counts.
        place = shape.unit.symbol if shape.unit.kind == "statement" else shape.unit.key
        if "#" in place and self._program.language(site.path).declares_types:
            place = self._among_overloads(site.unit_id, statement)
        return f"v{VERSION}-{digest(family, site.path, place, statement, earlier_twins, ordinal)}"

    def _among_overloads(self, unit_id: ir.UnitId, statement: str) -> str:
        """Only the earlier overloads that hold the same statement count, so that adding another changes nothing."""
        symbol, units = self._program.unit(unit_id).symbol, self._program.modules[unit_id.path].units
        earlier = (unit for unit in takewhile(lambda unit: unit.key != unit_id.key, units) if unit.symbol == symbol)
        shapes = (self._shape(ir.UnitId(unit_id.path, unit.key)) for unit in earlier)
        twins = sum(
            any(shape.named_statement(row)[0] == statement for row in range(len(shape.unit.text))) for shape in shapes
        )
        return f"{symbol}#{twins + 1}" if twins else symbol

    def statement_row(self, site: ir.Site) -> int:
        """The row on which the statement that holds `site` starts."""
        return self._shape(site.unit_id).head_at(site.row)[0]

    def sink_hash(self, site: ir.Site) -> str:
        return self._shape(site.unit_id).blind_statement(site.row)

    def flow_hash(self, claim: Claim, routes: Sequence[Route]) -> str:
        """`routes` lead to the flow. Only a guard that is on all of them protects it."""
        steps = {(step.role, self.sink_hash(step.site)) for step in claim.steps if step.role not in ("flow", "sink")}
        defences = self.defences(claim)
        guards = [{self._guard_hashes(g)[0] for g in route.protections if g.kind in ACCESS_KINDS} for route in routes]
        guarded, shared = bool(guards) and all(guards), sorted(set.intersection(*guards)) if guards else []
        return digest(self.sink_hash(claim.site), sorted(steps), self._hashes(defences), guarded, shared)

    def exposures(self, claim: Claim, routes: Sequence[Route]) -> tuple[Exposure, ...]:
        """One for each of the `routes` that lead to the flow."""
        sink = self._shape(claim.site.unit_id).outermost_callee(claim.site.row)
        sanitisers = self._parts_of(d for d in self.defences(claim) if self._shape(d.unit_id).may_defend(d.code, sink))
        exposures = {
            Exposure(
                route.label,
                self._program.unit(route.handler).symbol,
                self._guarding(route, "authentication"),
                self._guarding(route, "authorization", "ownership"),
                sanitisers,
            )
            for route in routes
        }
        return tuple(sorted(exposures)) or (Exposure(sanitisers=sanitisers),)

    def body_hash(self, path: str, symbol: str) -> str:
        if path not in self._symbols:
            self._symbols[path] = anchors_of(self._program.modules[path])
        if (path, symbol) not in self._bodies:
            units = self._symbols[path].get(symbol, ())
            self._bodies[path, symbol] = digest([self._shape(ir.UnitId(path, unit.key)).body_hash for unit in units])
        return self._bodies[path, symbol]

    def defences(self, claim: Claim) -> list[Defence]:
        way = (step for step in claim.steps[:-1] if step.role != "sink")  # a further sink defends nothing
        sites = (*(step.site for step in (*way, *claim.steps[-1:])), claim.site)
        if sites not in self._flows:
            statements = (site._replace(row=self.statement_row(site)) for site in sites)
            self._flows[sites] = defences_on(self._program, statements)
        return self._flows[sites]

    def _guard_hashes(self, guard: Guard) -> tuple[str, tuple[str, ...]]:
        """Of the whole guard, and of its parts."""
        if guard not in self._guards:
            code = defences_of(self._program, guard)
            self._guards[guard] = digest(self._hashes(code) or guard.kind), self._parts_of(code) or (guard.kind,)
        return self._guards[guard]

    def _guarding(self, route: Route, *kinds: GuardKind) -> tuple[str, ...]:
        guards = (guard for guard in route.protections if guard.kind in kinds)
        return tuple(sorted({part for g in guards for part in self._guard_hashes(g)[1]}))

    def _parts_of(self, defences: Iterable[Defence]) -> tuple[str, ...]:
        """Each test of a condition is hashed alone, so that a condition that gains one loses none."""
        hashes = self._hashes(Defence(unit_id, test) for unit_id, code in defences for test in _tests(code))
        return tuple(each[:_DEFENCE_HASH_CHARACTERS] for each in hashes)

    def _hashes(self, defences: Iterable[Defence]) -> list[str]:
        return sorted({self._shape(unit_id).blind_defence(code) for unit_id, code in defences})

    def _shape(self, unit_id: ir.UnitId) -> "_UnitShape":
        return self._program.memo.shared(f"shape {unit_id}", partial(_UnitShape, self._program, unit_id))


class _UnitShape:
    """A unit's statements, with names (for fingerprints) and blind to the project's own names (for re-matching)."""

    def __init__(self, program: Program, unit_id: ir.UnitId) -> None:
        self.unit = program.unit(unit_id)
        referenced = {each: program.unit(each) for each in (unit_id, *program.references(unit_id))}
        imports = [*_imports_in(self.unit)]
        imports += (node for unit in referenced.values() if unit.kind == "import" for node in _imports_in(unit))
        self._project_names = _project_names(referenced, imports)
        self._module_names = {i.alias or i.module.partition(".")[0] for i in imports if i.name is None}
        self._blind: dict[object, str] = {}

    @cached_property
    def body_hash(self) -> str:
        unit = self.unit
        parts = (unit.decorators, unit.parameters, unit.bases, unit.body)
        return digest(list(_tokens(parts, self._blinded, whole=True)) or "".join("".join(unit.text).split()))

    def blind_statement(self, row: int) -> str:
        head = self.head_at(row)[1]
        if isinstance(head, ir.Assign):
            head = ir.Assign(head.row, head.targets, head.value)  # a variable's annotation changes nothing
        return digest(list(_tokens(head, self._blinded)))

    def blind_defence(self, code: ir.Node | tuple[ir.Node, ...]) -> str:
        """An object's method may be the project's own, so its name counts only if strings have it."""
        if code in self._blind:
            return self._blind[code]
        methods = {id(node.callee) for node in ir.walk(code) if isinstance(node, ir.Call)}

        def spell(node: ir.Node, name: str) -> str:
            if not isinstance(node, ir.Attribute) or id(node) not in methods or name in _STRING_METHODS:
                return self._blinded(node, name)
            return self._blinded(node, name) if self._of_module(node) else ""

        return self._blind.setdefault(code, digest(list(_tokens(code, spell))))

    def outermost_callee(self, row: int) -> ir.Expr | None:
        head = self.head_at(row)[1]
        value = head.value if isinstance(head, ir.Assign | ir.Evaluate | ir.Return) else None
        return value.callee if isinstance(value, ir.Call) else None

    def may_defend(self, code: ir.Node | tuple[ir.Node, ...], sink: ir.Expr | None) -> bool:
        """Not the sink, nor a method that reads the source or runs the sink, as `args.get` and `cursor.execute` do."""
        if not isinstance(code, ir.Call) or id(code) in self._conditions:
            return True
        callee = code.callee
        is_method = isinstance(callee, ir.Attribute) and not (callee.name in _STRING_METHODS or self._of_module(callee))
        return not is_method and callee != sink

    def named_statement(self, row: int) -> tuple[str, int]:
        """The statement's hash, and how many equal statements come before it."""
        start, head = self.head_at(row)
        named = digest(list(_tokens(head)))
        return named, bisect_left(self._rows_by_text[head] if isinstance(head, str) else self._twins[named], start)

    def head_at(self, row: int) -> tuple[int, object]:
        """The statement around `row` without its inner blocks, and its first row. Failing that, the row's text."""
        return self._heads_by_row.get(row) or (row, "".join(self.unit.text[row].split()))

    def _of_module(self, attribute: ir.Attribute) -> bool:
        return (ir.dotted_name(attribute) or "").partition(".")[0] in self._module_names

    @cached_property
    def _conditions(self) -> frozenset[int]:
        return frozenset(id(node.test) for node in ir.walk(self.unit.body) if isinstance(node, ir.If | ir.Conditional))

    @cached_property
    def _heads(self) -> list[tuple[int, object]]:
        unit = self.unit
        heads: list[tuple[int, object]] = []
        if unit.signature_rows:
            heads.append((0, (unit.decorators, unit.parameters, unit.bases)))
        return heads + [(node.row, node) for node in ir.walk(unit.body) if isinstance(node, _BLOCKS)]

    @cached_property
    def _twins(self) -> dict[str, list[int]]:
        """The first rows of the statements that have each hash."""
        return _rows_by((digest(list(_tokens(head))), start) for start, head in self._heads)

    @cached_property
    def _rows_by_text(self) -> dict[str, list[int]]:
        return _rows_by(("".join(line.split()), row) for row, line in enumerate(self.unit.text))

    @cached_property
    def _heads_by_row(self) -> dict[int, tuple[int, object]]:
        by_row = dict.fromkeys(range(self.unit.signature_rows), self._heads[0]) if self.unit.signature_rows else {}
        for start, head in self._heads:
            last = max((node.row for node in _parts(head) if isinstance(node, ir.Node)), default=start)
            by_row.update(dict.fromkeys(range(start, last + 1), (start, head)))
        return by_row

    def _blinded(self, node: ir.Node, name: str) -> str:
        """Only a library's names say what code does; the project may change its own."""
        if isinstance(node, ir.Attribute):
            return "" if name in self._project_names else name
        if isinstance(node, ir.Name) and name not in self._project_names and name not in self._local_names:
            return name
        return ""

    @cached_property
    def _local_names(self) -> frozenset[str]:
        targets: list[object] = []
        names = set()
        for node in ir.walk(self.unit.parameters, self.unit.body):
            if isinstance(node, ir.Parameter | ir.Catch):
                names.add(node.name or "")
            elif isinstance(node, ir.Assign):
                targets += node.targets
            elif isinstance(node, ir.Loop | ir.Bind):
                targets.append(node.target)
            elif isinstance(node, ir.With):
                targets += (target for _, target in node.items)
            elif isinstance(node, ir.Comprehension):
                targets += (target for target, _ in node.loops)
        bound = tuple(target for target in targets if not isinstance(target, ir.Attribute | ir.Index))
        return frozenset(names | {node.id for node in ir.walk(bound) if isinstance(node, ir.Name)})


def _imports_in(unit: ir.Unit) -> Iterator[ir.Import]:
    outline = outline_of(unit)
    yield from outline.stars
    yield from (each.value for origins in outline.origins.values() for each in origins if type(each.value) is ir.Import)


def _project_names(units: dict[ir.UnitId, ir.Unit], imports: list[ir.Import]) -> set[str]:
    names: set[str] = set()
    for (path, _), unit in units.items():
        if unit.kind != "import":
            names.update(unit.binds, (splitext(basename(path))[0],), (each.name for each in unit.parameters))
    aliases = (i.alias for i in imports if (i.name or i.module.replace("/", ".").rpartition(".")[2]) in names)
    return {*names, *filter(None, aliases)}


def _rows_by(keyed: Iterable[tuple[str, int]]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for key, row in sorted(keyed):
        rows.setdefault(key, []).append(row)
    return rows


def _tests(code: ir.Node | tuple[ir.Node, ...]) -> Iterator[ir.Node | tuple[ir.Node, ...]]:
    pending = [code]
    while pending:
        part = pending.pop()
        if isinstance(part, ir.Binary) and part.op in ("and", "or"):
            pending += (part.left, part.right)
        else:
            yield part


def _parts(root: object, whole: bool = False) -> Iterator[object]:
    """Nodes, tuples and plain values in source order; the blocks inside a statement only if `whole`."""
    stack = [root]
    while stack:
        part = stack.pop()
        if isinstance(part, tuple):
            if whole or not (part and isinstance(part[0], _BLOCKS)):
                yield part
                stack += part[::-1]
        else:
            yield part
            if isinstance(part, ir.Node):
                names = (_NAMING_FIELDS.get(type(part)), "original")
                stack += [getattr(part, field) for field in part.__struct_fields__[:0:-1] if field not in names]


def _tokens(
    root: object, spell: Callable[[ir.Node, str], str] = lambda node, name: name, whole: bool = False
) -> Iterator[object]:
    for part in _parts(root, whole):
        if isinstance(part, ir.Node):
            naming = _NAMING_FIELDS.get(type(part))
            yield type(part).__name__, spell(part, getattr(part, naming)) if naming else None
        elif isinstance(part, tuple):
            if part and part is not root:
                yield [len(part)]
        elif part is not None:
            yield part
