"""Which judge to use, and how. A spec holds no key, so it may be stored and shown."""

import ipaddress
import math
import os
import re
from urllib.parse import parse_qsl, urlsplit

from msgspec import Struct
from msgspec.structs import replace

from scanner.judges.prompt import PROMPT_VERSION
from scanner.model.errors import InputError
from scanner.model.hashing import digest
from scanner.model.results import Usage

BUILTIN_JUDGES = {"builtin": "Built-in analyser", "builtin/local": "Built-in analyser, one function at a time"}
# Each provider is the module of its name in this package. Its variables are VENDOR_BASE_URL and VENDOR_API_KEY.
PROVIDER_ADDRESSES = {
    "openai": "https://api.openai.com/v1",
    "openai-responses": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
}
# What an estimate assumes that a model thinks before each reply. With no effort set, most think a little.
THINKING_TOKENS = {"none": 0, "minimal": 200, "low": 500, "medium": 1500, "high": 4000, "xhigh": 8000, "max": 12_000}
ANSWER_TOKENS = 200
CACHE_WRITE_SURCHARGE = 0.25  # a share of the price of a prompt token
DEFAULT_MAX_TOKENS = 16_384
DEFAULT_TIMEOUT = 300.0


class JudgeSpec(Struct, frozen=True, omit_defaults=True):
    name: str = "builtin"  # or PROVIDER/MODEL
    base_url: str = ""  # empty for the provider's own
    key_variable: str = ""  # empty for the provider's usual one
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    max_tokens: int = DEFAULT_MAX_TOKENS  # of a reply, reasoning included
    timeout: float = DEFAULT_TIMEOUT  # seconds for one request
    tight_schema: bool = False
    price_in: float | None = None  # USD per million tokens
    price_out: float | None = None
    effort: str = ""  # how much the model thinks; empty for its own default

    @property
    def is_model(self) -> bool:
        return self.name not in BUILTIN_JUDGES

    @property
    def provider(self) -> str:
        return self.name.partition("/")[0]

    @property
    def vendor(self) -> str:
        return self.provider.partition("-")[0].upper()

    @property
    def model(self) -> str:
        return self.name.partition("/")[2]

    @property
    def address(self) -> str:
        return self.base_url or PROVIDER_ADDRESSES[self.provider]

    @property
    def host(self) -> str:
        return urlsplit(self.address).hostname or ""

    @property
    def on_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def remote(self) -> bool:
        """Whether requests may leave this machine. A loopback address with a price is taken for a proxy."""
        return self.is_model and (not self.on_loopback or bool(self.price_in or self.price_out))

    @property
    def key_name(self) -> str:
        return self.key_variable or f"{self.vendor}_API_KEY"

    @property
    def sampling(self) -> dict[str, float | str]:
        """Only what the user set: some models refuse any sampling setting."""
        settings = {
            "temperature": self.temperature,
            "top_p": self.top_p,
            "seed": self.seed,
            "effort": self.effort or None,
        }
        return {name: value for name, value in settings.items() if value is not None}

    @property
    def identity(self) -> str:
        """Of all that can change a model's answer. The reply's limit cannot: a reply that reaches it is no answer."""
        return digest(self.name, self.address, self.sampling, self.tight_schema, PROMPT_VERSION)

    @property
    def assumed_reply_tokens(self) -> int:
        return min(ANSWER_TOKENS + THINKING_TOKENS[self.effort or "low"], self.max_tokens)

    def cost(self, usage: Usage) -> float | None:
        """In USD, or None when the prices are unknown."""
        if not self.is_model:
            return 0.0
        if self.price_in is None or self.price_out is None:
            return None
        tokens_in = usage.tokens_in + usage.cache_writes * CACHE_WRITE_SURCHARGE
        return (tokens_in * self.price_in + usage.tokens_out * self.price_out) / 1e6

    def with_environment(self) -> "JudgeSpec":
        """Take a missing address from the provider's variable."""
        return replace(self, base_url=self.base_url or os.environ.get(f"{self.vendor}_BASE_URL", ""))

    def checked(self) -> "JudgeSpec":
        """This spec, tidied, or an `InputError` that says what is wrong with it."""
        if not self.is_model:
            return JudgeSpec(self.name)
        if self.provider not in PROVIDER_ADDRESSES or not self.model.strip() or not self.name.isprintable():
            known = ", ".join([*BUILTIN_JUDGES, *(f"{provider}/MODEL" for provider in PROVIDER_ADDRESSES)])
            raise InputError(f"unknown judge {self.name!r}: use one of {known}")
        if self.key_variable and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.key_variable):
            raise InputError("give the name of the key's environment variable, in capitals, and not the key itself")
        if (self.price_in is None) != (self.price_out is None):
            raise InputError("give both prices, in and out, or neither")
        if self.effort and self.effort not in THINKING_TOKENS:
            raise InputError(f"the effort must be one of {', '.join(THINKING_TOKENS)}")
        _check_range("the temperature", self.temperature, 0, 2)
        _check_range("top-p", self.top_p, 0, 1)
        _check_range("the seed", self.seed, -(2**53), 2**53)
        _check_range("the reply's token limit", self.max_tokens, 1, 1_000_000)
        _check_range("the timeout", self.timeout, 0.01, 3600)
        _check_range("a price", self.price_in, 0, 1_000_000)
        _check_range("a price", self.price_out, 0, 1_000_000)
        return replace(self, base_url=_checked_address(self.base_url.strip()))


def _check_range(what: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not (least <= value <= most and math.isfinite(value)):
        raise InputError(f"{what} must be between {least:,} and {most:,}, not {value}")


def _checked_address(address: str) -> str:
    """The address is never repeated in an error, since it may hold a key."""
    if not address:
        return ""
    try:
        parts = urlsplit(address)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        if re.fullmatch(r"[0-9.]+", parts.hostname or ""):
            ipaddress.ip_address(parts.hostname or "")
    except ValueError:
        valid = False
    if not valid or not re.fullmatch(r"[!-~]{1,2000}", address):
        raise InputError("the judge's address must be an http:// or https:// URL, such as http://127.0.0.1:8080/v1")
    if "@" in parts.netloc or any(name != "api-version" for name, _ in parse_qsl(parts.query)):
        raise InputError(
            "the judge's address may hold no password, and no query but api-version: keys come from the environment"
        )
    return parts._replace(path=parts.path.rstrip("/"), fragment="").geturl()
