"""Passwords, keys and tokens that are written in the code (CWE-798). No message repeats the value."""

import re
from collections.abc import Iterator

from scanner.checks.development import is_in_file_named, is_under_a_test_for_development
from scanner.checks.seeded_accounts import accounts_in
from scanner.checks.settings import with_fallback
from scanner.checks.subject import Subject, first
from scanner.checks.written_secrets import (
    SETTINGS,
    Found,
    Opens,
    is_an_id_alone,
    is_public_by_design,
    is_unused_in_production,
    opens_much,
    row_of,
)
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim, Confidence, Severity
from scanner.program.name_hints import LOGIN, Words
from scanner.program.syntax import (
    argument,
    called_name,
    chain_names,
    given_for,
    last_name,
    option,
    receiver_of,
    strings_in,
    text_of,
)
from scanner.program.unit_index import Store
from scanner.secrets.literals import is_blank, is_secret, signs_for_the_app
from scanner.secrets.names import SecretKind, secret_kind
from scanner.secrets.values import PRIVATE_KEY_START, find_credentials, looks_random

LIVE_KEY_HINTS = ("akia", "ghp_", "github_pat_", "glpat-", "_live_", "sk-ant-", "sk-proj-")
HINTS = (
    *LIVE_KEY_HINTS,
    *sorted(Words("pass pw secret key token credential :// admin root jwt fernet hmac hashsync aiza xox auth _user(")),
    *("insert into", "@tcp(", "@unix(", "users = {"),
)

# In a file's name.
_MADE_UP = Words("example sample template dist fake mock ci test tester testlib runtests quicktest fixtures factories")
_FOR_TESTS = Words("test testing fake dummy")  # `TestingConfig`, `create_test_data`
_LOCAL_HOST = re.compile(r"@(?:[\w-]+|127\.0\.0\.1)(?:[:/]|$)")
_REMOTE_HOST = re.compile(r"\bhost=(?!127\.)[\w-]+\.")
_READERS = ("get", "read", "load", "fetch", "lookup")  # `get_secret("db")` is given a secret's name
_ON_ENTRIES = Words("get read lookup set put has pop delete remove setting config option")  # `get(key, default)`
_TRANSLATIONS = Words("locale locales lang translations i18n docs")
_EXAMPLE = re.compile(r"example|your[_-]|xxxx|\.\.\.", re.IGNORECASE)
_PATTERN = re.compile(r"\(\?|\\S|\[\^?\\[wds]|\[\^.{0,80}\][+*]|\\[wd][+*]")
_ACTION = re.compile(r"[a-z]+(?:[-/.][a-zA-Z]+)+")
_REPEATS = re.compile(r"(\w{3,8})\1\1")
_PLAIN_TEXT = re.compile(r"^.?$|^/[\w./-]*$|\.html$|^(?:\S+ ){8}")
_SETTING_NAME = re.compile(r"[a-z][a-zA-Z-]*+(?:\.[a-z][a-zA-Z-]*+){2,}")
_NOT_VALUES = Words(
    "placeholder placeholders forbidden banned css classes labels widgets icons errors messages help example examples"
)
_LOGIN_FIELDS = Words("user username login email host")
_ADMINISTRATOR = Words("admin administrator superuser superadmin")
_FIRST_ACCOUNT = Words("default initial master")
_BARE = ("secret", "SECRET", "secretKey", "secret_key")
_WHOLE_FILE = ("", "exports", "default", "defaults", "development", "production")
_MAKES = Words("create insert save add hash set register commit upsert")
_SERVERS = Words("db database mysql mariadb postgres pg mongo redis rabbitmq broker ldap bind smtp mail")
_CHECKS = Words("auth check verify validate")
_SERVICES = Words("db admin database mysql postgres root default")
# What the client sends is checked as a credential, so its value need not look like one as much.
_WHEN_SENT: dict[SecretKind | None, SecretKind] = {"maybe": "token", "token": "password"}


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    if is_in_file_named(code, _MADE_UP) or _TRANSLATIONS.intersection(re.split("[/.]", code.unit_id.path)):
        yield from live_key_claims(subject)
        return
    stored = (
        each for store in code.index.stores if not _is_about_secrets(code, store) for each in _stored(code, store)
    )
    credentials = sorted(set(_credentials(code)))
    found = sorted({*stored, *_used(code), *credentials})
    if not found:
        return
    is_for_tests = bool(code.unit.binds) and code.unit.kind != "statement" and _FOR_TESTS.within(code.name)
    found = [it._replace(is_lead=it.is_lead or is_for_tests or is_unused_in_production(code, it)) for it in found]
    found = [it._replace(is_lead=it.is_lead or is_public_by_design(code, it)) for it in found]
    yield from live_key_claims(subject) if is_for_tests else ()
    passwords = (each for each in found if each.kind == "password")
    for each in first(sorted(passwords, key=lambda each: (each.is_lead, not opens_much(code, each)))):
        yield _claim(subject, each, "low" if each.is_lead else "medium")
    keys: dict[object, Found] = {}
    issued = {each.message for each in credentials}
    for each in sorted((each for each in found if each.kind != "password"), key=lambda each: not each.name):
        keys.setdefault(each.values or each.row, each)  # one key is one finding, however often it is written
    for each in keys.values():
        best = next((other for other in found if other.row == each.row and other.message in issued), each)
        is_sure = best.message in issued and not best.values  # a provider's own format
        confidence: Confidence = "low" if best.is_lead else "high" if is_sure else "medium"
        yield _claim(subject, best._replace(message=each.message), confidence)


