"""Validation layers: a form, serializer or model that declares a field to be a number or one of some choices."""

import re

from scanner.dataflow.declared_types import declared_field, is_harmless_type
from scanner.dataflow.frame import Frame
from scanner.dataflow.regex_calls import proved_by_pattern
from scanner.dataflow.taint import KEYS, NO_QUOTE, TEXT
from scanner.dataflow.values import UNKNOWN, Value, record
from scanner.languages.python.linking import LINKING
from scanner.model import ir
from scanner.model.findings import Step
from scanner.model.ir import UnitId
from scanner.program.outline import outline_of
from scanner.program.symbols import Program
from scanner.program.syntax import called_name, original_spelling, text_of
from scanner.program.targets import Definition, Instance, Variable
from scanner.rules.index import RuleIndex

_VALIDATED = frozenset({"cleaned_data", "validated_data", "data"})
# Whether each matches from the start of the text. Pydantic 1 does, whose keyword is `regex`.
_TAKE_A_PATTERN = {"RegexField": False, "RegexValidator": False, "Regexp": True}
_AS_GOOD_AS_A_CHOICE = frozenset({NO_QUOTE, "command", "html", "path"})
_HARMLESS_FIELDS = frozenset(
    {"Int", "Integer", "Float", "Decimal", "Bool", "Boolean", "UUID", "Date", "DateTime", "Enum"}
)
_HOOKS = {"form_valid": "form", "perform_create": "serializer", "perform_update": "serializer"}
_ANY_STRUCTURE = frozenset({"Any", "dict", "Dict", "object"})
_STRICT_VALIDATORS = ("OneOf", "AnyOf", "IPAddress")
_ALLOWS_SOME = re.compile(r"if \w+ not in |if not (?:[\w.]*(?:match|is_valid\w*|validate_\w+)|\w+\.is(?:al|dig)\w+)\(")


def as_declared(frame: Frame, owner: ir.Expr, name: str, value: Value) -> Value:
    if isinstance(owner, ir.Name):
        origins = outline_of(frame.unit).origins.get(owner.id, ())
        written = origins[0].value if len(origins) == 1 else None
        owner = written if isinstance(written, ir.Attribute) and written.name in _VALIDATED else owner
    is_validated = isinstance(owner, ir.Attribute) and owner.name in _VALIDATED
    if isinstance(owner, ir.Attribute) and is_validated:
        owner = owner.value
    if not isinstance(owner, ir.Name):
        return value
    if owner.id in frame.language.receivers and not is_validated:
        return value
    program = frame.program
    instance = program.follow(frame.unit_id, owner) or (_made_by_its_view(frame, owner) if is_validated else None)
    field = declared_field(program, instance, name)
    if field is None:
        return value
    declaration, annotation = outline_of(program.unit(field.unit_id)).origins[name][0]
    if annotation is not None and is_harmless_type(program, field.unit_id, annotation):
        return UNKNOWN
    if _has_a_strict_validator(program, field):
        return UNKNOWN
    facts = frozenset({TEXT} if original_spelling(annotation) == "str" else ())
    if isinstance(declaration, ir.Call):
        matched = _proved_by_patterns(frame.rules, declaration)
        if _is_no_free_text(frame.rules, declaration) or matched >= _AS_GOOD_AS_A_CHOICE | {"ssrf"}:
            return UNKNOWN
        facts |= matched
        sanitiser = frame.rules.sanitisers.get(f"*.{original_spelling(declaration.callee).rpartition('.')[2]}")
        if sanitiser is not None:
            facts |= frozenset(sanitiser.clears) or frame.rules.all_kinds
    step = Step(frame.site(owner), f"validated as the field `{name}`", "sanitiser") if facts - {TEXT} else None
    return value.mapped(lambda taint: taint.knowing(facts, step))


def _made_by_its_view(frame: Frame, owner: ir.Name) -> Instance | None:
    """The `form` or `serializer` that a class-based view makes from the class that it names."""
    is_given = any(parameter.name == owner.id for parameter in frame.unit.parameters)
    kind = _HOOKS.get(frame.unit.symbol.rpartition(".")[2], owner.id) if is_given else owner.id
    named = ir.Attribute(owner.row, ir.Name(owner.row, "self"), f"{kind}_class")
    made = frame.program.definition(frame.unit_id, named) if kind in ("form", "serializer") else None
    return made and Instance(made)


def loaded(frame: Frame, node: ir.Call, data: Value) -> Value | None:
    """What `Schema().load(data)` of marshmallow, or `Model.model_validate(data)` of Pydantic, gives."""
    schema = frame.program.follow(frame.unit_id, node.callee.value) if isinstance(node.callee, ir.Attribute) else None
    if not isinstance(schema, Instance | Definition):
        return None
    declared = dict.fromkeys((KEYS, *harmless_in(frame.program, schema.unit_id)), UNKNOWN)
    return record(declared, tuple(taint.knowing(frozenset({TEXT})) for taint in data.taints))


