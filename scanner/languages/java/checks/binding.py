"""An entity that is bound whole from the request and saved, so that the client sets its privileges too (CWE-915)."""

import re
from collections.abc import Iterator

from scanner.checks.subject import Subject, first
from scanner.dataflow.traced_code import TracedCode, reach
from scanner.languages.java.declarations import field_marks, fields_of, mark_named
from scanner.languages.java.linking.types import lineage
from scanner.model import ir
from scanner.model.findings import Claim, Step
from scanner.program.name_hints import is_privileged_field
from scanner.program.syntax import called_name, words_in
from scanner.program.targets import Instance

_SAVES = re.compile(r"save(?:AndFlush|OrUpdate)?|persist|merge|insert(?:Selective)?|updateBy(?:Id|PrimaryKey\w*)")


def bound_entities(subject: Subject) -> Iterator[Claim]:
    if not subject.always("authorization"):
        yield from first(_bound_whole(subject))


def _bound_whole(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    bound = {each.name for each in subject.route.parameters if each.holds == "schema"}
    for parameter in (each for each in code.unit.parameters if each.name in bound):
        entity = code.program.resolver.annotated(code.unit_id, parameter.annotation, set())
        fields = list(_open_fields(code, entity)) if isinstance(entity, Instance) else []
        if not fields or _limits_binding(code):
            continue
        calls = [(each, call) for each in reach(code) for call in each.index.calls]
        overwritten = {called_name(call).lower().removeprefix("set") for _, call in calls}
        fields = [name for name in fields if not overwritten & {name.lower(), name.lower().removeprefix("is")}]
        for owner, call in calls if fields else ():
            if _SAVES.fullmatch(called_name(call)) and any(_is_as_sent(owner, given) for given in call.args):
                message = f"`{parameter.name}` is saved as the client sent it, which lets the client set `{fields[0]}`."
                steps = (subject.entry(), Step(owner.site(call), "it is saved"))
                yield subject.claim("mass-assignment", parameter, message, *steps)


def _open_fields(code: TracedCode, entity: Instance) -> Iterator[str]:
    for class_id in lineage(code.program.resolver, entity.unit_id, set()):
        for name, declared in fields_of(code.program.unit(class_id)).items():
            marks = field_marks(declared)
            is_closed = mark_named(marks, "JsonIgnore", "Transient") or {"read", "only"} <= words_in(marks)
            if is_privileged_field(name) and not is_closed:
                yield name


def _limits_binding(handler: TracedCode) -> bool:
    siblings = handler.program.children(handler.parent.unit_id) if handler.parent else []
    return any("llowedFields" in handler.other(each).text for each in siblings)


def _is_as_sent(code: TracedCode, given: ir.Expr) -> bool:
    is_parameter = isinstance(given, ir.Name) and all(each.value is None for each in code.index.reaching(given))
    return is_parameter and any(each.field == "*" for each in code.chosen(given))
