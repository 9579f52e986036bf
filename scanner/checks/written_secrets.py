"""A secret that was found in the code, and what shows that it opens anything."""

import re
from typing import Literal, NamedTuple

from scanner.checks.development import (
    is_in_file_named,
    is_named_for_development,
    is_replaced_in_production,
    is_to_be_filled_in,
    is_tooling,
)
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.program.memo import Query
from scanner.program.name_hints import Words
from scanner.program.symbols import Program
from scanner.secrets.literals import is_a_passphrase, is_stand_in, looks_chosen
from scanner.secrets.names import SecretKind, words_of
from scanner.secrets.values import looks_random

# What it opens: this app's sessions and tokens, an account here, or another service.
# A shared one goes to every installation on purpose, as a default for a service does.
Opens = Literal["app", "account", "service", "shared"]

SETTINGS = Words("config configs configuration conf cfg settings env environ secrets credentials constants")
_LOCAL_SET_UP = Words("compose dockerfile")
_SAMPLE_DATA = Words("demo sample dummy fake")
_IN_PAGES = Words("captcha recaptcha hcaptcha turnstile analytics gtag mixpanel posthog amplitude")
_KEPT_BACK = Words("secret private priv server personal admin master encryption")
_BILLED = Words("pay payment payments billing gateway checkout mail email sms aws stripe sendgrid twilio openai llm")
_AWS_SECRET = re.compile(r"(?<![\w/+])[A-Za-z0-9/+]{40}(?![\w/+])")
_COMPARED = re.compile(r"""(?:[=!]==? ?|\.starts[wW]ith\()["']([^"'\n]{1,100})["']""")


class Found(NamedTuple):
    row: int
    kind: SecretKind
    message: str
    values: tuple[str, ...] = ()  # the literals, where masking by pattern could miss them
    opens: Opens = "service"
    name: str = ""  # that it is stored under
    is_lead: bool = False


def row_of(code: TracedCode, string: ir.Const, part: str) -> int:
    rows = range(string.row, min(string.row + 200, len(code.unit.text)))
    return next((row for row in rows if part in code.unit.text[row]), string.row)


def opens_much(code: TracedCode, found: Found) -> bool:
    """Any value signs sessions or lets an account in. A service's must be one that it issued, or someone chose."""
    if found.opens == "service":
        said = set(words_of(found.name)[-1:]) if found.kind != "password" else set()  # `"token": "css_token_1x9k"`
        is_real = not found.values or any(looks_chosen(it) and said.isdisjoint(words_of(it)) for it in found.values)
        is_real = is_real or (found.kind == "password" and any(map(is_a_passphrase, found.values)))
        return is_real and not _names_the_client(code, found)
    if found.opens == "shared":
        return False
    is_a_sample = is_to_be_filled_in(code) or _SAMPLE_DATA.within(code.unit_id.path, code.name)
    return _is_generated(found) or not (is_a_sample or (found.opens == "app" and is_tooling(code)))


def _names_the_client(code: TracedCode, found: Found) -> bool:
    """An API key in a service's client, and not in the settings, tells that service which program is calling."""
    is_a_key = words_of(found.name)[-1:] in (("key",), ("apikey",)) and not _KEPT_BACK.within(found.name)
    if _BILLED.within(found.name, code.unit_id.path, code.unit.symbol):  # whoever has it spends the owner's money
        return False
    is_a_constant = code.unit.kind == "statement" and found.name.isupper()
    return is_a_key and not (is_a_constant or code.language.holds_settings or SETTINGS.within(code.unit_id.path))


def is_unused_in_production(code: TracedCode, found: Found) -> bool:
    """A generated secret of another service is a leak wherever it stands. The app's own count only once deployed."""
    is_own = found.opens == "app"
    if is_own and (is_replaced_in_production(code, found.name) or _is_refused(code.program, found)):
        return True
    is_generated = _is_generated(found)
    is_local = is_in_file_named(code, _LOCAL_SET_UP)
    if is_named_for_development(code):
        return is_own or is_local or not is_generated
    return not is_generated and is_local


def is_public_by_design(code: TracedCode, found: Found) -> bool:
    """A captcha's site key, or one that only sends events. A solver's `CAPTCHA_API_KEY` spends money."""
    if found.name == "api_secret" and "measurement_id" in code.lower_text:  # Google's Measurement Protocol
        return True
    is_a_key = found.kind != "password" and found.opens != "app" and not _KEPT_BACK.within(found.name)
    return is_a_key and _IN_PAGES.within(found.name) and words_of(found.name)[-3:-1] != ("captcha", "api")


def is_an_id_alone(code: TracedCode, value: str) -> bool:
    """AWS puts a key's id in every signed address. It opens nothing without the secret."""
    units = code.program.scope(code.unit_id.path).units.values()
    rows = (row for unit in units for row in unit.text)
    return value.startswith(("AKIA", "ASIA")) and not any(map(_AWS_SECRET.search, rows))


def _is_generated(found: Found) -> bool:
    return not found.values or any(looks_random(each) and not is_stand_in(each) for each in found.values)


def _is_refused(program: Program, found: Found) -> bool:
    """Code that asks whether the key is still the default does so to stop, or to make a new one."""
    refused = _compared_anywhere(program, "")
    return any(value == key or (len(key) > 8 and value.startswith(key)) for key in refused for value in found.values)


def _keys_compared_in(program: Program, path: str) -> list[str]:
    rows = (row for unit in program.scope(path).units.values() for row in unit.text)
    tests = (row for row in rows if "==" in row or "!=" in row or ".starts" in row)
    return [value for row in tests if "secret" in row.partition("=")[0].lower() for value in _COMPARED.findall(row)]


def _keys_compared(program: Program, _: str) -> list[str]:
    return sorted(
        {key for path in program.paths.files if not program.is_test(path) for key in _compared_in(program, path)}
    )


_compared_in = Query("keys compared in a file", _keys_compared_in, list[str])
_compared_anywhere = Query("keys compared", _keys_compared, list[str])
