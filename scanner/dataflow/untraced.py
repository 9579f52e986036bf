"""When a parameter, or a template's variable, is reported though nothing shows what it holds."""

import re

from scanner.dataflow.declared_types import is_harmless_type
from scanner.dataflow.facts import UnitFacts
from scanner.dataflow.frame import Frame
from scanner.dataflow.free_text import is_free_text, is_typed_in, is_written_by_users, last_name
from scanner.dataflow.semantics import semantics_of
from scanner.dataflow.summary import Hit
from scanner.dataflow.taint import ANY, COMPARED, EACH, OPAQUE, REQUEST_STATE, Taint
from scanner.dataflow.templates import RAW_OUTPUT
from scanner.dataflow.values import UNKNOWN
from scanner.program.outline import spelling
from scanner.rules.schema import Kind

_NO_RECORD = re.compile(r"form|field|widget|site|settings|config")
_MARKS_AS_SAFE = ("mark_safe", "Markup", "SafeString")
_FILTER_MARK = re.compile(r"register\.filter|template_filter")
_SHOWN_NAME = re.compile(r"\{\{-?\s*(\w+)\s*\|\s*safe")
_SLOTS = frozenset({"body", "content"})  # where a layout puts the page that was rendered


def counts_untraced(frame: Frame, hit: Hit, kind: Kind, facts: UnitFacts) -> bool:
    """Whether a parameter is worth reporting though nothing is known of what it holds."""
    taint = hit.taint
    if frame.unit.kind == "template":
        if hit.danger != RAW_OUTPUT or hit.site.unit_id != facts.unit_id or OPAQUE in taint.facts:
            return False
        is_a_field = bool(taint.path) and taint.path[-1] not in (ANY, EACH)
        name = last_name(taint)
        if taint.path and not is_a_field and (shown := _SHOWN_NAME.search(frame.unit.text[hit.site.row])):
            name = shown[1] if is_written_by_users(shown[1]) else name  # what the loop calls each item
        if is_written_by_users(name):
            return True
        is_likely = is_typed_in(name) if is_a_field else is_free_text(name) and name not in _SLOTS and not facts.called
        return is_likely and not _NO_RECORD.search(taint.root) and _is_a_page(frame)
    if taint.root == REQUEST_STATE or _comes_from_its_framework(taint.root, facts):
        return False
    if kind.name == "html" and hit.danger.name.endswith(_MARKS_AS_SAFE):
        return not facts.called and hit.site.unit_id == facts.unit_id and _is_shown_text(frame, taint)
    if facts.called or facts.served or taint.root in frame.language.receivers or OPAQUE in taint.facts:
        return False
    if taint.path[-1:] in (("id",), ("pk",)) or "." in taint.root:  # the latter is left by middleware
        return False
    if any("command" in spelling(decorator) for decorator in frame.unit.decorators):  # run from a terminal
        return False
    declared = (parameter.annotation for parameter in frame.unit.parameters if parameter.name == taint.root)
    if is_harmless_type(frame.program, facts.unit_id, next(declared, None)):
        return False
    if hit.site.unit_id != facts.unit_id and (taint.built_at is None or taint.built_at.unit_id != facts.unit_id):
        return False
    if semantics_of(frame.language).passes_functions_around and kind.name != "sql":
        return False
    is_built = taint.built_at is not None and (kind.name != "sql" or COMPARED in taint.facts)
    return (kind.untraced == "any" and not hit.danger.built) or (kind.untraced != "never" and is_built)


def _comes_from_its_framework(parameter: str, facts: UnitFacts) -> bool:
    return not facts.called and facts.inflow.values.get(parameter, UNKNOWN).fields is not None


def _is_a_page(frame: Frame) -> bool:
    """Whether a template is HTML for a browser. In mail and in plain text, `|safe` is how to write an apostrophe."""
    return "mail" not in frame.unit_id.path and any("</" in row for row in frame.unit.text)


def _is_shown_text(frame: Frame, taint: Taint) -> bool:
    """Whether a parameter holds a record's prose, or whatever a template passes through a filter."""
    unit = frame.unit
    if OPAQUE in taint.facts:
        return False
    if taint.path:
        return is_free_text(taint.path[-1])
    is_a_filter = any(_FILTER_MARK.search(spelling(mark)) for mark in unit.decorators)
    return is_a_filter and taint.root in [parameter.name for parameter in unit.parameters[:1]]
