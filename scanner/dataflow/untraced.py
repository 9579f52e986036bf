"""When a parameter, or a template's variable, is reported though nothing shows what it holds."""

import re

from scanner.dataflow.declared_types import is_harmless_type
from scanner.dataflow.facts import UnitFacts, has_an_html_sanitiser
from scanner.dataflow.frame import Frame
from scanner.dataflow.free_text import is_free_text, is_typed_in, is_written_by_users, last_name
from scanner.dataflow.marked_safe import is_a_clients_text, marks_as_safe
from scanner.dataflow.names import is_set_by_functions
from scanner.dataflow.semantics import semantics_of
from scanner.dataflow.summary import Hit
from scanner.dataflow.taint import ANY, CALLED, COMPARED, EACH, JSON, MARKUP, OPAQUE, QUOTED, REQUEST_STATE, Taint
from scanner.dataflow.templates import RAW_OUTPUT
from scanner.dataflow.unproven import MAY_FIT_QUOTES, unproven
from scanner.dataflow.values import UNKNOWN
from scanner.model import ir
from scanner.model.findings import Confidence
from scanner.program.syntax import original_spelling
from scanner.rules.schema import Kind

_NO_RECORD = re.compile(r"form|field|widget|site|settings|config|(?i:inject|custom(?!er)|theme|plugin)")
_SHOWN_NAME = re.compile(r"\{\{-?\s*(\w+)\s*\|\s*safe")
_PART_OF_A_REQUEST = re.compile(r"params|query|body|form|args|cookies|headers|GET|POST")
_SLOTS = frozenset({"body", "content"})  # where a layout puts the page that was rendered


def untraced_confidence(frame: Frame, hit: Hit, kind: Kind, facts: UnitFacts) -> Confidence | None:
    """A sink whose origin is unknown is a lead. It is more with a sign that a client writes the value."""
    taint, is_here = hit.taint, hit.site.unit_id == facts.unit_id
    if frame.unit.kind == "template":
        if hit.danger != RAW_OUTPUT or not is_here:
            return None
        is_likely = _is_a_users_text(frame, hit, facts) and not facts.cleans_html
        if facts.in_an_application:  # its views mostly escape or render the text first
            is_likely = is_likely and facts.called and is_written_by_users(last_name(taint))
        is_likely = is_likely or (taint.root, taint.path) == ("widget", ("value",))  # what was typed into a field
    elif kind.name == "html" and _is_shown_as_it_is(frame, hit, facts):
        return "medium"
    elif facts.called or not _is_open(frame, hit, facts):
        return None
    elif marks_as_safe(hit):
        return "low"
    elif facts.served or taint.root in frame.language.receivers or (hit.danger.built and taint.built_at is None):
        return None
    else:
        is_built = taint.built_at is not None and (kind.name != "sql" or COMPARED in taint.facts)
        is_likely = (kind.untraced == "any" and not hit.danger.built) or (kind.untraced != "never" and is_built)
        is_likely = is_likely and (kind.name == "sql" or not semantics_of(frame.language).passes_functions_around)
        if not is_likely and (hit.danger.precondition or kind.needs or kind.severity == "low"):
            return None
        # What no route of an application calls is mostly its tooling, or is called with values of its own.
        is_a_value = kind.name == "sql" and QUOTED in taint.facts
        is_likely = is_likely and (not facts.in_an_application or is_a_value or _is_of_a_request(taint))
        is_likely = is_likely and not (is_a_value and MAY_FIT_QUOTES in taint.facts)
    return "medium" if is_likely and taint.facts.isdisjoint({OPAQUE, *unproven(kind.name, "*")}) else "low"


def _is_of_a_request(taint: Taint) -> bool:
    return any(map(_PART_OF_A_REQUEST.fullmatch, taint.path))


def _is_open(frame: Frame, hit: Hit, facts: UnitFacts) -> bool:
    """Whether a caller that is out of sight could pass harmful text, and this function is the place to mend."""
    taint = hit.taint
    if taint.root == REQUEST_STATE or CALLED in taint.path or _comes_from_its_framework(taint.root, facts):
        return False
    if taint.path[-1:] in (("id",), ("pk",)) or "." in taint.root:  # the latter is left by middleware
        return False
    if is_set_by_functions(frame, frame.program.resolve(frame.unit_id, ir.Name(0, taint.root))):  # not by a caller
        return False
    if any("command" in original_spelling(decorator) for decorator in frame.unit.decorators):  # run from a terminal
        return False
    declared = (parameter.annotation for parameter in frame.unit.parameters if parameter.name == taint.root)
    is_own = facts.unit_id in (hit.site.unit_id, taint.built_at and taint.built_at.unit_id)
    return is_own and not is_harmless_type(frame.program, facts.unit_id, next(declared, None))


def _is_a_users_text(frame: Frame, hit: Hit, facts: UnitFacts) -> bool:
    """Of a template's variable, only the name tells."""
    taint, name = hit.taint, last_name(hit.taint)
    is_a_field = bool(taint.path) and taint.path[-1] not in (ANY, EACH)
    if taint.path and not is_a_field and (shown := _SHOWN_NAME.search(frame.unit.text[hit.site.row])):
        name = shown[1] if is_written_by_users(shown[1]) else name  # what the loop calls each item
    is_likely = is_typed_in(name) if is_a_field else is_free_text(name) and name not in _SLOTS and not facts.called
    return is_written_by_users(name) or (is_likely and not _NO_RECORD.search(taint.root) and _is_a_page(frame))


def _comes_from_its_framework(parameter: str, facts: UnitFacts) -> bool:
    return not facts.called and facts.inflow.values.get(parameter, UNKNOWN).fields is not None


def _is_a_page(frame: Frame) -> bool:
    """Whether a template is HTML for a browser. In mail and in plain text, `|safe` is how to write an apostrophe."""
    return "mail" not in frame.unit_id.path and any("</" in row for row in frame.unit.text)


def _is_shown_as_it_is(frame: Frame, hit: Hit, facts: UnitFacts) -> bool:
    is_sent = not hit.danger.precondition and hit.taint.facts >= {JSON, MARKUP}
    declared = (parameter.annotation for parameter in frame.unit.parameters if parameter.name == hit.taint.root)
    is_likely = (is_sent or marks_as_safe(hit)) and is_a_clients_text(frame, hit, facts)
    if is_likely and facts.in_an_application and hit.taint.facts.isdisjoint((JSON, MARKUP)):  # it was rendered
        is_likely = not has_an_html_sanitiser(frame.program, facts.unit_id.path)
    return is_likely and not is_harmless_type(frame.program, facts.unit_id, next(declared, None))
