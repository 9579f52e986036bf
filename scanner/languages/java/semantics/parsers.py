"""Whether an XML parser or a deserializer is safe. It gets the setting `unsafe`, which the rules' sinks ask for."""

import re

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.values import UNKNOWN, Value, constant
from scanner.languages.java.semantics.beans import changed
from scanner.model import ir
from scanner.program.outline import spelling
from scanner.program.syntax import called_name, words_in
from scanner.program.unit_index import index_of

_UNSAFE = "unsafe"
_UNSAFE_AT_FIRST = frozenset(
    {"xml.Factory", "xml.Reader", "xml.Transformers", "xstream.XStream", "io.Objects", "yaml.Yaml"}
)
_SAFE_AT_FIRST = "jackson.Mapper"
_SAFE_WHEN_ON = re.compile(r"(?i)disallow.?doctype|secure.?processing")
_SAFE_WHEN_OFF = re.compile(r"(?i)external.?general|support.?dtd|supporting.?external|access.?external.?dtd")
_SETTERS = frozenset({"setFeature", "setProperty", "setAttribute"})
_HARDEN = frozenset(
    {
        "setEntityResolver",
        "setXMLResolver",
        "setObjectInputFilter",
        "allowTypes",
        "allowTypesByWildcard",
        "allowTypeHierarchy",
        "allowTypesByRegExp",
        "addPermission",
    }
)
_LOOSEN = re.compile(r"(?:enable|activate)DefaultTyping")
_HARDENS = re.compile(
    "|".join((_SAFE_WHEN_ON.pattern, _SAFE_WHEN_OFF.pattern[4:], *sorted(_HARDEN), "setupDefaultSecurity"))
)


def configure(frame: Frame, node: ir.Call, name: str, arguments: Arguments) -> Value | None:
    owner = arguments.receiver or UNKNOWN
    if owner.library == _SAFE_AT_FIRST and _LOOSEN.match(name):
        is_open = name.startswith("enable") or "laissez" in words_in(node.args) or "get" in words_in(node.args[:1])
        return changed(frame, node, owner.with_field(_UNSAFE, constant(is_open)))
    if owner.library not in _UNSAFE_AT_FIRST or not (name in _SETTERS or name in _HARDEN):
        return None
    if _hardens(node, name, arguments) and not _is_optional(frame, node):
        return changed(frame, node, owner.with_field(_UNSAFE, constant(False)))
    return owner


def _hardens(node: ir.Call, name: str, arguments: Arguments) -> bool:
    if name in _HARDEN:
        return "any" not in words_in(node.args)
    if len(arguments.positional) != 2:
        return False
    feature = arguments.positional[0].text or spelling(node.args[0])
    setting = arguments.positional[1]
    is_on = setting.truth if setting.is_constant else "false" not in words_in(node.args[1]) and None
    if _SAFE_WHEN_ON.search(feature):
        return is_on is not False
    return bool(_SAFE_WHEN_OFF.search(feature)) and not is_on


def _is_optional(frame: Frame, node: ir.Call) -> bool:
    """Whether a switch decides it, in a branch that does not make the parser too."""
    branch = next((outer for outer in index_of(frame.unit).around(node) if isinstance(outer, ir.If)), None)
    return (
        branch is not None
        and isinstance(branch.test, ir.Name | ir.Attribute | ir.Call)
        and not any(isinstance(each, ir.Assign) for each in branch.then + branch.otherwise)
    )


def with_safety(frame: Frame, node: ir.Call, name: str, arguments: Arguments, result: Value) -> Value:
    for written, given in zip(node.args, arguments.positional, strict=False):
        if given.library in _UNSAFE_AT_FIRST and (name == "setupDefaultSecurity" or _is_hardened_by(frame, node)):
            frame.assign(written, given.with_field(_UNSAFE, constant(False)))
    if result.library not in _UNSAFE_AT_FIRST or _UNSAFE in (result.fields or ()) or not _is_new(frame, node):
        return result
    if result.library == "yaml.Yaml":
        is_safe = "safe" in words_in(node.args) or any(
            isinstance(each, ir.Name) and "constructor" in each.id.lower() for each in node.args
        )
    else:  # a field is set up elsewhere in its file
        units = frame.program.modules[frame.unit_id.path].units if frame.unit.kind == "class" else ()
        is_safe = any(_HARDENS.search(row) for unit in units for row in unit.text)
    return result.with_field(_UNSAFE, constant(not is_safe))


def _is_new(frame: Frame, node: ir.Call) -> bool:
    """Of one that came from elsewhere, nothing is known."""
    made_by = frame.program.library_name(frame.unit_id, node.callee) or "()"
    return "()" not in made_by


def _is_hardened_by(frame: Frame, call: ir.Call) -> bool:
    callee = frame.program.definition(frame.unit_id, call.callee)
    if callee is None:
        return bool(re.search("(?i)secure|harden|safe", called_name(call)))
    units = [callee, *frame.program.callees(callee)]
    return any(_HARDENS.search(row) for each in units for row in frame.program.unit(each).text)
