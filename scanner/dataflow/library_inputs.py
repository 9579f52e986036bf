"""A published package's input: the arguments of its public functions, and the files that those name.

Nothing shows who chooses them. So they count only where a caller has reason to expect that data stays data.
"""

import re
from itertools import takewhile

from scanner.dataflow.declared_types import is_harmless_type
from scanner.dataflow.frame import HARMED_BY_CONTENT
from scanner.dataflow.free_text import last_name
from scanner.dataflow.semantics import semantics_of
from scanner.dataflow.substitution import Substitution
from scanner.dataflow.summaries import flow_of
from scanner.dataflow.summary import Danger
from scanner.dataflow.taint import (
    COMPARED,
    CONTENT,
    FROM_THE_PAGE,
    INDIRECT,
    KEYS,
    MARKUP,
    NO_FACTS,
    OPAQUE,
    PLAIN,
    SEAL,
    TEXT,
    Taint,
)
from scanner.dataflow.unproven import unproven
from scanner.dataflow.values import UNKNOWN, Value, any_of, record
from scanner.model.findings import Confidence, Step
from scanner.model.ir import Site, UnitId
from scanner.program.memo import Query
from scanner.program.symbols import Program
from scanner.program.targets import Definition
from scanner.rules.schema import Kind

_SORT_KEY = re.compile(r"(?i)column|order|sort|group|limit|offset")  # applications let their users choose these
_MEANT_AS_OPTIONS = re.compile(r"(?i)(?:options|flags)$|\bmax|count$|limit$|depth$")  # or as numbers
_FILTER = re.compile(r"(?i)filter|where|criteria|condition")
_PLAIN_FIELD = re.compile(
    r"text|title|label|\w+(?:Text|Title|Label)|caption|placeholder|(?:file_?|user_?)?[nN]ame|query|term"
)
_MOST_IN_A_FIELD = 3
_BUILT_AS = {"sql": COMPARED, "html": MARKUP}
_MEANT_FOR_FILES = frozenset({"sql", "html", "template"})
MEANT_FOR_SETTINGS = unproven(*_MEANT_FOR_FILES)  # a table's name or a page's title, given once


def public_values(program: Program, unit_id: UnitId) -> dict[str, Value]:
    """What a public function's callers pass, and have left on the object that it is a method of."""
    values = _arguments(program, unit_id)
    if values is None:
        return {}
    parent = program.unit(unit_id).parent
    receiver = flow_of(program, unit_id).summary.receiver
    fields: dict[str, Value] = {}
    for owner in program.ancestors(UnitId(unit_id.path, parent)) if parent and receiver else ():
        if isinstance(owner, Definition):
            fields = (_configured(program, owner.unit_id).fields or {}) | fields
    return values | {receiver: record(fields)} if fields else values


def confidence_in_argument(kind: Kind, danger: Danger, taint: Taint) -> Confidence:
    """A function that hands on a whole command or statement was written to do so."""
    if danger.severity == "medium" or danger.precondition not in ("", "library"):  # it is seldom harmed
        return "low"
    if kind.name == "html" and _is_plain_text(taint):
        return "low" if unproven("*") & taint.facts else "medium"
    if FROM_THE_PAGE in taint.facts:  # other attributes are settings, which the page's author wrote
        return "medium" if danger.from_callers else "low"
    if kind.name == "option" and _MEANT_AS_OPTIONS.search(last_name(taint)):
        return "low"
    is_built = taint.built_at is not None and _BUILT_AS.get(kind.name, TEXT) in taint.facts
    is_built |= (
        taint.built_at is not None and kind.name == "sql" and bool(_SORT_KEY.search(taint.root + last_name(taint)))
    )
    is_built |= taint.built_at is not None and kind.name == "sql" and _names_a_column(taint)
    is_unexpected = danger.from_callers or kind.library in ("any", "joined") or is_built or INDIRECT in taint.facts
    is_unexpected = is_unexpected or (CONTENT in taint.facts and kind.name not in {*_MEANT_FOR_FILES, "command"})
    return "medium" if is_unexpected and taint.facts.isdisjoint(unproven(kind.name, "*")) else "low"


def _names_a_column(taint: Taint) -> bool:
    """Applications pass on a client's filter, and expect its keys to be no more trusted than its values."""
    return KEYS in taint.path and bool(_FILTER.search(" ".join((taint.root, *taint.path))))


def _is_plain_text(taint: Taint) -> bool:
    """Such text is shown as it is, even where it is given whole or as a setting."""
    name = (taint.root.removeprefix("argument "), *takewhile(SEAL.__ne__, taint.path))[-1]
    return OPAQUE not in taint.facts and (PLAIN in taint.facts or bool(_PLAIN_FIELD.fullmatch(name)))


def _arguments(program: Program, unit_id: UnitId) -> dict[str, Value] | None:
    unit, language = program.unit(unit_id), program.language(unit_id.path)
    if unit.kind != "function" or program.is_test(unit_id.path):
        return None
    facts, semantics = NO_FACTS, semantics_of(language)
    if not semantics.is_public(program, unit_id):
        if not semantics.can_be_imported(program, unit_id):
            return None
        facts = program.rules_for(unit_id.path).all_kinds - HARMED_BY_CONTENT
    values = {}
    for parameter in unit.parameters:
        if parameter.name not in language.receivers and not is_harmless_type(program, unit_id, parameter.annotation):
            note = f"`{parameter.name}` comes from a caller of the public `{unit.symbol}`"
            step = Step(Site(*unit_id, parameter.row), note, "source")
            values[parameter.name] = Value(
                (Taint("argument", f"argument {parameter.name}", facts=facts, steps=(step,)),)
            )
    return values


def _fields_set_by_callers(program: Program, owner: UnitId) -> Value:
    found: dict[str, list[Value]] = {}
    for method in (owner, *program.children(owner)):
        if arguments := _arguments(program, method):
            summary = flow_of(program, method).summary
            substitution = Substitution(program.rules_for(owner.path), arguments.get, Site(*method, 0))
            for name, field in (summary.changes.get(summary.receiver, UNKNOWN).fields or {}).items():
                if (value := substitution.value(field)).all_taints():
                    found.setdefault(name, []).append(value.mapped(lambda taint: taint.knowing(MEANT_FOR_SETTINGS)))
    return record({name: _in_brief(any_of(values)) for name, values in found.items()})


def _in_brief(field: Value) -> Value:
    """Every method gets every field, so a large one is kept as a few examples of what it holds."""
    taints = field.all_taints()
    if len(taints) <= _MOST_IN_A_FIELD:
        return field
    return Value(tuple(sorted(taints, key=lambda taint: len(taint.facts))[:_MOST_IN_A_FIELD]), field.library)


_configured: Query[UnitId, Value] = Query("configured", _fields_set_by_callers, Value)