def _claim(subject: Subject, found: Found, confidence: Confidence) -> Claim:
    rule = "hardcoded-password" if found.kind == "password" else "hardcoded-key"
    severity: Severity | None = None if opens_much(subject.code, found) else "low"
    return subject.claim(rule, found.row, found.message, severity=severity, confidence=confidence)


def secret_literals(code: TracedCode) -> set[str]:
    """The strings behind `claims`, and those that it passes over: a unit's later passwords, and those of tests."""
    stored = (each for store in code.index.stores for each in _stored(code, store))
    return {value for each in (*stored, *_used(code)) for value in each.values if value.strip()}


def _used(code: TracedCode) -> list[Found]:
    """The secrets that are known by what is done with them, as opposed to the name that they are stored under."""
    return [
        *_compared(code),
        *_passed(code),
        *_defaults(code),
        *_unnamed_defaults(code),
        *_basic_accounts(code),
        *accounts_in(code),
        *_private_keys(code),
    ]


def live_key_claims(subject: Subject) -> Iterator[Claim]:
    """Only keys that a provider issued, for code in which other secrets are made up."""
    return (_claim(subject, each, "high") for each in _credentials(subject.code, live_only=True))


def _literal(code: TracedCode, value: ir.Expr) -> tuple[str | None, str]:
    """The text that is written here, or that stands in when the environment has none; and the verb for which."""
    if issued := next(filter(looks_random, _alternatives(value)), None):
        return issued, "falls back on"
    if isinstance(value, ir.Lambda):
        return _returned_text(value), "is"
    if isinstance(value, ir.Call) and called_name(value) == "encode":
        return text_of(receiver_of(value)), "is"
    if isinstance(value, ir.Call | ir.Binary):
        fallback, is_fallback = with_fallback(code, value)
        return text_of(fallback) if is_fallback else None, "falls back on"
    return text_of(value), "is"


def _returned_text(function: ir.Lambda) -> str | None:
    """Of a callback that hands a library its key."""
    last = function.body[-1] if function.body else None
    return text_of(last.value) if isinstance(last, ir.Return) else None


