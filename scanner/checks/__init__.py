"""The built-in judge's checks that are not flows from a source to a sink. One check is one file, and one line below."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from scanner.checks import (
    account_dumps,
    bypasses,
    ciphers,
    client_privilege,
    cookies,
    cors,
    csrf,
    data_exposure,
    error_exposure,
    forms,
    hardcoded_secrets,
    hashes,
    login,
    mass_assignment,
    missing_guard,
    misuses,
    oauth,
    open_operations,
    open_servers,
    ownership,
    pages,
    password_rules,
    password_storage,
    randomness,
    secrets_in_logs,
    server_exposure,
    settings,
    tokens,
)
from scanner.checks.guards.facts import AccessFacts, access_facts
from scanner.checks.subject import Subject, advice, subject_of
from scanner.model.findings import Claim
from scanner.model.ir import UnitId
from scanner.program.shipping import is_borrowed, is_mounted, is_set_aside
from scanner.program.symbols import Program


class Check(NamedTuple):
    claims: Callable[[Subject], Iterable[Claim]]
    hints: tuple[str, ...] = ()  # it looks at a unit whose lower-case text holds one of these
    on_handlers: bool = False  # and, if this is set, at every handler


_CHECKS = (
    Check(account_dumps.claims, on_handlers=True),
    Check(bypasses.claims, bypasses.HINTS),
    Check(ciphers.claims, ciphers.HINTS),
    Check(client_privilege.claims, client_privilege.HINTS),
    Check(cookies.claims, cookies.HINTS),
    Check(cors.claims, cors.HINTS),
    Check(csrf.claims, csrf.HINTS, on_handlers=True),
    Check(data_exposure.claims, on_handlers=True),
    Check(error_exposure.claims, error_exposure.HINTS),
    Check(hardcoded_secrets.claims, hardcoded_secrets.HINTS),
    Check(hashes.claims, hashes.HINTS, on_handlers=True),
    Check(login.claims, on_handlers=True),
    Check(mass_assignment.claims, on_handlers=True),
    Check(missing_guard.claims, on_handlers=True),
    Check(oauth.claims, on_handlers=True),
    Check(open_operations.claims, open_operations.HINTS),
    Check(open_servers.claims, open_servers.HINTS),
    Check(ownership.claims, on_handlers=True),
    Check(password_rules.claims, password_rules.HINTS),
    Check(password_storage.claims, password_storage.HINTS, on_handlers=True),
    Check(randomness.claims, randomness.HINTS),
    Check(secrets_in_logs.claims, secrets_in_logs.HINTS),
    Check(server_exposure.claims, on_handlers=True),
    Check(settings.claims, settings.HINTS),
    Check(misuses.claims, ("",)),
    Check(tokens.claims, tokens.HINTS),
)
_TEMPLATE_CHECKS = (Check(forms.claims, forms.HINTS), Check(pages.claims, pages.HINTS))
# Tests are full of made-up passwords and of protections that are switched off. A real key is a leak there too.
_TEST_CHECKS = (Check(hardcoded_secrets.live_key_claims, hardcoded_secrets.LIVE_KEY_HINTS),)


def structural_claims(program: Program, reviewed: tuple[UnitId, ...], access: AccessFacts | None) -> list[Claim]:
    """The flaws of the reviewed units. Without a header's `access`, routes are found in the code that is shown."""
    found: dict[tuple[object, ...], Claim] = {}
    for unit_id in reviewed:
        for claim in _claims(program, unit_id, access):
            key = (claim.site.unit_id if advice()[claim.rule].once else claim.site, claim.rule)
            if key not in found or (found[key].confidence == "low" and claim.confidence != "low"):
                found[key] = claim
    return sorted(found.values(), key=lambda claim: (claim.site, claim.cwe, claim.rule))


def _claims(program: Program, unit_id: UnitId, access: AccessFacts | None) -> Iterator[Claim]:
    kind = program.unit(unit_id).kind
    checks: tuple[Check, ...]
    if kind in ("import", "text"):
        return
    if program.is_test(unit_id.path) and not (kind == "function" and is_mounted(program, unit_id)):
        checks, access = () if kind == "template" else _TEST_CHECKS, AccessFacts()
    else:
        shared = _TEMPLATE_CHECKS if kind == "template" else _CHECKS
        checks = (*shared, *program.language(unit_id.path).part("checks", ()))
    subject = subject_of(program, unit_id, access_facts(program, (unit_id,)) if access is None else access)
    for claim in _run(checks, subject):
        is_a_live_key = claim.rule == "hardcoded-key" and claim.confidence == "high"
        is_lead = not is_a_live_key and (
            is_set_aside(program, unit_id, claim.severity) or is_borrowed(program, unit_id.path, claim.severity)
        )
        yield replace(claim, confidence="low") if is_lead else claim
    if subject.is_hinted_by_name:  # a name deletes nothing: what it excuses is kept, as a lead
        yield from (replace(claim, confidence="low") for claim in _run(checks, subject.nameless()))


def _run(checks: tuple[Check, ...], subject: Subject) -> Iterator[Claim]:
    text = subject.code.lower_text
    for check in checks:
        if (check.on_handlers and subject.routes) or any(map(text.__contains__, check.hints)):
            yield from check.claims(subject)
