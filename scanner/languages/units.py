"""Cutting a parsed file into units, and giving each a key that edits to the others do not change."""

from collections import Counter
from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import QueryCursor

from scanner.languages.source_text import Excerpt, Hole, SourceText
from scanner.languages.syntax import Syntax, error_lines, query
from scanner.model import ir
from scanner.model.hashing import digest
from scanner.model.limits import MAX_DEPTH, too_deep
from scanner.program.import_aliases import with_aliases


class Outline(Struct):
    """Where a unit is, as found before lowering. Functions and classes have a name; statements have none."""

    kind: ir.UnitKind
    node: Syntax  # what is lowered
    span: Syntax  # what is shown, which takes in decorators and `export`
    name: str = ""
    binds: tuple[str, ...] = ()
    is_value: bool = False  # it stands in an expression of the unit around it, as `Nested`
    first: Syntax | None = None  # where the text starts, if before `span`
    owner: str = ""  # the type that it is a method of, where the two are written apart
    is_member: bool = False
    aliases: dict[str, str] = {}  # the usual name of each parameter that has another
    symbol: str = ""
    key: str = ""
    parent: "Outline | None" = None
    inner: "list[Outline]" = []

    @property
    def start(self) -> int:
        return (self.first or self.span).start_byte

    def hole(self) -> Hole:
        if self.is_value:
            return Hole(self.node.start_byte, self.node.end_byte, f"<{self.kind} {self.key}>")
        return Hole(self.start, self.span.end_byte)


class Lowered(Struct, frozen=True):
    body: tuple[ir.Stmt, ...]
    parameters: tuple[ir.Parameter, ...] = ()
    decorators: tuple[ir.Expr, ...] = ()
    bases: tuple[ir.Expr, ...] = ()
    returns: ir.Expr | None = None
    signature_rows: int = 0


# Takes the row of each line, counting lines from 0 as tree-sitter does.
LowerUnit = Callable[[Outline, dict[int, int]], Lowered]


def build_module(
    path: str,
    language: str,
    source: SourceText,
    root: Syntax,
    outlines: Iterable[Outline],
    lower_unit: LowerUnit,
    spell_import: Callable[[ir.Import, Syntax], str],
) -> ir.Module:
    seen: Counter[str] = Counter()
    units = []
    lines: dict[str, tuple[int, ...]] = {}
    for outline in _nest(outlines, seen):
        holes = [inner.hole() for inner in outline.inner]
        line = (outline.first or outline.span).start_point[0] + 1
        excerpt = source.excerpt(outline.start, outline.span.end_byte, line, holes)
        if not excerpt.text:
            continue
        lowered = lower_unit(outline, {line - 1: row for row, line in enumerate(excerpt.lines)})
        imports = [statement for statement in lowered.body if type(statement) is ir.Import]
        if not outline.name and imports and len(imports) == len(lowered.body):
            for statement in imports:
                unit = _import(statement, spell_import(statement, outline.node), seen)
                units.append(unit)
                lines[unit.key] = (excerpt.lines[statement.row],)
            continue
        unit = _definition(outline, excerpt) if outline.name else _statement(lowered.body, excerpt, seen)
        unit = replace(unit, **{field: getattr(lowered, field) for field in lowered.__struct_fields__})
        if outline.parent and outline.parent.aliases:
            own = {parameter.name for parameter in unit.parameters}
            outline.aliases |= {name: meant for name, meant in outline.parent.aliases.items() if name not in own}
        units.append(with_aliases(unit, outline.aliases) if outline.aliases else unit)
        lines[unit.key] = excerpt.lines
    errors = tuple(sorted({*error_lines(root), *source.broken_lines}))
    return ir.Module(path, language, tuple(units), lines, source.line_count, source.suppressions(), errors)


def landmarks(grammar: str, root: Syntax, source: SourceText, patterns: str) -> list[Syntax]:
    """Tells `source` of each `@comment` and `@string` that `patterns` capture, and gives each `@definition`."""
    found = QueryCursor(query(grammar, patterns)).captures(root)
    for comment in found.get("comment", ()):
        source.erase_comment(comment.start_byte, comment.end_byte)
    for string in found.get("string", ()):
        source.keep_verbatim(string.start_point[0] + 1, string.end_point[0] + 1)
    return sorted(found.get("definition", ()), key=lambda node: (node.start_byte, -node.end_byte))


def by_node(outlines: Iterable[Outline]) -> dict[int, Outline]:
    return {node.id: outline for outline in outlines for node in (outline.node, outline.span)}


