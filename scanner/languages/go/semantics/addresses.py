"""URLs and file paths: which part of one the data is, and so where it can lead."""

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.library_calls import call_by_rule
from scanner.dataflow.semantics import Method
from scanner.dataflow.string_methods import IN_ITS_FOLDER
from scanner.dataflow.taint import PATH
from scanner.dataflow.text import concatenated
from scanner.dataflow.unproven import unproven
from scanner.dataflow.values import HOLE, UNKNOWN, Value, constant, made_from
from scanner.model import ir

_URL = "url.URL"
_HOST_AND_SCHEME = ("Scheme", "Host")


def address_part(frame: Frame, owner: Value, name: str, *, is_called: bool) -> Value | None:
    if owner.library != _URL or name not in ("Host", "Path"):
        return None
    # A path names a host only if it starts with two slashes.
    facts = unproven("redirect", "ssrf")
    return _host(owner) if name == "Host" else Value(tuple(t.piece(name).knowing(facts) for t in owner.taints))


def _host(address: Value, part: str = "netloc") -> Value:
    """By the name under which the engine knows that to test it is to test the whole."""
    return (address.fields or {}).get("Host") or Value(tuple(taint.piece(part) for taint in address.taints))


def _as_text(frame: Frame, node: ir.Call, address: Value, arguments: Arguments) -> Value:
    fields = {name: field for name, field in (address.fields or {}).items() if name != "<first>"}
    start = made_from(Value(address.taints), *(fields[name] for name in _HOST_AND_SCHEME if name in fields))
    rest = made_from(*(field for name, field in fields.items() if name not in _HOST_AND_SCHEME))
    return concatenated([start, constant("/"), rest], arguments.site) if rest.taints else start


def _join_to_address(frame: Frame, node: ir.Call, base: Value, arguments: Arguments) -> Value:
    rest = arguments.as_sequence(0 if base is arguments.receiver else 1)
    joined = concatenated([made_from(base), constant("/"), rest], arguments.site)
    return Value(joined.taints, _URL if base is arguments.receiver else "")


def _clean(frame: Frame, node: ir.Call, first: Value, arguments: Arguments) -> Value:
    """No `..` is left in a path that starts at the root."""
    cleaned = call_by_rule(frame, node, "filepath.Join", UNKNOWN, arguments)
    is_rooted = first.text == "/" or first.start.startswith(f"/{HOLE}")
    return cleaned.mapped(lambda taint: taint.knowing(IN_ITS_FOLDER)) if is_rooted else cleaned


def _serve_file(frame: Frame, node: ir.Call, response: Value, arguments: Arguments) -> Value:
    """It refuses a request whose own path holds `..`."""
    arguments.positional = [
        Value(tuple(t for t in each.taints if PATH not in t.facts)) for each in arguments.positional
    ]
    return call_by_rule(frame, node, "http.ServeFile", UNKNOWN, arguments)


ADDRESSES: dict[str, Method] = {
    f"{_URL}.Hostname": lambda frame, node, address, arguments: _host(address, "hostname"),
    f"{_URL}.String": _as_text,
    f"{{url,{_URL}}}.JoinPath": _join_to_address,
    "filepath.{Clean,Join}": _clean,
    "filepath.Ext": lambda frame, node, path, arguments: Value(
        tuple(taint.piece("extname").knowing(IN_ITS_FOLDER) for taint in path.all_taints())
    ),
    "http.ServeFile": _serve_file,
}
