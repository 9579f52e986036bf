"""Settings that switch a protection off. `settings.toml` lists them."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from scanner.checks.development import (
    has_a_production_server,
    is_for_development,
    is_replaced_in_production,
    is_to_be_filled_in,
)
from scanner.checks.subject import Subject, advice
from scanner.checks.written_secrets import SETTINGS
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim, Confidence
from scanner.program.name_hints import Words
from scanner.program.requirements import is_required
from scanner.program.syntax import argument, called_name, chain_names, last_name, option, receiver_of, text_of
from scanner.program.unit_index import Store
from scanner.secrets.names import kind_to_hide, secret_kind


class Setting(Struct, frozen=True, forbid_unknown_fields=True):
    names: tuple[str, ...]
    unsafe: str  # a pattern for the value, written in lower case; a list is matched item by item
    rule: str
    message: str
    library: str = ""
    only_first: bool = False  # of a list, whose other items are there for old data
    holders: tuple[str, ...] = ()  # the calls or objects that it must be given to; if none, it stands by itself
    before: str = ""  # the release from which it does little harm
    never_for: tuple[str, ...] = ()  # with the holder `?`, which is any call or object


_WRITTEN = tomllib.loads(Path(__file__).with_name("settings.toml").read_text(encoding="utf-8"))
_SETTINGS: dict[str, list[Setting]] = {}
for _setting in msgspec.convert(_WRITTEN["setting"], list[Setting]):
    for _name in _setting.names:
        _SETTINGS.setdefault(_name, []).append(_setting)

HINTS = (*sorted({name.lower() for name in _SETTINGS}), ".run(", "serveindex")

# A deployment often starts the app in another way, or with further settings.
_UNLESS_OVERRIDDEN = frozenset({"debugger", "debug-mode", "any-host", "open-cors", "open-management"})
_SENDS_CREDENTIALS = re.compile(r"passw|authorization|\bauth\b|api.?key|token|secret|sasl")
_CONNECTS = re.compile(r"http|\bur[li]\b|requests|client|ssl|tls|connect")
_ONLY_READS = Words("parser parse reader read loader load loads decoder save delete copy")  # and connects to nothing
_NO_CLIENTS = Words("defaults createserver")
_ENGINES = re.compile(
    r"(?i:jinja|templat|nunjucks|swig|twig|tornado|\.env\b)|Environment|Engine|Loader|Application|OPTIONS\W+[:\[{]"
)
_TRUE = frozenset({"true", "1"})
_ENVIRONMENT_READERS = Words("getenv env environ envbool config")


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    for store in (*code.index.stores, *_by_position(code)):
        for setting in _SETTINGS.get(store.name, ()):
            value, is_fallback = with_fallback(code, store.value)
            is_unsafe = any(
                re.fullmatch(setting.unsafe, each) for each in _spellings(value)[: 1 if setting.only_first else None]
            )
            if is_unsafe and _is_placed(code, store, setting):
                yield _claim(subject, store, setting, is_fallback=is_fallback)


def _claim(subject: Subject, store: Store, setting: Setting, *, is_fallback: bool) -> Claim:
    code, rule = subject.code, setting.rule
    message = setting.message.format(name=store.name) + " unless the environment says otherwise" * is_fallback
    claim = subject.claim(rule, store.row, f"{message}.", library=setting.library)
    confidence: Confidence = "medium" if is_fallback or rule in _UNLESS_OVERRIDDEN else "high"
    is_minor = is_fallback or (rule == "debugger" and _is_on_a_developers_machine(code, store))
    is_minor = is_minor or (rule == "debug-mode" and not _is_deployed_setting(code, store))
    is_minor = is_minor or (store.name == "check_hostname" and _trusts_its_own_authority(code))
    is_minor = is_minor or (rule == "open-cors" and not _allows_credentials(code))
    if rule == "unverified-tls":
        confidence = (
            "high"
            if store.how == "keyword" and _SENDS_CREDENTIALS.search(code.lower_text) and not is_fallback
            else "medium"
        )
        if _can_be_turned_on(code, store):
            confidence = "low"
    if is_for_development(code, store.value, advice()[rule].unless_tested) or is_replaced_in_production(
        code, store.name
    ):
        confidence = "low"
    if store.name == "check_hostname" and "poolmanager" in code.lower_text and "assert_hostname" not in code.text:
        confidence = "low"  # urllib3 then matches the name itself
    if rule == "autoescape-off" and store.how in ("entry", "item") and not _reaches_an_engine(code, store):
        confidence = "low"
    if setting.before and is_required(code.program, code.unit_id.path, setting.before):
        confidence = "low"
    return replace(claim, severity="low" if is_minor else claim.severity, confidence=confidence)


def _reaches_an_engine(code: TracedCode, store: Store) -> bool:
    """Whether a template engine is named where the table is written, or where its file uses it."""
    statement = next((each for each in code.index.around(store.value) if isinstance(each, ir.Stmt)), None)
    if statement is None or _ENGINES.search("\n".join(code.unit.text[statement.row : store.row + 1])):
        return True
    kept = statement.targets[0] if isinstance(statement, ir.Assign) else None
    name = last_name(store.holder if store.how == "item" else kept) or code.name
    uses = re.compile(rf"\b{re.escape(name)}\b")
    texts = ("\n".join(unit.text) for unit in code.program.scope(code.unit_id.path).units.values())
    return any(uses.search(text) and _ENGINES.search(text) for text in texts)


def _is_deployed_setting(code: TracedCode, store: Store) -> bool:
    """As opposed to one in a launcher's environment, a table, or a file of variables that is there to be copied."""
    if store.how == "entry" and not SETTINGS.within(code.unit_id.path, code.unit.symbol):
        return False
    return not is_to_be_filled_in(code) and last_name(store.holder) != "environ"


