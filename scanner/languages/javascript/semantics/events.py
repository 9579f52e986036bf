"""What a listener is called with: a connection, a client's message, or a message from another window."""

import re

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.function_values import as_value, invoke
from scanner.dataflow.members import library_value
from scanner.dataflow.values import UNKNOWN, Value
from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.outline import spelling
from scanner.program.requirements import is_required
from scanner.program.symbols import Program

LISTENS = frozenset({"on", "once", "addEventListener"})

_CONNECTION = "socket.Connection"
_ARCHIVE_LIBRARY = re.compile(
    r'"(?:(?:node-)?unzip(?:per|-stream|-2)?|tar(?:-stream)?|decompress(?:-\w+)?|zip|js-untar)"'
)
_A_ZIP = re.compile(r"(?i)(?:zip|archive)(?:_?(?:file|data|contents?|obj\w*))?$|^z$")
_OF_A_MEMBER = re.compile(
    r"""(?:linkname|linkpath|autodrain|buffer\(|stream\(|type ===? ["'](?i:directory|file|symlink))"""
)
_OWN_EVENTS = frozenset({"connect", "disconnect", "disconnecting", "close", "end", "error", "timeout", "drain"})


def listener_is_given(frame: Frame, name: str, arguments: Arguments) -> Value | None:
    """None where nothing is known of the event."""
    event, receiver = (arguments.at(0) or UNKNOWN).text, arguments.receiver
    if event == "connection":
        return Value(library=_CONNECTION)
    if event == "entry" and opens_archives(frame.program, frame.unit_id.path):
        return Value(library="archive.Entry")
    if receiver is not None and receiver.library == _CONNECTION:
        return UNKNOWN if event in _OWN_EVENTS else library_value(frame.rules, f"{_CONNECTION}.message", arguments.site)
    on_window = name == "addEventListener" and (receiver is None or receiver.library == "window")
    if event == "message" and on_window and not any("origin" in row for row in frame.unit.text):
        return Value(library="window.MessageEvent")
    return None


def opens_archives(program: Program, path: str) -> bool:
    """Walkers of folders send an `entry` event too."""
    imports = (unit for unit in program.scope(path).units.values() if unit.kind == "import")
    return any(_ARCHIVE_LIBRARY.search(row) for unit in imports for row in unit.text)


def members_of_a_zip(frame: Frame, archive: ir.Expr | None) -> Value | None:
    """JSZip's object is mostly passed around, so its name has to tell."""
    if archive is None or not _A_ZIP.search(spelling(archive)):
        return None
    program, path = frame.program, frame.unit_id.path
    keeps_dots = is_required(program, path, "jszip 0") and not is_required(program, path, "jszip 3.8")
    return library_value(frame.rules, "archive.Members", frame.site(archive)) if keeps_dots else None


def member_named(frame: Frame, name: ir.Expr) -> Value | None:
    """`entry.path`, where the function treats `entry` as a member of an archive."""
    if spelling(name).endswith("header.name") and opens_archives(frame.program, frame.unit_id.path):
        return library_value(frame.rules, "archive.Entry.path", frame.site(name))
    if not isinstance(name, ir.Attribute) or name.name not in ("path", "name") or not isinstance(name.value, ir.Name):
        return None
    uses = [use for row in frame.unit.text for use in row.split(f"{name.value.id}.")[1:] if _OF_A_MEMBER.match(use)]
    if uses and (any(use.startswith("link") for use in uses) or opens_archives(frame.program, frame.unit_id.path)):
        return library_value(frame.rules, "archive.Entry.path", frame.site(name))
    return None


def listen(frame: Frame, node: ir.Call, name: str, arguments: Arguments) -> Value | None:
    given, listener = listener_is_given(frame, name, arguments), arguments.at(1) or UNKNOWN
    if given is None:
        return None
    if listener.function >= 0:
        frame.run_lambda(listener.function, [given, given] if given.taints else [given])
        return UNKNOWN
    named = as_value(frame, node.args[1], listener) if len(node.args) > 1 else UNKNOWN
    if named.code is None or given.library not in ("archive.Entry", "window.MessageEvent"):
        return given  # a function of its own is called, as any callback is, with the result
    if given.library == "archive.Entry" or not _reads_the_origin(frame.program, named.code.unit_id):
        passed = Arguments(frame.rules, arguments.site)
        passed.positional = [given]
        invoke(frame, ir.Call(node.row, node.args[1]), named, passed)
    return UNKNOWN


def _reads_the_origin(program: Program, listener: UnitId) -> bool:
    units = (listener, *program.callees(listener)) if program.has(listener) else ()
    return any("origin" in row for each in units for row in program.unit(each).text)
