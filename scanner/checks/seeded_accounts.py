"""Accounts that the code lists or inserts with their passwords."""

import re
from collections.abc import Iterable, Iterator

from scanner.checks.records import sql_of
from scanner.checks.written_secrets import Found, row_of
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.program.name_hints import ACCOUNT, Words
from scanner.program.syntax import key_read, last_name, strings_in, text_of
from scanner.secrets.literals import is_digest, is_secret
from scanner.secrets.names import secret_kind
from scanner.secrets.values import is_account_pair

_INSERT = re.compile(r"\s*+insert\s+(?:or \w+ )?into\s+\W?(\w+)\W?\s*+(\([^)]*+\))?\s*+values\s*+\(([^)]*+)", re.I)
_INSERT_START = re.compile(r"\binsert\s", re.IGNORECASE)
_SQL_STRING = re.compile(r"""(['"])((?:(?!\1).)*+)\1""")
_TABLES = Words("credentials logins passwords usersdb")
_PRIVILEGED_NAMES = ("admin", "root", "administrator")


def accounts_in(code: TracedCode) -> list[Found]:
    return [*_tables(code), *_looped(code), *_seeded(code), *_inserted(code)]


def _tables(code: TracedCode) -> Iterator[Found]:
    """`users = [("admin", "…")]`, `USERS = {"admin": "…"}` and `auth=("deploy", "…")`."""
    for store in code.index.stores:
        value = store.value
        if (
            store.name == "auth"
            and isinstance(value, ir.Items)
            and len(value.items) == 2
            and all(map(text_of, value.items))
        ):
            passwords = tuple(strings_in(value.items[1]))
            yield Found(store.row, "password", "`auth` holds a password written in the code.", passwords)
        elif isinstance(value, ir.Items | ir.Entries) and (ACCOUNT.ends(store.name) or _TABLES.ends(store.name)):
            rows = (
                value.entries
                if isinstance(value, ir.Entries)
                else [i.items for i in value.items if isinstance(i, ir.Items)]
            )
            if any(map(_is_privileged_account, rows)) or (
                isinstance(value, ir.Entries) and _are_logins(store.name, rows)
            ):
                passwords = tuple(each for row in rows for each in strings_in(row)[1:])  # any column may be the one
                message = f"`{store.name}` lists accounts with their passwords."
                yield Found(store.row, "password", message, passwords, "account")


def _are_logins(table: str, rows: Iterable[tuple[ir.Expr | None, ...]]) -> bool:
    """`{"alice": "tulip123"}`, as opposed to the fields of one user."""
    pairs = [(text_of(row[0]) or "", text_of(row[1]) or "") for row in rows]
    return (
        table.lower().rstrip("0123456789").endswith(("users", "passwords", "credentials", "logins"))
        and len(pairs) > 1
        and all(
            name.isalpha()
            and is_account_pair(name, each)
            and not each.isalpha()
            and not each.isdigit()
            and not is_digest(each)
            and not secret_kind(name)
            for name, each in pairs
        )
    )


def _looped(code: TracedCode) -> Iterator[Found]:
    """`for name, password in [("ann", "…"), …]`."""
    for binding in code.index.bindings:
        loop = binding.node
        if isinstance(loop, ir.Loop) and isinstance(loop.target, ir.Items) and secret_kind(binding.name) == "password":
            (owner, table), columns = code.written(loop.over), list(map(last_name, loop.target.items))
            rows = (
                row.items for row in (table.items if isinstance(table, ir.Items) else ()) if isinstance(row, ir.Items)
            )
            if owner is code and (passwords := _passwords_in(columns, rows)):
                message = "Accounts are made with passwords written in the code."
                yield Found(table.row, "password", message, passwords, "account")


def _passwords_in(columns: list[str], rows: Iterable[tuple[ir.Expr, ...]]) -> tuple[str, ...]:
    cells = (cell for row in rows if len(row) == len(columns) for cell in zip(columns, row, strict=True))
    given = (text_of(value) for column, value in cells if secret_kind(column.strip()) == "password")
    return tuple(each for each in given if each and is_secret("password", "password", each, signs_in=True))


def _seeded(code: TracedCode) -> Iterator[Found]:
    """Literal rows that are bound to `INSERT INTO users (name, password) VALUES (?, ?)`."""
    for call in code.index.calls if "insert " in code.lower_text else ():
        insert = _INSERT.match(sql_of(code, call)) if len(call.args) == 2 else None
        if insert is None or not insert[2] or not ACCOUNT.ends(insert[1]):
            continue
        columns, (owner, bound) = insert[2].strip("()").split(","), code.written(call.args[1])
        passwords = _passwords_in(columns, (row.items for row in ir.walk(bound) if isinstance(row, ir.Items)))
        if passwords and owner is code:
            message = f"An account is added to `{insert[1]}` with a password written in the code."
            yield Found(bound.row, "password", message, passwords, "account")


def _is_privileged_account(row: tuple[ir.Expr | None, ...]) -> bool:
    cells = (part for part in row if isinstance(part, ir.Const) or (isinstance(part, ir.Call) and not key_read(part)))
    name, *rest = strings_in(tuple(cells)) or [""]
    return name.lower() in _PRIVILEGED_NAMES and any(
        is_account_pair(name, each) and not is_digest(each) for each in rest
    )


def _inserted(code: TracedCode) -> Iterator[Found]:
    """SQL that adds an account."""
    for string in code.index.strings if "insert" in code.lower_text else ():
        text = text_of(string) or ""
        for start in _INSERT_START.finditer(text):
            insert = _INSERT.match(text, start.start())
            if insert and ACCOUNT.ends(insert[1]) and _sets_a_password(insert[2], insert[3]):
                message = f"An account is added to `{insert[1]}` with a password written in the code."
                quoted = _SQL_STRING.findall(text, insert.start(3))  # of the later statements too
                yield Found(
                    row_of(code, string, insert[0].strip().partition("\n")[0]),
                    "password",
                    message,
                    tuple(value for _, value in quoted),
                    "account",
                )
                break


def _sets_a_password(columns: str | None, values: str) -> bool:
    given = [value.strip() for value in values.split(",")]
    named = [secret_kind(name.strip(' ("`)')) == "password" for name in columns.split(",")] if columns else []
    literals = [value.strip("'\"") for value in given if value[:1] in ("'", '"')]
    if any(named):
        literals = [
            value.strip("'\"") for value, wanted in zip(given, named, strict=False) if wanted and value[:1] in "'\""
        ]
    elif columns or len(literals) < 2 or any(map(is_digest, literals)):
        return False
    return bool(literals) and all(is_secret("password", "password", each, signs_in=True) for each in literals[:2])