def _alternatives(value: ir.Expr) -> Iterator[str]:
    """The texts among `a or b` and `a if test else b`."""
    arms = (value.then, value.otherwise) if isinstance(value, ir.Conditional) else ()
    for arm in (value.left, value.right) if isinstance(value, ir.Binary) and value.op == "or" else arms:
        yield from filter(None, (text_of(arm), *_alternatives(arm)))


def _stored(code: TracedCode, store: Store) -> Iterator[Found]:
    if kind := secret_kind(store.name):
        value, verb = _literal(code, store.value)
        if store.name == "KEY" and store.how == "variable" and _is_a_cipher_key(code, store, value):
            kind = "key"
        if value and _SETTING_NAME.fullmatch(value) and store.name.upper().endswith(("KEY", "PROPERTY")):
            return
        if value and is_secret(kind, _full_name(code, store), value, signs_in=_signs_in(code, store)):
            opens = _opened_by(code, store, kind)
            if opens == "service" and with_fallback(code, store.value)[1]:
                opens = "shared"
            is_lead = verb != "is" and store.name == "PASSWORD"  # it opens nothing unless the database was given it too
            is_lead = is_lead or (opens == "app" and is_under_a_test_for_development(code, store.value))
            message = f"`{store.name}` {verb} a secret written in the code."
            yield Found(store.row, kind, message, (value,), opens, store.name, is_lead)


def _opened_by(code: TracedCode, store: Store, kind: SecretKind) -> Opens:
    name = store.name
    if kind == "password":
        is_named = _ADMINISTRATOR.within(name) or (_FIRST_ACCOUNT.within(name) and code.unit.kind != "function")
        return "account" if (is_named or _makes_an_administrator(code)) and not _SERVERS.within(name) else "service"
    if name == "KEY" and kind == "key":
        return "app" if code.unit.kind == "statement" else "service"
    if name in _BARE and (store.how == "entry" or code.unit.kind == "class"):
        # It takes its meaning from where it stands: `session: {secret}`, `bucket: {secretKey}`, a table of emoji.
        owner = _owner(code, store) if store.holder else code.name
        is_a_setting = SETTINGS.within(owner) or (owner in _WHOLE_FILE and SETTINGS.within(code.unit_id.path))
        return "app" if is_a_setting or (owner and signs_for_the_app(f"{owner} secret")) else "service"
    return "app" if signs_for_the_app(name) else "service"


def _makes_an_administrator(code: TracedCode) -> bool:
    return all(words.within(code.name) or not words.isdisjoint(code.words) for words in (_ADMINISTRATOR, _MAKES))


def _is_a_cipher_key(code: TracedCode, store: Store, value: str | None) -> bool:
    """Bytes of a length that AES takes."""
    is_bytes = re.search(r"""= b["']|(?:String|\]) KEY = "[^"._]*\d""", code.unit.text[store.row]) is not None
    return len(value or "") in (16, 24, 32) and is_bytes


def _is_about_secrets(code: TracedCode, store: Store) -> bool:
    """Whether it is an entry in a table of labels, names, routes, styles, or values that the app refuses."""
    if store.how not in ("entry", "item") or store.holder is None or secret_kind(store.name) is None:
        return False
    text = text_of(store.value) or ""
    if "/" in store.name and _ACTION.fullmatch(text):
        return True
    entries = store.holder.entries if isinstance(store.holder, ir.Entries) and text == store.name else ()
    if len(entries) > 1 and all(text_of(key) == text_of(value) for key, value in entries[:20]):
        return True
    return _NOT_VALUES.within(_owner(code, store))


def _owner(code: TracedCode, store: Store) -> str:
    """The name of the call, variable or entry that holds the table which it stands in."""
    outer = code.index.parent(store.holder) if isinstance(store.holder, ir.Entries) else store.holder
    if isinstance(outer, ir.Entries):
        return next((text_of(key) or "" for key, value in outer.entries if value is store.holder), "")
    if isinstance(outer, ir.Keyword):
        return outer.name or ""
    return last_name(outer.targets[0] if isinstance(outer, ir.Assign) else outer)


