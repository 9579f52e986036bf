"""Whether the records of a model belong to someone, by the fields that it declares."""

import re

from scanner.checks.records import declarations_of, fields_of
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.program.name_hints import ACCOUNT, PERSONAL, Words
from scanner.program.syntax import called_name, last_name, words_in
from scanner.secrets.names import words_of

OWNER = Words(
    "user username owner author customer account patient member tenant recipient sender student employee buyer "
    "borrower applicant requester uploader uploadedby holder"
)

_TENANT = Words("org organization organisation workspace company")
_MAKER = Words("creator createdby")
_SHARED_AMONG = Words("users members owners participants assignee assignees assignedto")
_RELATIONS = Words("foreign relationship oneto reference")
_NO_PERSON = Words("boolean bool")
_NEVER_SIGNS_IN = Words("service services system systems application applications department departments")
_PUBLISHING = Words("author published publish slug likes upvotes votes rating views")
_BYSTANDERS = Words("updated modified edited approved reviewed deleted last")


def has_an_owner(model: TracedCode | None, *, to_change: bool = False, depth: int = 1) -> bool:
    """Whoever made a record of a shared kind does not keep it from being read, but may be alone in changing it."""
    for field, declaration in declarations_of(model):
        name, said = re.sub(r"(?:_id|Id|ID)$", "", field), words_in(declaration.value, declaration.annotation)
        is_link = name != field or not _RELATIONS.isdisjoint(said) or _RELATIONS.within(last_name(declaration.value))
        is_own = model is not None and any(declaration is each for each in model.unit.body)
        if not _NO_PERSON.isdisjoint(said) or _BYSTANDERS.within(name) or not (is_link or is_own):
            continue
        if name == "owner" and _NEVER_SIGNS_IN.intersection(targets := _targets(declaration)) and not ACCOUNT & targets:
            continue
        if _MAKER.ends(name):
            if to_change or (model is not None and PERSONAL.ends(model.name)):
                return True
        elif OWNER.ends(name) or _SHARED_AMONG.within(name) or (is_link and _links_to_an_owner(name, declaration)):
            return True
    parents = (_parent(model, declaration) for _, declaration in declarations_of(model) if depth)
    return any(has_an_owner(parent, depth=depth - 1) for parent in parents)


def is_published(model: TracedCode | None) -> bool:
    """Whether its fields show that the records are written for others to read."""
    return _PUBLISHING.within(*fields_of(model))


def _parent(model: TracedCode | None, declaration: ir.Assign) -> TracedCode | None:
    """The model that a record is a part of, since it is deleted with it."""
    link = declaration.value
    if model is None or not isinstance(link, ir.Call) or not link.args or "cascade" not in words_in(link):
        return None
    definition = model.definition(link.args[0])
    return model.other(definition) if definition and not is_published(model.other(definition)) else None


def _links_to_an_owner(name: str, declaration: ir.Assign) -> bool:
    """To an account under any name, to a tenant, or to a record that is itself somebody's."""
    return (
        _TENANT.ends(name)
        or (PERSONAL.ends(name) and len(words_of(name)) == 1)
        or not {"user", "users"}.isdisjoint(_targets(declaration))
    )


def _targets(declaration: ir.Assign) -> set[str]:
    """The words in the name of the model or table that a field links to."""
    calls = (node for node in ir.walk(declaration.value) if isinstance(node, ir.Call))
    return set(words_in(*(call.args[:1] for call in calls if _RELATIONS.within(called_name(call)))))
