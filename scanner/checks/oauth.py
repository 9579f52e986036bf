"""OAuth callbacks that redeem a code without knowing that this browser asked for it (CWE-352)."""

import re
from collections.abc import Iterator

from scanner.checks.guards.unseen import layers_of_route
from scanner.checks.subject import Subject
from scanner.dataflow.traced_code import reach
from scanner.model.findings import Claim, Step
from scanner.program.name_hints import Words

_REDEEMS = re.compile(
    r"authorization_?code|client_?secret|(?:get|fetch|request|obtain|exchange)_?(?:oauth_?)?(?:access_?)?token"
    r"|exchange_?(?:auth\w*)?code|code_?(?:for|to)_?token"
)
_CALLBACK = Words("callback oauth oauth2 oidc redirect authorize authorized auth sso return connect login")
# PKCE and OpenID's nonce tie the code to the browser as `state` does.
_BINDS = re.compile(r"(?<!app\.)(?<!request\.)(?<!ctx\.)state|verifier|pkce|nonce|csrf(?!_exempt)")


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    if "code" not in code.lower_text or not subject.route.path or not subject.is_named(_CALLBACK):
        return
    if not any(each.channel == "query" and each.field == "code" for each in subject.chosen):
        return
    redeeming = next((each for each in reach(code) if _REDEEMS.search(each.lower_text)), None)
    if redeeming and not any(_BINDS.search(each.lower_text) for each in (*reach(code), *layers_of_route(code))):
        row = next((row for row, text in enumerate(redeeming.unit.text) if _REDEEMS.search(text.lower())), 0)
        message = f"{subject.route.label} redeems an OAuth `code` without checking a `state`."
        step = Step(redeeming.site(row), "the code is exchanged for a token")
        yield subject.claim("missing-oauth-state", code.head, message, subject.entry(), step)
