"""What Python's frameworks pass to the functions that they call: handlers, resolvers and message handlers."""

import re

from msgspec.structs import replace

from scanner.dataflow.declared_types import is_harmless_type
from scanner.dataflow.entries import sent
from scanner.dataflow.entry_rules import entry_rule, given_by
from scanner.dataflow.frame import Frame
from scanner.dataflow.taint import INDIRECT, KEYS, OPAQUE, SEGMENT
from scanner.dataflow.values import UNKNOWN, Value, record
from scanner.languages.python.semantics.declared_fields import harmless_fields, harmless_in, unchecked_fields
from scanner.languages.python.semantics.tools import is_a_tool
from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.code import code_of
from scanner.program.memo import shared
from scanner.program.outline import outline_of
from scanner.program.routes.table import route_table
from scanner.program.symbols import Program
from scanner.program.syntax import argument, called_name, last_name, original_spelling
from scanner.program.targets import Instance
from scanner.program.usages import calling
from scanner.rules.schema import Entry

_CONTEXT = frozenset(
    {"self", "cls", "root", "parent", "obj", "info", "_", "sid", "context", "ctx", "req", "resp", "request"}
)
_RESOLVER = re.compile(r"resolve|mutate|.*_resolver$")
_RESOLVER_MARK = re.compile(r"strawberry\.(?:field|mutation)|(?:query|mutation)\.field")
_REQUEST_MEMBER = re.compile(r"(?<![\w.])(\w+)\.(?:GET|POST|FILES|COOKIES|META|query_params|match_info)(?:\[|\.get)")
_FIELD_OF_A_PART = re.compile(r"""(?<![\w.])(\w+)\.(args|form|query|headers|cookies|json)(?:\[|\.get\w*\()["']""")
_PART = re.compile(r"(?<![\w.])(\w+)\.(args|form|query|headers|cookies|json|path|method|body|files)\b")
_SERIALIZER_HOOK = re.compile(r"create|update|validate(?:_\w+)?")
_PARSING_MARK = re.compile(r"(?:^|\.)use_(?:kw)?args\(\)|\.(?:arguments|input)\(\)")  # webargs, smorest and APIFlask
_SOCKET_MARK = re.compile(r"(?:socket_?io|sio)\.(?:on|event)\b")
_PATH_WITH_PARTS = re.compile(r"\^?/.*(?:[<{(]|/:\w)")
_SOCKET_METHODS = {"receive": "text_data", "receive_json": "content"}
# How a route names one segment. aiohttp and Tornado decode `%2F` after matching, so theirs can hold a slash.
_ONE_SEGMENT = {"fastapi": ("{{{}}}",), "flask": ("<{}>", "<string:{}>"), "django": ("<{}>", "<str:{}>")}
_A_TOOL = Entry(names=("tool",), label="a model's call of a tool")


def conventional_name(frame: Frame, parameter: ir.Parameter) -> str:
    """A request is known by its route, by its place in middleware, or by the members that are read from it."""
    unit, name = frame.unit, parameter.name
    if is_a_wsgi_application(unit) and parameter is unit.parameters[-2]:
        return "environ"
    if name == "request" and _is_a_remote_procedure(frame.program, frame.unit_id):
        return ""
    if name == "request" or not any(parameter is each for each in unit.parameters[:2]) or name in ("self", "cls"):
        return name
    marks = (original_spelling(mark).removesuffix("()") for mark in unit.decorators)
    is_request = (
        (parameter is unit.parameters[0] and any(mark.endswith(".middleware") for mark in marks))
        or any(match[1] == name for row in unit.text if name in row for match in _REQUEST_MEMBER.finditer(row))
        or _is_read_as_a_request(unit, name)
        or (name, "request")
        in ((each.name, each.kind) for each in route_table(frame.program).request_parameters(frame.unit_id))
    )
    return "request" if is_request else name


def _is_read_as_a_request(unit: ir.Unit, name: str) -> bool:
    """A response has headers too, and a command line has `args`, but neither has the other's parts."""
    text = "\n".join(row for row in unit.text if f"{name}." in row)
    keyed = {part for owner, part in _FIELD_OF_A_PART.findall(text) if owner == name}
    parts = {part for owner, part in _PART.findall(text) if owner == name} if keyed else set()
    return "form" in keyed or (len(parts) > 1 and not parts.isdisjoint(("args", "form", "query", "path")))


