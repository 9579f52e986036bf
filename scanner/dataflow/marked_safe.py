"""Text of unknown origin that code marks as safe HTML, and the signs that a client wrote it."""

import re

from scanner.dataflow.facts import UnitFacts
from scanner.dataflow.frame import Frame
from scanner.dataflow.free_text import is_free_text, is_typed_in, last_name
from scanner.dataflow.summary import Hit
from scanner.dataflow.taint import CALLED, DECODED, IN_ATTRIBUTE, JSON, MARKUP, OPAQUE, REQUEST_STATE, SEAL, Taint
from scanner.dataflow.unproven import unproven
from scanner.program.code import code_of
from scanner.program.syntax import original_spelling

_MARKS = ("mark_safe", "Markup", "SafeString", "SafeText", "format_html", "literal", "allow_tags")
_FILTER_MARK = re.compile(r"(?:register|library)\.filter|template_filter")
_OF_THE_CODE = re.compile(
    r"(?i)form|field|widget|site|settings|config|meta|opts|__\w+__|column|action|menu|option|attrs|\(\)"
)
_NAMES_CODE = re.compile(r"(?:verbose|model|app|class|field|url|view|template|attr|tag|icon|css|input)_?name")
_IS_NO_TEXT = re.compile(
    r"(?i)(?:^|_)(?:id|pk|uuid|count|size|total|price|amount|number|num|width|height|date|time|at|on|year|status|state"
    r"|type|level|slug|html|icon|percent|order|index|version)s?$|^(?:get|is|has|num|render|as)_|^_"
)
_A_RECORD = frozenset({"record", "obj", "instance"})  # as tables and admin sites pass a row
_A_MODEL = re.compile(r"(?:Model|Page|Document|User|Plugin)$")
_DOUBTS = unproven("html", "*")


def marks_as_safe(hit: Hit) -> bool:
    return hit.danger.kind == "html" and hit.danger.name.endswith(_MARKS)


def is_a_clients_text(frame: Frame, hit: Hit, facts: UnitFacts) -> bool:
    """For a parameter, or a member of one, that this unit puts into a page."""
    taint = hit.taint
    if facts.unit_id not in (hit.site.unit_id, taint.built_at and taint.built_at.unit_id):
        return False
    if not taint.facts.isdisjoint(_DOUBTS) or taint.root == REQUEST_STATE or CALLED in taint.path:
        return False
    if JSON in taint.facts:  # whatever it holds, `</script>` is never meant
        return not _OF_THE_CODE.search(taint.root) and (
            taint.root not in frame.language.receivers or _is_a_model(frame)
        )
    if OPAQUE in taint.facts:
        return False
    if taint.path and taint.path[0] != SEAL:
        is_shown = MARKUP in taint.facts or DECODED in taint.facts
        return _is_a_records_text(frame, taint) if is_shown else is_free_text(taint.path[-1]) and not facts.called
    if facts.in_an_application and facts.called and MARKUP in taint.facts and DECODED not in taint.facts:
        return False  # what its templates pass has been followed
    if _is_filtered(frame, taint) or DECODED in taint.facts:  # as Markdown is
        return True
    is_a_cell = taint.root == "value" and ".render" in frame.unit.symbol  # of a table
    is_named = is_a_cell or taint.root in _A_RECORD or is_free_text(taint.root)
    return is_named and MARKUP in taint.facts and not taint.path and not facts.called


def _is_a_records_text(frame: Frame, taint: Taint) -> bool:
    if SEAL in taint.path:  # what a call made of it
        return False
    name = last_name(taint)
    is_between_tags = MARKUP in taint.facts and taint.facts.isdisjoint(IN_ATTRIBUTE.values())
    is_a_field = taint.path[-1] == name and not _IS_NO_TEXT.search(name)
    if not (is_typed_in(name) or (is_between_tags and is_a_field)) or _NAMES_CODE.search(name):
        return False
    if any(map(_OF_THE_CODE.search, (taint.root, *taint.path[:-1]))):
        return False
    return taint.root not in frame.language.receivers or len(taint.path) > 1 or _is_a_model(frame)


def _is_a_model(frame: Frame) -> bool:
    owner = code_of(frame.program, frame.unit_id).parent
    return owner is not None and any(map(_A_MODEL.search, owner.library_bases))


def _is_filtered(frame: Frame, taint: Taint) -> bool:
    """Whether it is what a template passes through a filter."""
    unit = frame.unit
    is_a_filter = any(_FILTER_MARK.search(original_spelling(mark)) for mark in unit.decorators)
    return is_a_filter and taint.root in [parameter.name for parameter in unit.parameters[:1]]
