"""Routes that are marked on the methods of a controller class, as in NestJS, Spring and Symfony."""

from collections.abc import Iterator
from typing import ClassVar

from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.framework import Framework
from scanner.program.routes.registration import (
    Endpoint,
    Layer,
    Proof,
    Registration,
    group,
    items_of,
    layer_of,
    written_path,
)
from scanner.program.routes.route import Channel, RequestParameter
from scanner.program.syntax import chain_names, option

_OPEN_MARKS = frozenset({"Public", "SkipAuth", "AllowAnonymous", "PermitAll"})
_PATH_OPTIONS = ("path", "value")


def mark_name(mark: ir.Expr | None) -> str:
    return "".join(chain_names(mark)[-1:])


class ControllerFramework(Framework):
    route_marks: ClassVar[dict[str, tuple[str, ...]]] = {}  # with the methods that each stands for
    path_marks: tuple[str, ...] = ()  # give the class its prefix, and a method its path
    parameter_marks: ClassVar[dict[str, Channel]] = {}
    identity_marks: tuple[str, ...] = ()
    request_marks: tuple[str, ...] = ()

    def registrations(self, code: Code) -> Iterator[Registration]:
        parent = code.program.scope(code.unit_id.path).parent(code.unit)
        if code.unit.kind != "function" or parent is None:
            return
        controller = code.other(ir.UnitId(code.unit_id.path, parent.key))
        for mark in code.unit.decorators:
            if mark_name(mark) in self.route_marks:
                prefix = self._marked_paths(controller)[0]
                for path in _paths(code, mark) or self._marked_paths(code):
                    yield Endpoint(
                        framework=self.name,
                        router=self.name,
                        methods=self.route_marks[mark_name(mark)] or _methods(code, mark),
                        path="/".join(filter(None, [prefix.strip("/"), path.strip("/")])),
                        handler=code.unit_id,
                        site=code.site(mark),
                        layers=(*self.class_layers(controller), *_open_marks(controller), *_open_marks(code)),
                        groups=(group(self.name),),
                        proof=Proof(units=(controller.unit_id,)),
                    )

    def parameters(self, handler: Code, path: str, endpoint: Endpoint) -> Iterator[RequestParameter]:
        for parameter in handler.unit.parameters:
            marks = [mark_name(mark) for mark in (*parameter.decorators, parameter.annotation)]
            channel = next((self.parameter_marks[mark] for mark in marks if mark in self.parameter_marks), None)
            if channel is not None:
                yield self.from_request(parameter, channel)
            elif not set(marks).isdisjoint(self.identity_marks):
                yield RequestParameter(parameter.name, "identity")
            elif not set(marks).isdisjoint(self.request_marks):
                yield RequestParameter(parameter.name, "request")
            elif f"{{{parameter.name.lstrip('$')}}}" in path:
                yield self.from_request(parameter, "path")

    def from_request(self, parameter: ir.Parameter, channel: Channel) -> RequestParameter:
        converted = mark_name(parameter.annotation).lower() in ("int", "integer", "long", "boolean", "bool", "uuid")
        return RequestParameter(parameter.name, "typed" if converted else "data", channel)

    def _marked_paths(self, code: Code) -> list[str]:
        marks = (mark for mark in code.unit.decorators if mark_name(mark) in self.path_marks)
        return [path for mark in marks for path in _paths(code, mark)] or [""]


def _paths(code: Code, mark: ir.Expr) -> list[str]:
    if not isinstance(mark, ir.Call):
        return []
    written = option(mark, *_PATH_OPTIONS) or next((arg for arg in mark.args if type(arg) is not ir.Entries), None)
    listed = items_of(code, written) if isinstance(written, ir.Items) else [(code, written)] if written else []
    return [written_path(owner, item) for owner, item in listed]


def _methods(code: Code, mark: ir.Expr) -> tuple[str, ...]:
    listed = items_of(code, option(mark, "method", "methods")) if isinstance(mark, ir.Call) else []
    return tuple((owner.string(item) or mark_name(item)).upper() for owner, item in listed)


def _open_marks(code: Code) -> list[Layer]:
    return [layer_of(code, mark, "public") for mark in code.unit.decorators if mark_name(mark) in _OPEN_MARKS]