def is_a_wsgi_application(unit: ir.Unit) -> bool:
    return len(unit.parameters) > 1 and unit.parameters[-1].name == "start_response"


def _is_a_remote_procedure(program: Program, unit_id: UnitId) -> bool:
    """Of gRPC, whose generated base class is named for its service."""
    unit = program.unit(unit_id)
    owner = program.scope(unit_id.path).parent(unit)
    if len(unit.parameters) != 3 or not owner or not unit.symbol.rpartition(".")[2][:1].isupper():
        return False
    return any(last_name(base).endswith("Servicer") for base in owner.bases)


def _is_exposed(program: Program, unit_id: UnitId) -> bool:
    """Whether it is a method that CherryPy serves, or a public one of an object that an XML-RPC server does."""
    unit = program.unit(unit_id)
    owner, name = UnitId(unit_id.path, unit.parent or ""), unit.symbol.rpartition(".")[2]
    if not program.has(owner) or name.startswith("_"):  # a chunk may hold a method without its class
        return False
    return any(f"{name}.exposed = True" in row for row in program.unit(owner).text) or owner in _served_objects(program)


@shared
def _served_objects(program: Program) -> list[UnitId]:
    found = []
    for user in program.resolver.units_with(calling("register_instance")) or ():
        calls = (call for call in outline_of(program.unit(user)).calls if called_name(call) == "register_instance")
        served = (program.follow(user, argument(call, 0, "instance")) for call in calls)
        found += [each.unit_id for each in served if isinstance(each, Instance)]
    return found


def _is_a_widgets(program: Program, unit_id: UnitId) -> bool:
    """Whether it is a method that Django calls to show a form's field, with what was last typed into it."""
    unit = program.unit(unit_id)
    if not unit.symbol.endswith((".render", ".get_context")) or len(unit.parameters) < 4:
        return False
    owner = code_of(program, unit_id).parent
    return owner is not None and any(".forms." in base or ".widgets." in base for base in owner.library_bases)


def entry_values(program: Program, unit_id: UnitId, routed: dict[str, Value]) -> dict[str, Value]:
    unit = program.unit(unit_id)
    if _is_a_widgets(program, unit_id):
        typed_in = sent(unit_id, unit.parameters[2], "form").mapped(lambda taint: taint.knowing(frozenset({INDIRECT})))
        return {each.name: record({}) for each in unit.parameters[1:]} | {unit.parameters[2].name: typed_in}
    if _is_a_remote_procedure(program, unit_id):
        return {unit.parameters[1].name: sent(unit_id, unit.parameters[1], "body")}
    table, unrouted = route_table(program), _channel_without_route(program, unit_id)
    if unrouted == "form":
        return _cleaned(program, unit_id)
    rule = None if routed else entry_rule(program, unit_id) or (_A_TOOL if is_a_tool(program, unit_id) else None)
    typed = {filled.name for filled in table.request_parameters(unit_id) if filled.kind != "data"}
    values = {name: value for name, value in routed.items() if name in typed}
    if unrouted == "graphql":
        request = Value(library=program.rules_for(unit_id.path).parameters["request"])
        values["info"] = record({"context": request}, library="graphql.GraphQLResolveInfo()")
    converts = bool(unrouted or rule) or any(route.framework == "fastapi" for route in table.serving(unit_id))
    context = _CONTEXT | _session_id(program, unit_id) if rule else _CONTEXT
    for parameter in unit.parameters:
        name = parameter.name
        is_sent = name not in typed and (name in routed or ((unrouted or rule) and name not in context))
        if is_sent and not (converts and _is_constrained(program, unit_id, parameter)):
            value = (
                given_by(rule, unit_id, parameter) if rule else routed.get(name) or sent(unit_id, parameter, unrouted)
            )
            if converts and (harmless := harmless_fields(program, unit_id, parameter.annotation)):
                parsed = Value(tuple(replace(taint, facts=frozenset({OPAQUE})) for taint in value.taints))
                names = unchecked_fields(program, unit_id, parameter.annotation)
                unchecked = {name: Value(tuple(taint.member(name) for taint in parsed.taints)) for name in names}
                value = record(unchecked | dict.fromkeys(harmless, UNKNOWN), value.taints)
            is_segment = _is_one_segment(program, unit_id, name)
            values[name] = value.mapped(lambda t: t.knowing(frozenset({SEGMENT}))) if is_segment else value
    return values


