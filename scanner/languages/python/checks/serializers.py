"""Forms and serializers that take a user's privileges from the client, or send the password to it."""

from collections.abc import Iterator

from scanner.checks.guards.unseen import has_many_views
from scanner.checks.records import fields_of
from scanner.checks.subject import Subject
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.name_hints import ACCOUNT, PRIVILEGE, Words, is_privileged_field, is_stored_password
from scanner.program.syntax import last_name, strings_in

HINTS = ("fields =", "exclude =")

_USER_MODELS = Words("User CustomUser get_user_model")
_DJANGOS_FIELDS = frozenset({"is_staff", "is_superuser", "password"})
_PRIVILEGED_FIELDS = Words("is_staff is_superuser is_admin user_permissions")
_ONLY_READS_REQUESTS = Words("login register registration signup create delete destroy change reset")
# Where users write their own record. Elsewhere a role may be there for a manager to set, or only to be read.
_SELF_SERVICE = Words("register registration signup me self own")
_OWN_RECORD = Words("profile account settings")  # unless there are many views, and some are for managers


def claims(subject: Subject) -> Iterator[Claim]:
    meta = subject.code
    if meta.unit.kind != "class":
        return
    left_out, owner = meta.assigned("exclude"), meta.parent if meta.name == "Meta" else meta
    fields = meta.assigned("fields") or left_out
    if fields is None or owner is None:
        return
    serializes = any(base.endswith("ModelSerializer") for base in owner.library_bases)
    if not serializes and not any(
        base.endswith(("ModelForm", "UserCreationForm", "UserChangeForm", "UpdateView", "CreateView"))
        for base in owner.library_bases
    ):
        return
    model = meta.assigned("model")
    listed = set(strings_in(fields))
    if fields is left_out or "__all__" in listed:
        listed = _every_field(meta, model) - listed
    restricted = (meta.assigned("read_only_fields"), meta.assigned("extra_kwargs"))
    listed -= set(strings_in(*restricted))
    if any(isinstance(node, ir.Name) and node.id == "fields" for node in ir.walk(*restricted)):
        listed = set(filter(is_stored_password, listed))  # `read_only_fields = fields`
    listed -= {store.name for store in owner.index.stores if store.how == "variable"}  # with options of their own
    is_an_account = last_name(model) in _USER_MODELS or ACCOUNT.ends(last_name(model))
    library = "drf" if serializes else "django"
    if any(name in _PRIVILEGED_FIELDS or is_privileged_field(name) for name in listed) and not subject.always(
        "authorization"
    ):
        may_be_own = listed & _PRIVILEGED_FIELDS or _OWN_RECORD.within(owner.name)
        is_own = _SELF_SERVICE.within(owner.name) or (may_be_own and not has_many_views(meta.program, ""))
        is_likely = is_own and is_an_account and not PRIVILEGE.within(owner.name, meta.unit_id.path)
        message = f"{owner.name} lets the client write the user's privileges."
        yield subject.claim(
            "mass-assignment", fields, message, library=library, confidence=None if is_likely else "low"
        )
    if serializes and any(map(is_stored_password, listed)):
        # Another record's password is mostly one that its owner typed in, and is meant to see again.
        is_likely = is_an_account and not _ONLY_READS_REQUESTS.within(owner.name)
        message = f"{owner.name} sends the stored password to the client."
        yield subject.claim("data-exposure", fields, message, library=library, confidence=None if is_likely else "low")


def _every_field(meta: TracedCode, model: ir.Expr | None) -> set[str]:
    definition = meta.definition(model)
    declared = set(fields_of(definition and meta.other(definition)))
    return declared | _DJANGOS_FIELDS if last_name(model) in _USER_MODELS else declared
