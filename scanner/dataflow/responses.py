"""What Python's frameworks do with a returned value, other than send it as a page."""

from scanner.dataflow.frame import Frame
from scanner.dataflow.summary import Danger
from scanner.dataflow.templates import fill_linked
from scanner.dataflow.values import Value
from scanner.model import ir
from scanner.program.outline import spelling

_REDIRECT, _FILE = Danger("redirect", "the returned value"), Danger("path", "the returned value")
_BY_RESPONSE_CLASS = {"RedirectResponse": _REDIRECT, "FileResponse": _FILE}
_NAME_A_TARGET = (".get_redirect_url", ".get_success_url")


def note_returned(frame: Frame, node: ir.Node, value: Value) -> None:
    unit, site = frame.unit, frame.site(node)
    if unit.symbol.endswith(_NAME_A_TARGET):
        frame.reach(site, _REDIRECT, value.taints)
    elif unit.symbol.endswith(".get_context_data"):
        fill_linked(frame, node, value)
    for keyword in (keyword for mark in unit.decorators if isinstance(mark, ir.Call) for keyword in mark.keywords):
        danger = _BY_RESPONSE_CLASS.get(spelling(keyword.value).rpartition(".")[2])
        if danger and keyword.name == "response_class" and not value.library.endswith("Response()"):
            frame.reach(site, danger, value.taints)
    for headers in (value.items or ())[1:]:
        if headers.fields and "Location" in headers.fields:
            frame.reach(site, _REDIRECT, headers.fields["Location"].taints)
