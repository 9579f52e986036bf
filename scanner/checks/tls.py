"""Connections that do not check whom they talk to, or that allow broken protocols."""

from collections.abc import Iterator

from scanner.checks.development import is_for_development
from scanner.checks.subject import Subject, first
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.outline import outline_of
from scanner.program.syntax import called_name, last_name, words_in
from scanner.program.unit_index import Store

HINTS = ("verify", "ssl", "cert", "check_hostname", "policy", "tls", "rejectunauthorized")

_SWITCHES = frozenset(
    {"verify", "verify_ssl", "ssl_verify", "verify_certs", "validate_cert", "check_hostname", "rejectUnauthorized"}
)
_UNVERIFIED = frozenset({"_create_unverified_context", "CERT_NONE", "AutoAddPolicy", "WarningPolicy"})
_OLD_PROTOCOLS = frozenset({"PROTOCOL_SSLv2", "PROTOCOL_SSLv3", "PROTOCOL_TLSv1", "PROTOCOL_TLSv1_1"})


def claims(subject: Subject) -> Iterator[Claim]:
    yield from first(_unverified(subject))
    yield from first(_outdated(subject))


def _unverified(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    for store in code.index.stores:
        if _switches_off(subject, store) and not _is_optional(subject, store.value):
            yield subject.claim("unverified-tls", store.row, f"`{store.name}` is off, so any certificate is accepted.")
    for mention in outline_of(code.unit).mentions:
        compared = isinstance(code.index.parent(mention), ir.Binary | ir.Entries | ir.Conditional)
        if last_name(mention) in _UNVERIFIED and not compared and not _is_optional(subject, mention):
            yield subject.claim("unverified-tls", mention, f"`{last_name(mention)}` accepts any peer's key.")


def _switches_off(subject: Subject, store: Store) -> bool:
    if store.name not in _SWITCHES or store.how in ("variable", "default"):
        return False
    value = subject.code.constant(store.value)
    decodes_token = isinstance(store.holder, ir.Call) and called_name(store.holder) == "decode"
    return value is not None and value.value is False and not decodes_token


def _is_optional(subject: Subject, node: ir.Node) -> bool:
    """Whether it happens only when a setting asks for it."""
    tests = (outer.test for outer in subject.code.index.around(node) if isinstance(outer, ir.If))
    asked = {"verify", "insecure", "ssl", "tls", "cert", "validate"}
    return is_for_development(subject.code, node) or any(not asked.isdisjoint(words_in(test)) for test in tests)


def _outdated(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    for mention in outline_of(code.unit).mentions:
        name, parent = last_name(mention), code.index.parent(mention)
        allowed_again = name.startswith(("OP_NO_SSL", "OP_NO_TLSv1")) and isinstance(parent, ir.Unary)
        if allowed_again or (name in _OLD_PROTOCOLS and isinstance(parent, ir.Call | ir.Keyword)):
            yield subject.claim("outdated-tls", mention, f"The connection allows a broken version of TLS (`{name}`).")