def _full_name(code: TracedCode, store: Store) -> str:
    """A bare `secret` is named by what it is given to: `session({secret: "…"})`."""
    return f"{_owner(code, store)} secret" if store.name == "secret" else store.name


def _signs_in(code: TracedCode, store: Store) -> bool:
    """Whether a user's name stands beside the value, or its own name tells whose it is."""
    if store.holder is None:
        return _SERVICES.within(store.name)
    fields = store.holder.entries if isinstance(store.holder, ir.Entries) else ()
    named = [(text_of(key), text_of(value)) for key, value in fields[:20]]
    named += (
        [(each.name, text_of(each.value)) for each in store.holder.keywords]
        if isinstance(store.holder, ir.Call)
        else []
    )
    return any(name and value and _LOGIN_FIELDS.ends(name) and value.lower() != name.lower() for name, value in named)


def _compared(code: TracedCode) -> Iterator[Found]:
    for comparison in (each for each in code.index.comparisons if each.op in ("==", "!=")):
        for held, written in ((comparison.left, comparison.right), (comparison.right, comparison.left)):
            sent = [each.field for each in code.chosen(held)] if text_of(written) else []
            for name in (last_name(held), *(sent if len(sent) == 1 else ())):
                kind = _WHEN_SENT.get(secret_kind(name), secret_kind(name)) if sent else secret_kind(name)
                if kind and is_secret(kind, name, text_of(written), signs_in=True):
                    is_a_default = not sent and SETTINGS.within(*chain_names(held))  # which the app refuses
                    # A value that no client sent is as often tested for a mark that means "not set yet".
                    lets_in = sent or LOGIN.within(code.name) or _CHECKS.within(code.name)
                    message, values = f"`{name}` is checked against a secret written in the code.", strings_in(written)
                    opens: Opens = "account" if lets_in else "service"
                    yield Found(comparison.row, "password", message, tuple(values), opens, is_lead=is_a_default)


def _passed(code: TracedCode) -> Iterator[Found]:
    for call in code.index.calls:
        if any(_may_be_a_secret(given) for given in call.args) or option(call, "Key"):
            for name, given in _secret_arguments(code, call):
                kind = secret_kind(name)
                if kind and (value := _literal(code, given)[0]) and is_secret(kind, name, value, signs_in=True):
                    noun = "password" if kind == "password" else "key"
                    message = f"`{called_name(call)}` is given a {noun} written in the code."
                    written = given.body[-1] if isinstance(given, ir.Lambda) else given
                    opens: Opens = "app" if signs_for_the_app(name) else "service"
                    if kind == "password" and _makes_an_administrator(code):
                        opens = "account"
                    yield Found(written.row, kind, message, (value,), opens)


def _defaults(code: TracedCode) -> Iterator[Found]:
    """A variable of any name that is read from the environment, and given a text where that has none."""
    stores = code.index.stores if "getenv(" in code.lower_text else ()
    variables = [each for each in stores if each.how == "variable" and not secret_kind(each.name)]
    reads = ((each.name, each.value) for each in variables if isinstance(each.value, ir.Call))
    names = {name: text_of(call.args[0]) for name, call in reads if call.args and called_name(call).lower() == "getenv"}
    for store in variables:
        if (name := names.get(store.name)) and text_of(store.value):
            yield from _stored(code, store._replace(name=name))


def _unnamed_defaults(code: TracedCode) -> Iterator[Found]:
    """The app's key, wherever it is read with a fallback: `return getConfig("session.secret", "…")`."""
    for string in code.index.strings if "secret" in code.lower_text else ():
        read = code.index.parent(string)
        if isinstance(read, ir.Call | ir.Binary):
            name = text_of(argument(read, 0)) if isinstance(read, ir.Call) else last_name(read.left)
            if name and signs_for_the_app(name) and with_fallback(code, read) == (string, True):
                yield from _stored(code, Store(name, read, "variable", None, string.row))