def _trusts_its_own_authority(code: TracedCode) -> bool:
    return "CERT_NONE" not in code.text and ("load_verify_locations" in code.text or "cafile" in code.text)


def _can_be_turned_on(code: TracedCode, store: Store) -> bool:
    """It is one of two clients, a default that options replace, or a server's check of its clients."""
    others = (code.constant(each.value) for each in code.index.stores if each.name == store.name)
    if store.how == "entry" and any(each and each.value is True for each in others):
        return True
    # `defaults(options, {…})` fills in what is missing, but `request.defaults({…})` makes a client.
    calls = (each for each in code.index.around(store.value) if isinstance(each, ir.Call))
    names = (called_name(call) for call in calls if called_name(call) != "defaults" or len(call.args) > 1)
    return "requestCert" in code.text or _NO_CLIENTS.within(*names)


def _allows_credentials(code: TracedCode) -> bool:
    units = code.program.scope(code.unit_id.path).units.values()
    return any(row.startswith("CORS_ALLOW_CREDENTIALS = True") for unit in units for row in unit.text[:1])


def _is_on_a_developers_machine(code: TracedCode, store: Store) -> bool:
    """`app.run(debug=True)` serves the loopback address alone, and is not run at all under another server."""
    if not isinstance(call := store.holder, ir.Call) or called_name(call) != "run":
        return False
    host = argument(call, 0, "host")
    is_loopback = (
        (code.string(host) or "").startswith(("127.", "localhost")) if host else not code.may_pass_options(call, 0)
    )
    return is_loopback or has_a_production_server(code)


def _by_position(code: TracedCode) -> Iterator[Store]:
    """`set_header("Name", value)` and `app.run(host, port, debug)` store a value under a name too."""
    for call in code.index.calls:
        if len(call.args) > 2 and called_name(call) == "run" and _is_flasks(code, call):
            yield Store("debug", call.args[2], "keyword", call, call.row)
        if called_name(call) == "serveIndex":
            yield Store("show_index", ir.Const(call.row, True), "keyword", call, call.row)
        if len(call.args) == 2 and "-" in (name := text_of(call.args[0]) or "") and called_name(call) != "get":
            yield Store(name, call.args[1], "item", call.callee, call.row)