def whole_file_module(
    path: str, language: str, source: SourceText, kind: ir.UnitKind, body_of: Callable[[Excerpt], tuple[ir.Stmt, ...]]
) -> ir.Module:
    """A module of one unit, for templates and for text that has no grammar."""
    excerpt = source.excerpt(0, len(source.data), 1)
    key = ir.TOP_LEVEL
    unit = ir.Unit(key, kind, key, None, (), excerpt.text, digest(key, excerpt.text), body_of(excerpt))
    if not excerpt.text:
        return ir.Module(path, language, (), {}, source.line_count)
    errors = tuple(source.broken_lines)
    return ir.Module(path, language, (unit,), {key: excerpt.lines}, source.line_count, source.suppressions(), errors)


def unique_key(name: str, seen: Counter[str]) -> str:
    seen[name] += 1
    return name if seen[name] == 1 else f"{name}#{seen[name]}"


def _nest(outlines: Iterable[Outline], seen: Counter[str]) -> list[Outline]:
    ordered = sorted(outlines, key=lambda outline: (outline.hole().start, -outline.hole().end, bool(outline.name)))
    around: list[Outline] = []
    types: dict[tuple[str, str], Outline] = {}
    for outline in ordered:
        while around and around[-1].hole().end <= outline.hole().start:
            around.pop()
        if len(around) > MAX_DEPTH:
            raise too_deep()
        if around:
            around[-1].inner.append(outline)
            outline.parent = around[-1] if around[-1].name else None
        if outline.name:
            scope = outline.parent.key if outline.parent else ""
            if not outline.owner:
                types[scope, outline.name] = outline
            elif (scope, outline.owner) in types:
                outline.parent = types[scope, outline.owner]
            else:
                outline.name = f"{outline.owner}.{outline.name}"
                outline.binds = (outline.name,)
            parent = outline.parent
            outline.symbol = f"{parent.symbol}.{outline.name}" if parent else outline.name
            outline.key = unique_key(f"{parent.key}.{outline.name}" if parent else outline.name, seen)
        around.append(outline)
    return ordered


def _definition(outline: Outline, excerpt: Excerpt) -> ir.Unit:
    parent = outline.parent.key if outline.parent else None
    text = excerpt.text
    unit = ir.Unit(outline.key, outline.kind, outline.symbol, parent, outline.binds, text, digest(outline.key, text))
    return replace(unit, is_member=True) if outline.is_member or outline.owner else unit


def _import(statement: ir.Import, spelling: str, seen: Counter[str]) -> ir.Unit:
    """One unit a name, always spelled alike, so that adding a name or wrapping the line changes no other."""
    key, text = unique_key(f"<{spelling}>", seen), (spelling,)
    body = (replace(statement, row=0),)
    return ir.Unit(key, "import", ir.TOP_LEVEL, None, tuple(bound_names(body)), text, digest(key, text), body)


def _statement(body: tuple[ir.Stmt, ...], excerpt: Excerpt, seen: Counter[str]) -> ir.Unit:
    binds = tuple(name for name in dict.fromkeys(bound_names(body)) if not name.startswith("<"))
    assigns = 0 < len(binds) < 5 and type(body[-1]) is ir.Assign
    key = unique_key(f"<set {','.join(binds)}>" if assigns else f"<{digest(excerpt.text)[:10]}>", seen)
    return ir.Unit(key, "statement", ir.TOP_LEVEL, None, binds, excerpt.text, digest(key, excerpt.text))


def bound_names(body: Iterable[ir.Stmt]) -> list[str]:
    names: list[str] = []
    for statement in body:
        match statement:
            case ir.Import(module=module, name=name, alias=alias):
                names += filter(None, [alias or name or module.partition(".")[0]])
            case ir.Assign(targets=targets):
                names += target_names(*targets)
            case ir.If():
                names += bound_names(statement.then + statement.otherwise)
            case ir.Loop():
                names += target_names(statement.target) + bound_names(statement.body + statement.otherwise)
            case ir.With():
                names += target_names(*(target for _, target in statement.items)) + bound_names(statement.body)
            case ir.Try():
                caught = (inner for catch in statement.catches for inner in catch.body)
                names += bound_names((*statement.body, *caught, *statement.otherwise, *statement.final))
    return names


def target_names(*targets: ir.Expr | None) -> list[str]:
    names: list[str] = []
    for target in targets:
        match target:
            case ir.Name():
                names.append(target.id)
            case ir.Spread():
                names += target_names(target.value)
            case ir.Items():
                names += target_names(*target.items)
            case ir.Entries():
                names += target_names(*(value for _, value in target.entries))
    return names