def _basic_accounts(code: TracedCode) -> Iterator[Found]:
    """The map of users to passwords that a middleware is given, in a language whose options are no maps."""
    calls = code.index.calls if code.language.declares_types else ()
    given = (code.written(each) for call in calls if called_name(call).startswith("BasicAuth") for each in call.args)
    for table in (value for owner, value in given if owner is code and isinstance(value, ir.Entries)):
        for _, password in table.entries:
            if (value := text_of(password)) and is_secret("password", "password", value, signs_in=True):
                message = "An account's password is written in the code."
                yield Found(password.row, "password", message, (value,), "account")


def _may_be_a_secret(given: ir.Expr) -> bool:
    """A quick look, since finding what a call runs is slow."""
    if isinstance(given, ir.Lambda):
        return _returned_text(given) is not None
    if isinstance(given, ir.Call):
        return bool(given.args[1:] or given.keywords) or text_of(receiver_of(given)) is not None
    text = text_of(given.right if isinstance(given, ir.Binary) and given.op == "or" else given)
    return text is not None and not _PLAIN_TEXT.search(text[:200])


def _secret_arguments(code: TracedCode, call: ir.Call) -> Iterator[tuple[str, ir.Expr]]:
    """Positional arguments, each with a name that says what it is."""
    name = called_name(call)
    if callee := code.callee(call):
        only_verifies = name.startswith(("verify", "check"))
        passed = () if only_verifies else code.passed(call, callee)
        if not (name.startswith(_READERS) and len(call.args) == 1):
            for parameter, given in passed:
                names_an_entry = parameter == "key" and given is argument(call, 0) and _ON_ENTRIES.within(name)
                if not names_an_entry and any(given is each for each in call.args):
                    yield parameter, given
        return
    spelt = ".".join(chain_names(call)[-2:])  # for a library that was handed over: `self.jwt.encode`
    rule = code.operation(call, "takes a secret") or code.rules.operations.get((spelt, "takes a secret"))
    for part, places in rule.arguments.items() if rule else ():
        if secret := given_for(call, places):
            yield "SECRET_KEY" if part == "key" else part, secret


def _credentials(code: TracedCode, *, live_only: bool = False) -> Iterator[Found]:
    for string in code.index.strings:
        text = text_of(string) or ""
        for credential in find_credentials(text) if len(text) >= 12 else ():
            value = text[credential.start : credential.stop]
            is_wanted = not live_only or (
                any(hint in value.lower() for hint in LIVE_KEY_HINTS) and not _REPEATS.search(value[:200])
            )
            is_a_sentence = " " in text.strip() and not all("=" in word for word in text.split())
            in_prose = credential.description.startswith("a password") and is_a_sentence
            in_prose = in_prose or "example:" in text[: credential.start].lower()
            if is_wanted and not (in_prose or is_blank(value) or _EXAMPLE.search(value) or _PATTERN.search(value)):
                message, values = f"The code holds {credential.description}.", () if credential.is_issued else (value,)
                names_no_server = "dbname=" in text and not _REMOTE_HOST.search(text)
                is_local = bool(_LOCAL_HOST.match(text, credential.stop) or names_no_server) and not looks_random(value)
                is_shared = is_local or value.startswith("AIza") or "sentry" in text  # made to be shipped in clients
                opens: Opens = "shared" if is_shared or is_an_id_alone(code, value) else "service"
                yield Found(row_of(code, string, value), "key", message, values, opens)


def _private_keys(code: TracedCode) -> Iterator[Found]:
    for string in code.index.strings:
        text = text_of(string) or ""
        if (header := PRIVATE_KEY_START.search(text)) and len(text) - header.end() > 100:
            yield Found(string.row, "key", "The code holds a private key.")
