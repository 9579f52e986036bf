"""What Python's libraries run though no call names it: a method by name, a dependency, a field's validator."""

from collections.abc import Iterable, Iterator

from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.indirect_calls import chosen_by
from scanner.program.links import Linking
from scanner.program.name_hints import SERIALISERS
from scanner.program.outline import outline_of
from scanner.program.read_sets import ReadSet, members_of
from scanner.program.resolver import Resolver, code_run
from scanner.program.syntax import argument, called_name, option, own_name, text_of
from scanner.program.targets import Definition, Instance, Library, Target

_BY_NAME = Library("getattr()")
_VALIDATORS = ("validator", "field_validator", "validates")
_COMMON_METHODS = frozenset(
    {"to_dict", "from_dict", "to_json", "from_json", "is_valid", "add_argument", "get_or_create", "model_dump"}
)
# By the names that Flask, Starlette, aiohttp, Sanic and Tornado give them.
_SHELVES = {name: name for name in ("state", "ctx", "extensions", "config", "request")} | dict.fromkeys(
    ("app", "application", "current_app", "config_dict"), "app"
)


class PythonLinking(Linking):
    run_a_function = (
        "map", "filter", "partial", "Thread", "Process", "Timer", "submit", "add_task", "to_thread", "run_in_executor",
        "run_in_threadpool", "call_soon", "spawn_callback", "add_callback", "enqueue", "spawn", "on",
    )  # fmt: skip

    def choices(
        self, resolver: Resolver, at: UnitId, call: ir.Call, target: Target | None, reads: ReadSet
    ) -> Iterable[Target | None]:
        if target is not None and target != _BY_NAME:
            return ()
        match chosen_by(resolver.unit(at), call):
            case ir.Call(callee=ir.Name(id="getattr"), args=(owner, name, *_)), "" if call.args:
                return _methods_named(resolver, at, owner, name, len(call.args), reads)
        return ()

    def started(self, call: ir.Call) -> ir.Expr | None:
        """Celery's `send.delay(x)` runs `send(x)` on a worker."""
        return call.callee.value if isinstance(call.callee, ir.Attribute) and call.callee.name == "delay" else None

    def fields_validated(self, method: ir.Unit) -> list[object]:
        """By Pydantic or SQLAlchemy."""
        marks = (mark for mark in method.decorators if isinstance(mark, ir.Call) and called_name(mark) in _VALIDATORS)
        return [given.value for mark in marks for given in mark.args if isinstance(given, ir.Const)]

    def provided(self, parameter: ir.Parameter) -> ir.Expr | None:
        """`make()`, for a parameter that FastAPI fills by `Depends(make)`."""
        marks: tuple[ir.Expr | None, ...] = (parameter.default,)
        match parameter.annotation:
            case ir.Index(key=ir.Items(items=listed)):
                marks += listed
        asked = (mark for mark in marks if isinstance(mark, ir.Call) and called_name(mark) == "Depends")
        return next((ir.Call(each.row, make) for each in asked if (make := argument(each, 0, "dependency"))), None)

    def implied_calls(self, unit: ir.Unit) -> Iterator[ir.Call]:
        """Tornado passes the third item of a route to its handler's `initialize`."""
        has_routes = any('"/' in row or "'/" in row for row in unit.text) and not unit.decorators
        for node in ir.walk(unit.body) if has_routes else ():
            match node:
                case ir.Items(items=(_, handler, given, *_)) | ir.Call(args=(_, handler, given, *_)):
                    if isinstance(handler, ir.Name | ir.Attribute) and (keywords := _keywords(given)):
                        yield ir.Call(node.row, ir.Attribute(node.row, handler, "initialize"), (), keywords)

    def is_telling(self, method: str) -> bool:
        return "_" in method.strip("_") and method not in _COMMON_METHODS

    def shelf(self, holder: ir.Expr, target: Target | None) -> str:
        library = target.name if isinstance(target, Library) else ""
        if library.endswith(("Flask()", "FastAPI()", "Application()", "Sanic()", "Quart()")):
            return "app"
        return "g" if library in ("flask.g", "quart.g") else _SHELVES.get(own_name(holder), "")

    def implied(
        self, resolver: Resolver, at: UnitId, mentioned: dict[str, Target | None], reads: ReadSet
    ) -> dict[str, UnitId]:
        for target in mentioned.values() if "Depends" in mentioned or "fastapi.Depends" in mentioned else ():
            code_run(resolver, target, reads)  # FastAPI calls the constructor of a class that is a dependency
        if resolver.unit(at).kind == "class":
            reads.update(_hooks(resolver, at, reads))
        return {}

    def templates_filled(self, resolver: Resolver, at: UnitId, reads: ReadSet) -> list[ir.Expr]:
        """By a view of Django's, or by Pyramid's `view_config`."""
        unit = resolver.unit(at)
        calls = outline_of(unit).calls if unit.parent else ()
        if unit.symbol.endswith(".get_context_data") or any(called_name(c) == "render_to_response" for c in calls):
            return [ir.Attribute(0, ir.Name(0, "self"), "template_name")]
        return [name for mark in unit.decorators if isinstance(mark, ir.Call) and (name := option(mark, "renderer"))]


def _keywords(mapping: ir.Expr) -> tuple[ir.Keyword, ...]:
    if isinstance(mapping, ir.Entries):
        return tuple(ir.Keyword(value.row, text_of(key), value) for key, value in mapping.entries)
    return mapping.keywords if isinstance(mapping, ir.Call) and called_name(mapping) == "dict" else ()


def _methods_named(
    resolver: Resolver, unit_id: UnitId, owner: ir.Expr, name: ir.Expr, passed: int, reads: ReadSet
) -> list[Definition]:
    """The methods that begin as `name` does, and take that many arguments."""
    held = resolver.value(unit_id, owner, reads)
    if not isinstance(held, Instance):
        return []
    reads.add(members_of(held.unit_id))
    origins = outline_of(resolver.unit(unit_id)).origins.get(name.id, ()) if isinstance(name, ir.Name) else ()
    start = _start_of(origins[0].value if len(origins) == 1 else name)
    found = []
    for unit in resolver.scope_of(held.unit_id.path).children(held.unit_id.key):
        method = UnitId(held.unit_id.path, unit.key)
        is_named = any(each.startswith(start) and bool(start or each[0] != "_") for each in unit.binds)
        if is_named and method != unit_id and unit.kind == "function":
            reads.add(method)
            found += [Definition(method)] if len(unit.parameters) > passed else []
    return found


def _start_of(text: object) -> str:
    match text:
        case ir.Const(value=str(written)):
            return written.partition("%")[0].partition("{")[0]
        case ir.Concat(parts=(first, *_)) | ir.Binary(left=first) | ir.Call(callee=ir.Attribute(value=first)):
            return _start_of(first)
    return ""


def _hooks(resolver: Resolver, class_id: UnitId, reads: ReadSet) -> list[UnitId]:
    """The methods that say what a class's fields may hold, and which of an account's fields are given out."""
    fields = outline_of(resolver.unit(class_id)).origins
    if not fields:
        return []
    reads.add(members_of(class_id))
    is_account = any("pass" in name for name in fields)
    return [
        UnitId(class_id.path, method.key)
        for method in resolver.scope_of(class_id.path).children(class_id.key)
        if LINKING.fields_validated(method) or (is_account and not SERIALISERS.isdisjoint(method.binds))
    ]


LINKING = PythonLinking()
