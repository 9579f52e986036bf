"""What a listener is called with: a connection, a client's message, or a message from another window."""

import re

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.members import library_value
from scanner.dataflow.values import UNKNOWN, Value
from scanner.program.symbols import Program

LISTENS = frozenset({"on", "once", "addEventListener"})

_CONNECTION = "socket.Connection"
_ARCHIVE_LIBRARY = re.compile(r'"(?:unzip(?:per|-stream)?|node-unzip-2|tar(?:-stream)?)"')
_OWN_EVENTS = frozenset({"connect", "disconnect", "disconnecting", "open", "close", "end", "error", "timeout", "drain"})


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


def listen(frame: Frame, name: str, arguments: Arguments) -> Value | None:
    """A listener that is a function of its own is called, as any callback is, with the result."""
    given, listener = listener_is_given(frame, name, arguments), arguments.at(1) or UNKNOWN
    if given is not None and listener.function >= 0:
        frame.run_lambda(listener.function, [given, given] if given.taints else [given])
        return UNKNOWN
    return given
