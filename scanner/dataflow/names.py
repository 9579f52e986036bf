"""The values of names that a unit does not assign: parameters, imports, constants and captured variables."""

import re

from msgspec.structs import replace

from scanner.dataflow.frame import Frame
from scanner.dataflow.members import library_value, source_value
from scanner.dataflow.semantics import semantics_of
from scanner.dataflow.substitution import Substitution
from scanner.dataflow.taint import Taint
from scanner.dataflow.values import UNKNOWN, Value, record, sequence
from scanner.model import ir
from scanner.program.outline import outline_of
from scanner.program.syntax import own_name
from scanner.program.targets import Instance, Library, Target, Variable
from scanner.rules.schema import Source

# Stands for a module, class or object of the project, whose members only the resolver can find.
PROJECT = Value(library="<project>")

_RUN_AS_CODE = ("sql", "code", "template", "command")
_IN_MEMORY = Source(names=("global",), label="a global collection", origin="stored", clears=_RUN_AS_CODE)
_IN_EVERY_TEMPLATE = {"session": "web.Session", "current_user": "web.Request.user"}
_OWN_REQUEST = re.compile(r"(?i)(?:base|http|web|server|wsgi|asgi)?request")  # the class of a project's own framework
_DEEPEST_DEFINITION = 4


def symbolic(name: str, library: str = "") -> Value:
    """Whatever a caller passes for `name`."""
    return Value((Taint("parameter", name),), library)


def parameter_value(frame: Frame, parameter: ir.Parameter) -> Value:
    declared = (
        frame.program.resolver.annotated(frame.unit_id, parameter.annotation, set()) if parameter.annotation else None
    )
    library = instance_library(frame, declared)
    semantics = semantics_of(frame.language)
    name = semantics.conventional_name(frame, parameter)
    conventional, is_sure = frame.rules.parameters.get(name, ""), bool(library) or name not in semantics.loose_names
    if conventional and not library and not _is_surely_no_request(frame, declared):
        library = conventional
    if library and is_sure and library in frame.rules.parameters.values():
        return Value(library=library)
    value = symbolic(parameter.name, library)
    return semantics.as_typed(frame, parameter.annotation, value) if parameter.annotation else value


def _is_surely_no_request(frame: Frame, declared: Target | None) -> bool:
    """Whether a parameter with a conventional name is declared to be something else, such as a model of a body."""
    if isinstance(declared, Library):
        return "." in declared.name or declared.name in ("str()", "dict()", "bytes()", "int()")
    return isinstance(declared, Instance) and not _OWN_REQUEST.fullmatch(frame.program.unit(declared.unit_id).symbol)


def instance_library(frame: Frame, target: Target | None) -> str:
    """The rules' name for an object: its own, or that of the library class that its class extends."""
    if isinstance(target, Library):
        return frame.rules.canonical(target.name)
    if isinstance(target, Instance):
        bases = (a.name for a in frame.program.ancestors(target.unit_id) if isinstance(a, Library))
        return next(filter(None, (frame.rules.canonical(f"{name}()") for name in bases)), "")
    return ""


def outer_value(frame: Frame, node: ir.Name) -> Value:
    name = node.id
    value = frame.outer_names.get(name)
    if value is None:
        value = frame.outer_names[name] = _outer_value(frame, node)
    # A source is read anew each time, so that its step names this row.
    return (
        library_value(frame.rules, value.library, frame.site(node)) if value.library in frame.rules.sources else value
    )


def _outer_value(frame: Frame, node: ir.Name) -> Value:
    name, rules = node.id, frame.rules
    if frame.unit.kind == "template" and not frame.language.script_language:  # in a page's script
        return Value(library=rules.canonical(name))
    if frame.unit.kind == "template":
        if name in _IN_EVERY_TEMPLATE:
            return symbolic(name).holding(library_value(rules, _IN_EVERY_TEMPLATE[name], frame.site(node)))
        return Value(library=rules.parameters[name]) if name == "request" else symbolic(name)
    target = frame.program.resolve(frame.unit_id, node)
    if name in frame.language.receivers:
        return symbolic(name, instance_library(frame, target))
    if isinstance(target, Library) and target.name == name and name not in rules.modules:
        return Value(library=rules.parameters.get(name) or rules.canonical(rules.conventional.get(name, name)))
    if isinstance(target, Variable) and frame.program.unit(target.unit_id).kind == "function":
        if target.unit_id == frame.unit_id:
            return UNKNOWN
        library = instance_library(frame, frame.program.follow(frame.unit_id, node))
        usual = rules.parameters.get(node.original or name)
        return Value(library=usual) if usual else symbolic(name, library)
    value = static_value(frame, target, node)
    value = symbolic(name) if value is UNKNOWN and is_set_by_functions(frame, target) else value
    return semantics_of(frame.language).global_value(frame, target, value) if isinstance(target, Variable) else value


