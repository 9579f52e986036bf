"""What NestJS's validation pipes make sure of: the class-validator decorators, or the Zod schema, of a class."""

import re

from scanner.languages.javascript.frameworks.schemas import ITEMS, Shape, is_schema, matching, shape_of
from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.annotated import mark_name
from scanner.program.syntax import called_name

VALIDATING_PIPE = re.compile(r"\w*Valid\w*Pipe|Zod\w*Pipe")

_DEEPEST = 4
_HARMLESS = re.compile(
    r"Is(?:Int|Number|NumberString|Decimal|Positive|Negative|Boolean|BooleanString|Date|DateString|ISO8601|Enum|In|UUID"
    r"|MongoId|Alpha|Alphanumeric|Hexadecimal|IP|FQDN|Port|Latitude|Longitude|TimeZone)|Min|Max|Equals"
)
_TEXT = re.compile(r"Is(?:String|Email|Url|JWT|JSON|Base64|StrongPassword|PhoneNumber)|(?:Min|Max)?Length|Contains")


def declared_shape(code: Code, parameter: ir.Parameter, *, piped_everywhere: bool) -> Shape:
    """What a parameter of the handler `code` can hold, once the pipes on the way have passed it."""
    marks = (*parameter.decorators, *code.unit.decorators, *(code.parent.unit.decorators if code.parent else ()))
    given = (argument for mark in marks if isinstance(mark, ir.Call) for argument in mark.args)
    pipes = [pipe for pipe in given if VALIDATING_PIPE.fullmatch(mark_name(pipe))]
    for pipe in pipes:
        if isinstance(pipe, ir.Call) and pipe.args and is_schema(code, pipe.args[0]):
            return shape_of(code, pipe.args[0])
    return _of_class(code, parameter.annotation, _DEEPEST) if pipes or piped_everywhere else None


def _of_class(code: Code, named: ir.Expr | None, depth: int) -> dict[str, Shape]:
    if isinstance(named, ir.Call):  # `PartialType(Search)`, `createZodDto(schema)`
        if called_name(named) == "createZodDto" and named.args:
            shape = shape_of(code, named.args[0])
            return shape if isinstance(shape, dict) else {}
        return {name: field for given in named.args for name, field in _of_class(code, given, depth).items()}
    definition = code.definition(named) if depth else None
    if definition is None:
        return {}
    owner = code.other(definition)
    fields = {name: field for base in owner.unit.bases for name, field in _of_class(owner, base, depth - 1).items()}
    marks: list[ir.Call] = []
    for statement in owner.unit.body if owner.unit.kind == "class" else ():
        if isinstance(statement, ir.Evaluate) and isinstance(statement.value, ir.Call):
            marks.append(statement.value)
        elif isinstance(statement, ir.Assign):
            if marks:
                fields[mark_name(statement.targets[0])] = _of_field(owner, marks, statement.annotation, depth)
            marks = []
    return fields


def _of_field(code: Code, marks: list[ir.Call], annotation: ir.Expr | None, depth: int) -> Shape:
    named = {called_name(mark): mark for mark in marks}
    if "ValidateIf" in named:
        return None
    if any(map(_HARMLESS.fullmatch, named)):
        return "harmless"
    if "Matches" in named:
        return matching(code, next(iter(named["Matches"].args), None))
    if "ValidateNested" in named:
        if isinstance(annotation, ir.Unknown) and annotation.operands:  # `Line[]`
            return {ITEMS: _of_class(code, annotation.operands[0], depth - 1)}
        return _of_class(code, annotation, depth - 1)
    return "text" if any(map(_TEXT.fullmatch, named)) else None