def _is_flasks(code: TracedCode, call: ir.Call) -> bool:
    return code.library(call.callee).startswith(("flask.", "quart.")) or chain_names(call) == ["app", "run"]


def _is_placed(code: TracedCode, store: Store, setting: Setting) -> bool:
    if store.how == "default":
        return False
    holder = store.holder
    if isinstance(holder, ir.Entries):
        outer = (node for node in code.index.around(holder) if isinstance(node, ir.Call | ir.Assign))
        found = next(outer, None)
        holder = found.targets[0] if isinstance(found, ir.Assign) else found
    if store.name == "debug" and store.how == "variable":  # a field of Pydantic's settings
        return (
            setting.rule == "debug-mode"
            and "settings" in setting.holders
            and "BaseSettings" in code.text.partition("\n")[0]
        )
    if "?" in setting.holders:
        reads = store.name == "verify" and (
            _ONLY_READS.ends(last_name(store.holder)) or not _may_connect(code, store.holder)
        )
        return store.holder is not None and last_name(store.holder) not in setting.never_for and not reads
    if setting.holders:
        return "*" in setting.holders or not set(setting.holders).isdisjoint(chain_names(holder))
    if store.name == "DEBUG" and store.how == "entry" and text_of(store.value) is None:
        return _spellings(store.value) != ["1"]  # as in a table of log levels
    if store.how == "variable" and store.name == "DEBUG":
        return code.language.holds_settings or bool(
            re.search("settings|config", code.unit_id.path + code.unit.symbol, re.I)
        )
    return store.how != "variable" or code.unit.kind != "function"


def _may_connect(code: TracedCode, holder: ir.Expr | None) -> bool:
    """A project's own `verify` may be of anything: an address, a signature."""
    own = code.definition(holder.callee) if isinstance(holder, ir.Call) else None
    return own is None or any(_CONNECTS.search(each.lower_text) for each in (code, code.other(own)))


def with_fallback(code: TracedCode, value: ir.Expr) -> tuple[ir.Expr, bool]:
    """The value, or the one that is used when the environment gives none; and whether it is the second."""
    owner, value = code.written(value)
    fallback = None
    if isinstance(value, ir.Call) and called_name(value) == "split" and isinstance(receiver_of(value), ir.Call):
        value = receiver_of(value) or value  # `getenv("HOSTS", "*").split(",")`
    if isinstance(value, ir.Call) and called_name(value) == "Field" and "BaseSettings" in owner.text.partition("\n")[0]:
        fallback = argument(value, 0, "default")
    if isinstance(value, ir.Call) and called_name(value) == "default" and isinstance(receiver_of(value), ir.Call):
        fallback = argument(value, 0)  # in a schema of the environment: `z.string().default("…")`
    if isinstance(value, ir.Binary) and value.op in ("==", "in") and _TRUE.intersection(_spellings(value.right)):
        value = value.left  # `getenv("DEBUG", "True").lower() == "true"`
        if isinstance(value, ir.Call) and called_name(value) == "lower":
            value = receiver_of(value) or value
    if isinstance(value, ir.Binary) and value.op == "or" and _ENVIRONMENT_READERS.within(*chain_names(value.left)):
        fallback = value.right
    elif isinstance(value, ir.Call) and _ENVIRONMENT_READERS.within(*chain_names(value)):
        fallback = option(value, "default") or (None if _names_a_section(value) else argument(value, 1))
    return (value, False) if fallback is None else (owner.written(fallback)[1], True)


def _names_a_section(call: ir.Call) -> bool:
    """`config.get("site", "secret")` reads an INI file."""
    section, key = (text_of(argument(call, place)) or "" for place in (0, 1))
    return section.islower() and secret_kind(section) is None and key.islower() and kind_to_hide(key) is not None


def _spellings(value: ir.Expr) -> list[str]:
    if isinstance(value, ir.Items):
        return [spelling for item in value.items for spelling in _spellings(item)] if value.items else ["[]"]
    return [str(value.value).lower()[:500]] if isinstance(value, ir.Const) else []
