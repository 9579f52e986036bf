"""Templates that print a stored password or the insides of an error."""

from collections.abc import Iterator

from scanner.checks.subject import Subject, first
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.name_hints import ACCOUNT, Words, is_stored_password
from scanner.program.outline import outline_of, spelling
from scanner.program.syntax import chain_names, text_of

HINTS = ("passw", "__dict__", "traceback", ".stack")

_ROWS = Words("u row")
_ERRORS = Words("e error err exception exc")
_INSIDES = Words("__dict__ __traceback__ traceback stack")


def claims(subject: Subject) -> Iterator[Claim]:
    printed = list(_printed(subject.code))
    is_a_form = "v-model" in subject.code.text or "bind:value" in subject.code.text  # it shows what is being typed
    for field in first(each for each in printed if _is_an_accounts_password(each) and not is_a_form):
        if not _is_left_out(subject.code, field, printed):
            yield subject.claim("data-exposure", field, f"The page shows the stored `{field.name}`.")
    for field in first(each for each in printed if each.name in _INSIDES and chain_names(each)[0] in _ERRORS):
        yield subject.claim("error-exposure", field, "The page shows the insides of an error.")


def _printed(code: TracedCode) -> Iterator[ir.Attribute]:
    fields = (each for each in outline_of(code.unit).mentions if isinstance(each, ir.Attribute))
    for field in fields:
        holder = next(
            (outer for outer in code.index.around(field) if isinstance(outer, ir.Stmt | ir.Conditional)), None
        )
        is_called = isinstance(call := code.index.parent(field), ir.Call) and call.callee is field
        if isinstance(holder, ir.Evaluate) and not is_called and chain_names(holder.value)[:1] != ["console"]:
            yield field


def _is_left_out(code: TracedCode, field: ir.Attribute, printed: list[ir.Attribute]) -> bool:
    """Whether the view writes out a dictionary with the other fields that the page reads beside it, and not this."""
    beside = {each.name for each in printed if spelling(each.value) == spelling(field.value)} - {field.name}
    stores = [each for view in code.program.callers(code.unit_id) for each in code.other(view).index.stores]
    literals = (each.holder for each in stores if isinstance(each.holder, ir.Entries) and each.name in beside)
    keys = ({text_of(key) for key, _ in literal.entries} for literal in literals)
    is_written_out = any(None not in each and len(each & beside) * 2 > len(beside) for each in keys)
    return is_written_out and all(each.name != field.name for each in stores)


def _is_an_accounts_password(field: ir.Attribute) -> bool:
    names = chain_names(field)[:-1]
    is_account = bool(names) and (ACCOUNT.ends(names[-1]) or names[-1] in _ROWS)
    return is_account and is_stored_password(field.name) and not any("form" in name for name in names)