def as_parsed(frame: Frame, node: ir.Call, parsed: Value) -> Value:
    """What `parser.parse_args()` gives, within what this function's calls of `parser.add_argument` allow."""
    adding = original_spelling(node.callee).removesuffix("parse_args") + "add_argument"
    added = (call for call in outline_of(frame.unit).calls if call.args and original_spelling(call.callee) == adding)
    names = (call.args[0] for call in added if is_a_harmless_field(frame.rules, call))
    harmless = {str(name.value): UNKNOWN for name in names if isinstance(name, ir.Const)}
    return record(harmless, parsed.taints, parsed.library) if harmless else parsed


def harmless_fields(program: Program, at: UnitId, annotation: ir.Expr | None) -> list[str]:
    """The fields of a body's model that stay harmless wherever the whole body is handed on to."""
    model = program.resolver.annotated(at, annotation, set())
    if not isinstance(model, Instance):
        return []
    return [KEYS, *harmless_in(program, model.unit_id)]


def unchecked_fields(program: Program, at: UnitId, annotation: ir.Expr | None) -> list[str]:
    """The fields of a body's model that take any structure."""
    model = program.resolver.annotated(at, annotation, set())
    declared = outline_of(program.unit(model.unit_id)).origins if isinstance(model, Instance) else {}
    return [
        name
        for name, origins in declared.items()
        if any(
            isinstance(node, ir.Name) and (node.original or node.id) in _ANY_STRUCTURE
            for node in ir.walk(origins[0].annotation)
        )
    ]


def harmless_in(program: Program, class_id: UnitId) -> list[str]:
    """The fields that a class and its bases declare as numbers, choices or the like."""
    classes = [each.unit_id for each in program.ancestors(class_id) if isinstance(each, Definition)]
    declared = {
        name: (at, origins[0]) for at in classes[::-1] for name, origins in outline_of(program.unit(at)).origins.items()
    }
    return [
        name
        for name, (at, (value, annotation)) in declared.items()
        if is_harmless_type(program, at, annotation)
        or (isinstance(value, ir.Call) and is_a_harmless_field(program.rules_for(at.path), value))
        or _has_a_strict_validator(program, Variable(at, name))
    ]


def is_a_harmless_field(rules: RuleIndex, declaration: ir.Call) -> bool:
    """For where a field is either input or not: a pattern counts if it admits only words, or fixes an address."""
    matched = _proved_by_patterns(rules, declaration)
    return matched >= _AS_GOOD_AS_A_CHOICE or "ssrf" in matched or _is_no_free_text(rules, declaration)


def _proved_by_patterns(rules: RuleIndex, declaration: ir.Call) -> frozenset[str]:
    facts: frozenset[str] = frozenset()
    for call in (node for node in ir.walk(declaration) if isinstance(node, ir.Call)):
        from_start = _TAKE_A_PATTERN.get(called_name(call))
        written = [(each.value, each.name == "regex") for each in call.keywords if each.name in ("pattern", "regex")]
        if from_start is not None:
            written = [(pattern, from_start) for pattern in (*call.args[:1], *(value for value, _ in written))]
        for pattern, is_anchored in written:
            facts |= proved_by_pattern(rules, text_of(pattern), from_start=is_anchored, to_end=False)
    return facts


def _is_no_free_text(rules: RuleIndex, declaration: ir.Call) -> bool:
    name = original_spelling(declaration.callee).rpartition(".")[2]
    sanitiser = rules.sanitisers.get(f"*.{name}")
    if name in _HARMLESS_FIELDS or (sanitiser is not None and not sanitiser.clears):
        return True
    return any(
        keyword.name == "choices"
        or (keyword.name == "type" and original_spelling(keyword.value) in ("int", "float", "bool"))
        or (keyword.name in ("validate", "validators") and any(map(_allows_some, ir.walk(keyword.value))))
        for keyword in declaration.keywords
    )


def _allows_some(node: ir.Node) -> bool:
    return isinstance(node, ir.Call) and original_spelling(node.callee).endswith(_STRICT_VALIDATORS)


def _has_a_strict_validator(program: Program, field: Variable) -> bool:
    """Whether a validator refuses all but known values or a pattern. One that tests a length lets anything through."""
    methods = program.scope(field.unit_id.path).children(field.unit_id.key)
    texts = ("\n".join(method.text) for method in methods if field.name in LINKING.fields_validated(method))
    return any("raise " in text and _ALLOWS_SOME.search(text) for text in texts)
