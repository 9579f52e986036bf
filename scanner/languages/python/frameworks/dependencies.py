"""Dependency injection as FastAPI writes it: `user = Depends(current_user)`, and its `Annotated` form."""

from collections.abc import Iterator

from msgspec.structs import replace

from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.registration import Layer, items_of, layer_of
from scanner.program.syntax import argument, called_name, last_name, option
from scanner.program.targets import Definition

_INJECTORS = ("Depends", "Security")


def markers_of(code: Code, parameter: ir.Parameter) -> Iterator[tuple[Code, ir.Call]]:
    """The calls that say where a parameter's value comes from: its default, and those in `Annotated[...]`."""
    if isinstance(parameter.default, ir.Call):
        yield code, parameter.default
    if parameter.annotation is not None:
        owner, annotation = code.written(parameter.annotation)
        if isinstance(annotation, ir.Call) and (factory := owner.callee(annotation)):  # `user: needing("notes")`
            owner = code.other(factory)
            annotation = next((each.value for each in owner.index.returns if each.value), annotation)
        if isinstance(annotation, ir.Index) and last_name(annotation.value) == "Annotated":
            extras = annotation.key.items[1:] if isinstance(annotation.key, ir.Items) else ()
            yield from ((owner, extra) for extra in extras if isinstance(extra, ir.Call))


def is_injection(marker: ir.Call) -> bool:
    return called_name(marker) in _INJECTORS


def injected_layers(code: Code) -> tuple[Layer, ...]:
    """The dependencies of a function's parameters."""
    markers = (marker for parameter in code.unit.parameters for marker in markers_of(code, parameter))
    return tuple(layer for owner, marker in markers for layer in _injected(owner, marker))


def class_layers(method: Code) -> tuple[Layer, ...]:
    """The dependencies among the attributes of a method's class, as class-based views declare them."""
    ancestors = method.program.ancestors(method.parent.unit_id) if method.parent else ()
    classes = (method.other(each.unit_id) for each in ancestors if isinstance(each, Definition))
    declared = ((code, call) for code in classes if code.unit.kind == "class" for call in code.index.calls)
    return tuple(layer for code, call in declared for layer in _injected(code, call))


def listed_layers(code: Code, call: ir.Call) -> tuple[Layer, ...]:
    """The dependencies in a call's `dependencies=[...]`."""
    written = (owner.written(item) for owner, item in items_of(code, option(call, "dependencies")))
    return tuple(layer for owner, item in written if isinstance(item, ir.Call) for layer in _injected(owner, item))


def _injected(code: Code, marker: ir.Call) -> Iterator[Layer]:
    dependency = argument(marker, 0, "dependency") if is_injection(marker) else None
    if dependency is None:
        return
    made = code.written(dependency)[1]
    refuses = option(made, "auto_error") if isinstance(made, ir.Call) else None
    if not (isinstance(refuses, ir.Const) and refuses.value is False):
        layer = layer_of(code, dependency)
        yield replace(layer, names_a_right=True) if option(marker, "scopes") else layer
