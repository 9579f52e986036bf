"""OpenAPI and Swagger documents, which route requests to handlers: one unit for each operation.

A unit's body is `operation(method, path, handler, security=[scheme], parameters=[(name, place, type)])`.
"""

import re
from collections import Counter

from yaml import Node

from scanner.languages.settings.documents import compose, entries_of, items_of, line_of, scalar_of
from scanner.languages.source_text import hash_comment_suppressions
from scanner.languages.units import unique_key
from scanner.model import ir
from scanner.model.hashing import digest
from scanner.model.limits import UnscannableError

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_CONTROLLER_KEYS = ("x-openapi-router-controller", "x-swagger-router-controller")
_MAX_REFERENCE_HOPS = 8
# Aliases let a small document describe a vast one.
_MAX_PARAMETERS = 200

Entries = dict[str, Node]


def lower(path: str, text: str) -> ir.Module:
    document = entries_of(next(iter(compose(text)), None))
    units, lines = [], {}
    seen: Counter[str] = Counter()
    base = _base_path(document)
    for route, node in entries_of(document.get("paths")).items():
        item = _resolve(node, document)
        for method in (method for method in item if method in _METHODS):
            operation = entries_of(item[method])
            if "operationId" in operation:
                key = unique_key(f"{method.upper()} {' '.join(route.split())}", seen)
                units.append(_unit(key, method.upper(), base + route, operation, item, document))
                lines[key] = (line_of(operation["operationId"]),) * len(units[-1].text)
    return ir.Module(path, "openapi", tuple(units), lines, text.count("\n") + 1, hash_comment_suppressions(text))


def _unit(key: str, method: str, route: str, operation: Entries, item: Entries, document: Entries) -> ir.Unit:
    controllers = (scalar_of(scope.get(name)) for scope in (operation, item, document) for name in _CONTROLLER_KEYS)
    handler = ".".join(filter(None, [next(filter(None, controllers), ""), scalar_of(operation["operationId"])]))
    requirements = [entries_of(node) for node in items_of(operation.get("security", document.get("security")))]
    schemes = sorted({scheme for choice in requirements for scheme in choice}) if all(requirements) else []
    parameters = _parameters(operation, item, document)
    rows = (
        f"{method} {route} operationId: {handler}",
        f"security: [{', '.join(schemes)}]",
        f"parameters: [{', '.join(f'{name} ({place} {kind})' for name, place, kind in parameters)}]",
    )
    text = tuple(" ".join(row.split()) for row in rows)
    keywords = (
        ir.Keyword(0, "security", ir.Items(0, _constants(*schemes))),
        ir.Keyword(0, "parameters", ir.Items(0, tuple(ir.Items(0, _constants(*each)) for each in parameters))),
    )
    call = ir.Call(0, ir.Name(0, "operation"), _constants(method, route, handler), keywords)
    return ir.Unit(key, "statement", ir.TOP_LEVEL, None, (), text, digest(key, text), (ir.Evaluate(0, call),))


def _constants(*values: str) -> tuple[ir.Expr, ...]:
    return tuple(ir.Const(0, value) for value in values)


def _parameters(operation: Entries, item: Entries, document: Entries) -> list[tuple[str, str, str]]:
    found = {}
    declared = (*items_of(item.get("parameters")), *items_of(operation.get("parameters")))
    if len(declared) > _MAX_PARAMETERS:
        raise UnscannableError(f"an operation has over {_MAX_PARAMETERS} parameters")
    for node in declared:
        parameter = _resolve(node, document)
        schema = _resolve(parameter.get("schema"), document) or parameter
        found[scalar_of(parameter.get("name")), scalar_of(parameter.get("in"))] = scalar_of(schema.get("type"))
    if "requestBody" in operation:
        names = (scope.get("x-body-name") for scope in (_resolve(operation["requestBody"], document), operation))
        found[scalar_of(next(filter(None, names), None)) or "body", "body"] = "object"
    return [(name, place, kind or "string") for (name, place), kind in found.items() if name]


def _resolve(node: Node | None, document: Entries) -> Entries:
    """Follows `$ref` within the document, and never to another file or host."""
    entries = entries_of(node)
    for _ in range(_MAX_REFERENCE_HOPS):
        reference = scalar_of(entries.get("$ref"))
        if not reference.startswith("#/"):
            break
        entries = document
        for name in reference[2:].split("/"):
            entries = entries_of(entries.get(name.replace("~1", "/").replace("~0", "~")))
    return entries


def _base_path(document: Entries) -> str:
    servers = items_of(document.get("servers"))
    url = scalar_of(entries_of(servers[0]).get("url") if servers else document.get("basePath"))
    return re.sub(r"^[^/]*(?://[^/]*)?", "", url).rstrip("/")