def _session_id(program: Program, unit_id: UnitId) -> set[str]:
    """python-socketio passes a namespace's methods its own id for the client first, whatever they call it."""
    owner = code_of(program, unit_id).parent
    is_namespace = owner is not None and any(base.startswith("socketio.") for base in owner.library_bases)
    return {parameter.name for parameter in program.unit(unit_id).parameters[1:2] if is_namespace}


def _is_constrained(program: Program, unit_id: UnitId, parameter: ir.Parameter) -> bool:
    marks = (node for node in ir.walk(parameter.default, parameter.annotation) if isinstance(node, ir.Keyword))
    return is_harmless_type(program, unit_id, parameter.annotation) or any(
        m.name in ("pattern", "regex") for m in marks
    )


def _is_one_segment(program: Program, unit_id: UnitId, name: str) -> bool:
    routes = route_table(program).serving(unit_id)
    return bool(routes) and all(
        any(form.format(name) in route.path for form in _ONE_SEGMENT.get(route.framework, ())) for route in routes
    )


def _cleaned(program: Program, unit_id: UnitId) -> dict[str, Value]:
    """What a serializer's hook gets: one field, or all of them, in the types that its class declares."""
    unit = program.unit(unit_id)
    harmless = harmless_in(program, UnitId(unit_id.path, unit.parent or unit.key))
    field, parameter = unit.symbol.rpartition(".validate_")[2], unit.parameters[-1]
    value = sent(unit_id, parameter, "form").mapped(lambda taint: taint.knowing(frozenset({"log", "session"})))
    if ".validate_" not in unit.symbol:
        return {parameter.name: record(dict.fromkeys((KEYS, *harmless), UNKNOWN), value.taints)}
    return {parameter.name: record({}) if field in harmless else value}


def _channel_without_route(program: Program, unit_id: UnitId) -> str:
    unit = program.unit(unit_id)
    name = unit.symbol.rpartition(".")[2]
    parameters = [parameter.name for parameter in unit.parameters]
    marks = [original_spelling(decorator) for decorator in unit.decorators]
    is_field = any(mark.endswith(".field()") for mark in marks)
    if ("info" in parameters[:3] and (is_field or _RESOLVER.match(name))) or any(map(_RESOLVER_MARK.match, marks)):
        return "graphql"
    if is_field and parameters[0] == "_":
        return "graphql"
    if _SERIALIZER_HOOK.fullmatch(name) and len(parameters) > 1 and _is_in_a_serializer(program, unit_id):
        return "form"
    if any(map(_PARSING_MARK.search, marks)) or (parameters == ["event", "context"] and "handler" in name):
        return "body"
    if _is_exposed(program, unit_id):
        return "query"
    if name.startswith("on_") and parameters[:3] == ["self", "req", "resp"]:  # Falcon
        return "path"
    if any(map(_takes_a_path, unit.decorators)) and not route_table(program).serving(unit_id):
        return "path"
    on_socket = parameters[:2] == ["self", _SOCKET_METHODS.get(name)] or any(map(_SOCKET_MARK.match, marks))
    on_socket = on_socket or (name == "on_message" and len(parameters) == 2 and parameters[0] == "self")
    return "message" if on_socket else ""


def _takes_a_path(mark: ir.Expr) -> bool:
    """As the route of a project's own small framework does: `@route("/files/<name>")`."""
    first = mark.args[0] if isinstance(mark, ir.Call) and mark.args else None
    return isinstance(first, ir.Const) and bool(_PATH_WITH_PARTS.match(str(first.value)))


def _is_in_a_serializer(program: Program, unit_id: UnitId) -> bool:
    owner = code_of(program, unit_id).parent
    return owner is not None and any(name.endswith("Serializer") for name in owner.library_bases or [owner.name])
