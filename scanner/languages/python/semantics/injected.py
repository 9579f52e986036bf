"""What a handler is given by the code that runs before it: middleware, decorators and FastAPI's dependencies."""

from collections.abc import Iterable

from scanner.dataflow.declared_types import is_harmless_type
from scanner.dataflow.entries import sent
from scanner.dataflow.project_calls import essence
from scanner.dataflow.substitution import Substitution
from scanner.dataflow.summaries import flow_of
from scanner.dataflow.taint import REQUEST_STATE
from scanner.dataflow.values import UNKNOWN, Value, any_of
from scanner.languages.python.frameworks.dependencies import is_injection, markers_of
from scanner.languages.python.semantics.origins import outside_values, reads_yaml
from scanner.model import ir
from scanner.model.ir import Site, UnitId
from scanner.program.code import code_of
from scanner.program.memo import shared
from scanner.program.resolver import code_run
from scanner.program.routes.index import wiring
from scanner.program.routes.table import route_table
from scanner.program.symbols import Program
from scanner.program.syntax import argument, called_name
from scanner.program.targets import Definition, Instance

_VIEW_HOOKS = ("setup", "dispatch", "initial", "prepare")  # of Django, its REST framework and Tornado
_CHANNELS = {"Query": "query", "Header": "header", "Cookie": "cookie", "Form": "query", "Body": "body"}
_READ_A_HEADER = ("Bearer()", "APIKeyHeader()", "APIKeyCookie()", "APIKeyQuery()", "HTTPBasic()")


def injected_values(program: Program, unit_id: UnitId) -> dict[str, Value]:
    unit = program.unit(unit_id)
    if unit.kind != "function":
        return outside_values(program, unit_id) if reads_yaml(program, unit_id) else {}
    is_served = bool(route_table(program).serving(unit_id))
    is_marked = any(isinstance(p.default, ir.Call) or isinstance(p.annotation, ir.Index) for p in unit.parameters)
    values = _from_markers(program, unit_id, {}) if is_served or is_marked else {}
    values |= outside_values(program, unit_id)
    marks = (mark.callee if isinstance(mark, ir.Call) else mark for mark in unit.decorators if is_served)
    wrappers = list(filter(None, (program.definition(unit_id, mark) for mark in marks)))
    if wrappers and unit.parameters:
        values |= _added_by(program, wrappers, [parameter.name for parameter in unit.parameters])
    if is_served and flow_of(program, unit_id).summary.uses_request_state:
        values[REQUEST_STATE] = any_of([*_left_by_middleware(program), *_left_by(program, wrappers)])
    if is_served and unit.parent is not None and [p.name for p in unit.parameters[:1]] == ["self"]:
        hooks = (program.member(Instance(UnitId(unit_id.path, unit.parent)), name) for name in _VIEW_HOOKS)
        values["self"] = any_of(_left_by(program, (h.unit_id for h in hooks if isinstance(h, Definition)), "self"))
    return {name: value for name, value in values.items() if value.all_taints()}


def _added_by(program: Program, decorators: list[UnitId], parameters: list[str]) -> dict[str, Value]:
    """The request's data that decorators pass as arguments. Those of an inner decorator come first."""
    values: dict[str, Value] = {}
    shift = 0
    for decorator in reversed(decorators):
        for wrapper in _with_inner(program, [decorator]):
            if call := next((each for each in flow_of(program, wrapper).summary.open_calls if not each.path), None):
                positional, named = call.positional, call.named
                given = dict(zip(parameters[shift:], positional, strict=False)) | (named.fields or {})
                known = ((name, _from_outside(program, wrapper, given[name])) for name in parameters if name in given)
                values |= {name: value for name, value in known if value.from_request}
                shift += max(0, len(positional) - sum(p.kind == "plain" for p in program.unit(wrapper).parameters))
                break
    return values


def _from_markers(program: Program, unit_id: UnitId, results: dict[UnitId, Value]) -> dict[str, Value]:
    """`results` are of the dependencies met so far. In one, a parameter with no marker is read from the query."""
    code, values, is_dependency = code_of(program, unit_id), {}, bool(results)
    for parameter in code.unit.parameters:
        markers = list(markers_of(code, parameter))
        injection = next(((owner, marker) for owner, marker in markers if is_injection(marker)), None)
        if injection is not None:
            owner, dependency = injection[0].unit_id, argument(injection[1], 0, "dependency")
            if dependency is None:
                owner, dependency = unit_id, _declared_class(parameter.annotation)
            if (program.library_name(owner, dependency) or "").endswith(_READ_A_HEADER):
                values[parameter.name] = sent(unit_id, parameter, "header")
            elif function := program.definition(owner, dependency):
                if function not in results:
                    results[function] = UNKNOWN  # which ends a cycle
                    results[function] = _result_of(program, function, results)
                values[parameter.name] = results[function]
            continue
        channels = [_CHANNELS[name] for _, marker in markers if (name := called_name(marker)) in _CHANNELS]
        is_read = is_dependency or (bool(channels) and not route_table(program).serving(unit_id))
        if is_read and parameter.name != "self" and not is_harmless_type(program, unit_id, parameter.annotation):
            values[parameter.name] = sent(unit_id, parameter, next(iter(channels), "query"))
    return values


def _declared_class(annotation: ir.Expr | None) -> ir.Expr | None:
    match annotation:
        case ir.Index(key=ir.Items(items=(declared, *_))):  # `Annotated[Paging, Depends()]`
            return declared
    return annotation


def _result_of(program: Program, dependency: UnitId, results: dict[UnitId, Value]) -> Value:
    function = code_run(program.resolver, Definition(dependency), set()) or dependency
    summary = flow_of(program, function).summary
    returned = summary.changes.get(summary.receiver, UNKNOWN) if summary.sort == "constructor" else summary.returned
    if not returned.all_taints():
        return UNKNOWN
    note = f"returned by `{program.unit(function).symbol}`"
    given = _from_markers(program, function, results)
    rules = program.rules_for(function.path)
    return essence(Substitution(rules, given.get, Site(*function, 0), note).value(returned), frozenset())


@shared
def _left_by_middleware(program: Program) -> list[Value]:
    registered = wiring(program).middleware.values()
    layers = (layer for group in registered for _, middleware in group for layer in middleware.layers)
    return _left_by(program, sorted({layer.definition for layer in layers if layer.definition}))


def _left_by(program: Program, definitions: Iterable[UnitId], holder: str = REQUEST_STATE) -> list[Value]:
    """What these functions and classes, and those inside them, put in the request's state or in a view."""
    changes = ((each, flow_of(program, each).summary.changes.get(holder)) for each in _with_inner(program, definitions))
    return [_from_outside(program, unit_id, changed) for unit_id, changed in changes if changed]


def _with_inner(program: Program, definitions: Iterable[UnitId]) -> list[UnitId]:
    units = list(definitions)
    for unit_id in units:  # grows as it goes
        is_class = program.unit(unit_id).kind == "class"
        units += (inner for inner in program.children(unit_id) if is_class or inner in program.references(unit_id))
    return units


def _from_outside(program: Program, unit_id: UnitId, value: Value) -> Value:
    """`value` without what the unit's own parameters put into it."""
    substitution = Substitution(program.rules_for(unit_id.path), lambda _: None, Site(*unit_id, 0))
    return essence(substitution.value(value), frozenset())
