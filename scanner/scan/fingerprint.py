"""Hashes that follow a finding across scans. They are taken over the IR, so layout and comments do not count."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from scanner.context.anchor import anchors_of
from scanner.dataflow.defences import Defence, defences_of, defences_on
from scanner.model import ir
from scanner.model.findings import Claim, Family
from scanner.model.hashing import digest
from scanner.program.routes.route import ACCESS_KINDS, Guard, Route
from scanner.program.symbols import Program

VERSION = 1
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
        self._shapes: dict[ir.UnitId, _UnitShape] = {}
        self._guards: dict[Guard, str] = {}

    def fingerprint(self, site: ir.Site, family: Family, ordinal: int) -> str:
        """`ordinal` tells apart the findings of one family in one statement."""
        shape = self._shape(site.unit_id)
        statement, earlier_twins = shape.named_statement(site.row)
        # A top-level statement's key may be a hash of its layout, so only a definition's key counts.
        place = shape.unit.symbol if shape.unit.kind == "statement" else shape.unit.key
        return f"v{VERSION}-{digest(family, site.path, place, statement, earlier_twins, ordinal)}"

    def statement_row(self, site: ir.Site) -> int:
        """The row on which the statement that holds `site` starts."""
        return self._shape(site.unit_id).head_at(site.row)[0]

    def sink_hash(self, site: ir.Site) -> str:
        return self._shape(site.unit_id).blind_statement(site.row)

    def flow_hash(self, claim: Claim, routes: Sequence[Route]) -> str:
        """`routes` lead to the flow. Only a guard that is on all of them protects it."""
        steps = {(step.role, self.sink_hash(step.site)) for step in claim.steps if step.role not in ("flow", "sink")}
        sites = (*(step.site for step in claim.steps), claim.site)
        defences = defences_on(self._program, (site._replace(row=self.statement_row(site)) for site in sites))
        guards = [{self._guard_hash(g) for g in route.protections if g.kind in ACCESS_KINDS} for route in routes]
        guarded, shared = bool(guards) and all(guards), sorted(set.intersection(*guards)) if guards else []
        return digest(self.sink_hash(claim.site), sorted(steps), self._hashes(defences), guarded, shared)

    def body_hash(self, path: str, symbol: str) -> str:
        if path not in self._symbols:
            self._symbols[path] = anchors_of(self._program.modules[path])
        units = self._symbols[path].get(symbol, ())
        return digest([self._shape(ir.UnitId(path, unit.key)).body_hash for unit in units])

    def _guard_hash(self, guard: Guard) -> str:
        if guard not in self._guards:
            self._guards[guard] = digest(self._hashes(defences_of(self._program, guard)) or guard.kind)
        return self._guards[guard]

    def _hashes(self, defences: Iterable[Defence]) -> list[str]:
        return sorted({self._shape(unit_id).blind_defence(code) for unit_id, code in defences})

    def _shape(self, unit_id: ir.UnitId) -> "_UnitShape":
        if unit_id not in self._shapes:
            self._shapes[unit_id] = _UnitShape(self._program, unit_id)
        return self._shapes[unit_id]


class _UnitShape:
    """A unit's statements, with names (for fingerprints) and blind to the project's own names (for re-matching)."""

    def __init__(self, program: Program, unit_id: ir.UnitId) -> None:
        self.unit = program.unit(unit_id)
        self._program = program
        self._unit_id = unit_id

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
        methods = {id(node.callee) for node in ir.walk(code) if isinstance(node, ir.Call)}

        def spell(node: ir.Node, name: str) -> str:
            if not isinstance(node, ir.Attribute) or id(node) not in methods or name in _STRING_METHODS:
                return self._blinded(node, name)
            owner = (ir.dotted_name(node) or "").partition(".")[0]
            return self._blinded(node, name) if owner in self._module_names else ""

        return digest(list(_tokens(code, spell)))

    def named_statement(self, row: int) -> tuple[str, int]:
        """The statement's hash, and how many equal statements come before it."""
        start, head = self.head_at(row)
        tokens = list(_tokens(head))
        earlier = sum(1 for other, twin in self._heads if other < start and list(_tokens(twin)) == tokens)
        if isinstance(head, str):
            earlier = sum(1 for line in self.unit.text[:row] if "".join(line.split()) == head)
        return digest(tokens), earlier

    def head_at(self, row: int) -> tuple[int, object]:
        """The statement around `row` without its inner blocks, and its first row. Failing that, the row's text."""
        return self._heads_by_row.get(row) or (row, "".join(self.unit.text[row].split()))

    @cached_property
    def _heads(self) -> list[tuple[int, object]]:
        unit = self.unit
        heads: list[tuple[int, object]] = []
        if unit.signature_rows:
            heads.append((0, (unit.decorators, unit.parameters, unit.bases)))
        return heads + [(node.row, node) for node in ir.walk(unit.body) if isinstance(node, _BLOCKS)]

    @cached_property
    def _heads_by_row(self) -> dict[int, tuple[int, object]]:
        by_row = dict.fromkeys(range(self.unit.signature_rows), self._heads[0]) if self.unit.signature_rows else {}
        for start, head in self._heads:
            last = max((part.row for part in _parts(head) if isinstance(part, ir.Node)), default=start)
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
    def _project_names(self) -> frozenset[str]:
        names: set[str] = set()
        for unit_id in (self._unit_id, *self._program.references(self._unit_id)):
            unit = self._program.unit(unit_id)
            if unit.kind != "import":
                path = PurePosixPath(unit_id.path)
                names.update(unit.binds, (path.stem,), (parameter.name for parameter in unit.parameters))
        aliases = (i.alias for i in self._imports if (i.name or i.module.replace("/", ".").rpartition(".")[2]) in names)
        return frozenset({*names, *filter(None, aliases)})

    @cached_property
    def _imports(self) -> list[ir.Import]:
        referenced = map(self._program.unit, self._program.references(self._unit_id))
        bodies = (self.unit.body, *(unit.body for unit in referenced if unit.kind == "import"))
        return [node for node in ir.walk(bodies) if isinstance(node, ir.Import)]

    @cached_property
    def _module_names(self) -> frozenset[str]:
        return frozenset(i.alias or i.module.partition(".")[0] for i in self._imports if i.name is None)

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
                naming = _NAMING_FIELDS.get(type(part))
                stack += [getattr(part, field) for field in part.__struct_fields__[:0:-1] if field != naming]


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