def is_set_by_functions(frame: Frame, target: Target | None) -> bool:
    """A variable of this module that is declared with no value, and so holds what an earlier call has left in it."""
    if not isinstance(target, Variable) or target.unit_id.path != frame.unit_id.path or frame.language.declares_types:
        return False
    unit = frame.program.unit(target.unit_id)
    if frame.unit.kind != "function" or unit.kind != "statement":
        return False
    bare = (node.targets for node in unit.body if isinstance(node, ir.Assign) and node.value is None)
    return any(own_name(each) == target.name for targets in bare for each in targets)


def static_value(frame: Frame, target: Target | None, node: ir.Node) -> Value:
    if target is None:
        return UNKNOWN
    if isinstance(target, Library):
        return library_value(frame.rules, frame.rules.canonical(target.name), frame.site(node))
    if isinstance(target, Variable):
        if _is_filled_later(frame, target):
            return source_value(frame.rules, _IN_MEMORY, target.name, frame.site(node))
        assigned = frame.program.resolver.follow(target, set())
        value = _defined_value(frame, target)
        if value is not None:
            return value
        library = instance_library(frame, assigned)
        return Value(library=library) if library else PROJECT if assigned else UNKNOWN
    return PROJECT


def _is_filled_later(frame: Frame, variable: Variable) -> bool:
    """Whether it is a global in which requests leave data for each other: one that starts empty, or with records."""
    unit = frame.program.unit(variable.unit_id)
    if unit.kind not in ("statement", "class") or frame.unit.kind != "function":
        return False
    written = next((origin.value for origin in outline_of(unit).origins.get(variable.name, ())), None)
    return semantics_of(frame.language).is_filled_later(unit, variable.name, written)


def _defined_value(frame: Frame, variable: Variable) -> Value | None:
    """The value of a constant of a module or class, if it is text, a number or a configured library object."""
    unit = frame.program.unit(variable.unit_id)
    origins = outline_of(unit).origins.get(variable.name, ())
    if unit.kind == "function" or len(origins) != 1 or frame.nesting >= _DEEPEST_DEFINITION:
        return None
    written = origins[0].value
    if not isinstance(written, ir.Const | ir.Concat | ir.Binary | ir.Call | ir.Name | ir.Items | ir.Index):
        return None
    known = frame.program.derived(_known_definitions)
    key = (variable, frame.nesting)
    if key not in known:
        reader = type(frame)(frame.program, variable.unit_id, {})
        reader.nesting = frame.nesting + 1
        known[key] = _lasting(reader.evaluate(written), variable.name)
    value = known[key]
    if value is not None and not value.from_request and value.taints:  # of a class inside a function
        return Substitution(frame.rules, lambda name: frame.evaluate(ir.Name(0, name)), frame.site(ir.Node(0))).value(
            value
        )
    return value


def _known_definitions(_: object) -> dict[tuple[Variable, int], Value | None]:
    return {}


def _lasting(value: Value, name: str) -> Value | None:
    """What stays true of a global while the program runs. Switches and containers may be changed from anywhere."""
    if value.is_constant:
        if name.isupper() and not isinstance(value.constant, bool | None):
            return value
        return Value(start=value.text) if value.text else UNKNOWN
    if value.from_request:  # a script, in a page or on a server, reads its input once, at the top level
        return value
    if any(taint.origin == "parameter" for taint in value.taints):
        return value
    if value.items is not None:
        return sequence(value.items, whole=False) if name.isupper() and not value.all_taints() else UNKNOWN
    if value.library and value is not PROJECT:
        settings = {key: field for key, field in (value.fields or {}).items() if field.is_constant}
        return record(settings, library=value.library)
    return replace(UNKNOWN, start=value.start) if value.start else None
