"""What Node's frameworks pass to the functions that they call, and what they have made sure of by then."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import takewhile

from msgspec.structs import replace

from scanner.dataflow.entries import sent
from scanner.dataflow.members import library_value
from scanner.dataflow.narrowing import narrowed
from scanner.dataflow.taint import OPAQUE, TEXT, Constraint, Taint, common
from scanner.dataflow.values import UNKNOWN, Value, either, record
from scanner.languages.javascript.frameworks.dtos import declared_shape
from scanner.languages.javascript.frameworks.nest import CONVERTING_PIPE, GLOBAL_PIPES
from scanner.languages.javascript.frameworks.node import APP
from scanner.languages.javascript.frameworks.schemas import Leaves, Shape, leaves_of
from scanner.languages.javascript.semantics.middleware import effects_of
from scanner.languages.javascript.semantics.registrations import registered_input
from scanner.model import ir
from scanner.model.findings import Step
from scanner.model.ir import Site, Unit, UnitId
from scanner.program.code import code_of
from scanner.program.import_aliases import parameter_names
from scanner.program.outline import spelling
from scanner.program.routes.annotated import mark_name
from scanner.program.routes.index import endpoints_by_view, wiring
from scanner.program.routes.registration import Layer
from scanner.program.routes.table import route_table
from scanner.program.symbols import Program
from scanner.program.syntax import original_spelling

_ROOTS = {
    "path": "express.Request.params", "query": "express.Request.query", "body": "express.Request.body",
    "cookie": "express.Request.cookies", "header": "express.Request.headers", "": "express-validator.matchedData",
}  # fmt: skip
_LEFT = {"text": frozenset({TEXT}), "escaped": frozenset({TEXT, "html"})}
_SAID = {"harmless": "numbers, fixed choices or plain tokens", "escaped": "escaped text", "text": "text"}
_MOST_NAMED = 12
_NEST_MARKS = {
    "Body": "the request's body", "Query": "the query string", "Param": "the address", "Args": "a GraphQL argument",
    "Arg": "a GraphQL argument", "MessageBody": "a WebSocket message",
}  # fmt: skip
_PRIMITIVES = frozenset({"string", "number", "boolean"})
_MAY_BE_A_PAGE = re.compile(r"(?i)html|svg|render|view|template|\.raw\b|\.type\([^'\"`]")
_OPERATION = re.compile(r"(?:^|\.)(?:Query|Mutation|Subscription)\.[\w$]+$")
_ROOT_VALUE = re.compile(r"(?:root|rootValue|rootResolvers?)\.[\w$]+")
_PARENT = re.compile(r"_*(?:parent|root|obj|source|)")
_GATEWAY_TYPE = re.compile(r"APIGateway|ALBEvent|LambdaFunctionURL")
_GATEWAY_FIELD = re.compile(r"[qQ]ueryStringParameters|pathParameters|statusCode")
# By file and name: SvelteKit's endpoints, loaders and actions; Remix's; Astro's.
_TAKES_AN_EVENT = re.compile(
    r"(?:/\+server|/src/pages/.*)\.[jt]s (?:GET|POST|PUT|PATCH|DELETE|ALL|fallback)$"
    r"|/\+(?:page|layout)\.server\.[jt]s (?:load|actions\.\w+)$|/routes/.* (?:loader|action)$"
)
# `({ req, res })`. A client's hooks take a request and a response too, but do not answer.
_TAKES_BOTH = re.compile(
    r"(?s)\A[^{]*\{(?=[^}]*\breq(?:uest)?\b)[^}]*\b(res(?:ponse)?)\b.*\b\1\.(?:end|send|writeHead|redirect|download)\("
)
_STRIP_OPERATORS = frozenset({"express-mongo-sanitize", "koa-mongo-sanitize", "@exortek.express-mongo-sanitize"})
_UPLOAD = "express.Request.file"


def entry_values(program: Program, unit_id: UnitId, routed: dict[str, Value]) -> dict[str, Value]:
    """Adds the parameters of which more is known than the route table says, or that no route fills."""
    unit, rules = program.unit(unit_id), program.rules_for(unit_id.path)
    if [each.name.lstrip("_") for each in unit.parameters] == [
        "event",
        "context",
    ] and "handler" in unit.symbol.rpartition(".")[2]:
        routed = {"event": sent(unit_id, unit.parameters[0], "body")} | routed  # AWS Lambda
    values = {
        parameter.name: library_value(rules, name, Site(*unit_id, parameter.row))
        for parameter, name in _by_form(unit, unit_id.path)
    }
    if (registered := registered_input(program, unit_id)) and registered[0] < len(unit.parameters):
        parameter = unit.parameters[registered[0]]
        values[parameter.name] = _within_schema(program, Site(*unit_id, parameter.row), *registered[1:])
    if parameter_names(unit)[0] == "c" and unit.parameters[0].name in routed:
        values[unit.parameters[0].name] = Value(library="hono.Context")
    for definition in (layer.definition for layers in _layers(program, unit_id, app_wide=True) for layer in layers):
        for name, left in effects_of(program, definition).left.items() if definition else ():
            if any(name.rpartition(".")[2] in row for row in unit.text):
                values[name] = either(values.get(name, left), left)
    checks = tuple(_by_pipes(program, unit_id))
    for index, parameter in enumerate(unit.parameters):
        marks = [mark_name(mark) for mark in parameter.decorators]
        if not marks and index == 1 and "SubscribeMessage" in map(mark_name, unit.decorators):
            marks = ["MessageBody"]
        if any(mark.startswith("UploadedFile") for mark in marks):
            values[parameter.name] = Value(library=_UPLOAD)
        elif (mark := next(filter(_NEST_MARKS.get, marks), "")) and (given := _sent_to_nest(unit_id, parameter, mark)):
            values[parameter.name] = narrowed(rules, given, checks)
    return routed | values


def route_checks(program: Program, unit_id: UnitId) -> tuple[Constraint, ...]:
    routes = route_table(program).serving(unit_id)
    checks = list(_by_pipes(program, unit_id))
    if routes and routes[0].validated:
        shared = set.intersection(*({(f.channel, f.name, f.leaves) for f in route.validated} for route in routes))
        fields = [(_ROOTS[channel], name, leaves) for channel, name, leaves in sorted(shared)]
        checks += _checks(program, unit_id, routes[0].validated[0].site, "the route", fields)
    if routes:
        checks += _by_middleware(program, unit_id)
    if routes and all(route.framework == "fastify" for route in routes) and not _may_send_a_page(program, unit_id):
        step = Step(Site(*unit_id, 0), "Fastify sets the type of a reply to plain text or JSON", "guard")
        checks += (Constraint(root, (), frozenset({"html"}), step) for root in _ROOTS.values())
    return tuple(checks)


def _within_schema(program: Program, site: Site, name: str, shape: Shape) -> Value:
    rules = program.rules_for(site.path)
    source = name if name in rules.sources else f"{name}.input"
    fields = [(source, field, leaves) for field, leaves in leaves_of(shape) if leaves == "harmless"]
    checks = tuple(_checks(program, site.unit_id, site, "its schema", fields))
    value = UNKNOWN if shape == "harmless" else narrowed(rules, library_value(rules, source, site), checks)
    return value if source == name else record({"input": value})


def _layers(program: Program, unit_id: UnitId, *, app_wide: bool) -> list[tuple[Layer, ...]]:
    """For each registration of the unit, what is written beside it, and what the app applies to every path."""
    endpoints = [endpoint for endpoint in endpoints_by_view.get(program, unit_id) or () if APP in endpoint.groups]
    used = wiring(program).nearest_middleware(APP, unit_id.path) if endpoints and app_wide else []
    shared = tuple(layer for middleware in used if not middleware.prefix for layer in middleware.layers)
    return [shared + endpoint.layers for endpoint in endpoints]


def _by_middleware(program: Program, unit_id: UnitId) -> Iterator[Constraint]:
    ways = [
        tuple(
            replace(check, step=replace(check.step, note=f"`{layer.name}` checks `{_spelt(check)}`"))
            for layer in layers
            for check in (effects_of(program, layer.definition).checks if layer.definition else ())
        )
        for layers in _layers(program, unit_id, app_wide=False)
    ]
    yield from reduce(common, ways) if ways else ()
    everywhere = _layers(program, unit_id, app_wide=True)
    if everywhere and all(any(layer.library in _STRIP_OPERATORS for layer in layers) for layers in everywhere):
        step = Step(Site(*unit_id, 0), "middleware takes MongoDB's operators out of the request", "guard")
        yield from (Constraint(root, (), frozenset({TEXT}), step) for root in _ROOTS.values())


def _spelt(check: Constraint) -> str:
    return ".".join((check.root.rpartition(".")[2], *takewhile(str.isidentifier, check.path)))


def _may_send_a_page(program: Program, unit_id: UnitId) -> bool:
    """Or to put text into one by another way, such as mail, in a function that it calls."""
    reached = [unit_id]
    for caller in reached:
        reached += [callee for callee in program.callees(caller) if callee not in reached][: 40 - len(reached)]
    return any(_MAY_BE_A_PAGE.search(row) for each in reached for row in program.unit(each).text)


def _by_pipes(program: Program, unit_id: UnitId) -> Iterator[Constraint]:
    for parameter in program.unit(unit_id).parameters:
        if any(mark_name(mark) in _NEST_MARKS for mark in parameter.decorators):
            piped = bool(wiring(program).nearest_middleware(GLOBAL_PIPES, unit_id.path))
            shape = declared_shape(code_of(program, unit_id), parameter, piped_everywhere=piped)
            fields = [(f"parameter {parameter.name}", name, leaves) for name, leaves in leaves_of(shape)]
            yield from _checks(program, unit_id, Site(*unit_id, parameter.row), "a validation pipe", fields)


def _checks(
    program: Program, unit_id: UnitId, site: Site, checker: str, fields: Iterable[tuple[str, str, Leaves]]
) -> Iterator[Constraint]:
    """Fields that are alike share a step, which is one line of the header."""
    alike = defaultdict(list)
    for root, name, leaves in fields:
        alike[leaves].append((root, name))
    for leaves, listed in alike.items():
        names = list(dict.fromkeys(f"`{name}`" for _, name in listed))
        shown = ", ".join(names[:_MOST_NAMED]) + " and more" * (len(names) > _MOST_NAMED)
        step = Step(site, f"{checker} limits {shown} to {_SAID[leaves]}", "guard")
        facts = _LEFT.get(leaves) or program.rules_for(unit_id.path).all_kinds
        yield from (Constraint(root, tuple(name.split(".")), facts, step) for root, name in listed)


def _sent_to_nest(unit_id: UnitId, parameter: ir.Parameter, mark: str) -> Value | None:
    """None for a single field of the body or the query string, which the route table describes."""
    given = [argument for each in parameter.decorators if isinstance(each, ir.Call) for argument in each.args]
    declared, is_typed = spelling(parameter.annotation), mark in ("Args", "Arg")
    if any(CONVERTING_PIPE.fullmatch(mark_name(each)) for each in given):
        return UNKNOWN
    if is_typed and declared in _PRIMITIVES - {"string"}:
        return UNKNOWN
    is_one_field = any(isinstance(each, ir.Const) for each in given)
    if is_one_field and mark in ("Body", "Query"):
        return None
    is_text = declared in _PRIMITIVES or (is_one_field and mark == "Param")  # Express decodes `%2F` in it
    facts = {TEXT} if is_text else {OPAQUE, TEXT} if is_typed or mark == "Param" else {OPAQUE}
    step = Step(Site(*unit_id, parameter.row), f"`{parameter.name}` comes from {_NEST_MARKS[mark]}", "source")
    return Value((Taint("request", f"parameter {parameter.name}", facts=frozenset(facts), steps=(step,)),))


def _by_form(unit: Unit, path: str) -> Iterator[tuple[ir.Parameter, str]]:
    """Each parameter that the function's name and signature show to be filled in, with its name in the rules."""
    parameters, name = unit.parameters, unit.symbol.rpartition(".")[2]
    first, second = parameters[0], parameters[min(1, len(parameters) - 1)]
    takes_arguments = second.name in ("args", "<argument 1>") and second is not first
    is_resolver = takes_arguments and (second.name == "args" or name == "resolve" or "resolver" in path.lower())
    is_an_operation = _OPERATION.search(unit.symbol) and (takes_arguments or not unit.binds)  # a driver has a `Query`
    if len(parameters) > 1 and (is_an_operation or (is_resolver and _PARENT.fullmatch(first.name))):
        yield second, "graphql.arguments"
    elif _ROOT_VALUE.fullmatch(unit.symbol) and not unit.binds and first.name in ("args", "<argument 0>"):
        yield first, "graphql.arguments"
    elif _GATEWAY_TYPE.search(original_spelling(first.annotation)) or (
        (first.name == "event" or name == "handler") and any(map(_GATEWAY_FIELD.search, unit.text))
    ):
        if first.name not in ("req", "request", "ctx"):
            yield first, "aws-lambda.Event"
    elif (_TAKES_AN_EVENT.search(f"/{path} {unit.symbol}") and first.name not in ("req", "request", "_")) or (
        first.name == "<argument 0>" and _TAKES_BOTH.search("\n".join(unit.text))
    ):
        yield first, "web.Event"
    elif name == "<on connection>":
        yield first, "socket.Connection"
    elif unit.symbol.endswith(("<addEventListener message>", "window.onmessage")) and not any(
        "origin" in row for row in unit.text
    ):
        yield first, "window.MessageEvent"
    elif name.startswith("<param ") and len(parameters) > 3:
        yield parameters[3], "express.Request.params"
