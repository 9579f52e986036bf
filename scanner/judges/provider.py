"""What a provider's module must offer: the shape of its requests and replies, and nothing about sending them."""

from importlib import import_module
from typing import Any, Literal, Protocol, cast

from msgspec import Struct

from scanner.judges.spec import JudgeSpec
from scanner.model.results import Outcome


class Question(Struct, frozen=True):
    instructions: str
    material: str
    schema: dict[str, Any]


class Dialect(Struct, frozen=True, kw_only=True):
    """How much of its protocol a server accepts. It starts full and loses whatever the server refuses."""

    reply_format: Literal["schema", "json", "text"] = "schema"
    limit_field: str = "max_tokens"
    system_role: bool = True
    refused: frozenset[str] = frozenset()  # request fields


class Completion(Struct, frozen=True, kw_only=True):
    text: str = ""
    outcome: Outcome = "judged"  # so far as the server can tell
    detail: str = ""
    model: str = ""
    tokens_in: int = 0  # 0 where the server gave no count
    tokens_out: int = 0
    surcharged_tokens: int = 0  # of `tokens_in`, those written to the provider's cache


class Provider(Protocol):
    CACHE_WRITE_SURCHARGE: float  # a share of the price of a prompt token

    def url(self, spec: JudgeSpec) -> str: ...

    def headers(self, spec: JudgeSpec, key: str) -> dict[str, str]: ...

    def first_dialect(self, spec: JudgeSpec) -> Dialect: ...

    def plainer_format(self, dialect: Dialect) -> Dialect | None:
        """The next best way to ask for JSON, if there is one."""

    def body(self, spec: JudgeSpec, question: Question, dialect: Dialect) -> dict[str, Any]: ...

    def completion(self, content: bytes) -> Completion:
        """Read a 200 response, or raise `ValueError`."""


def provider_of(spec: JudgeSpec) -> Provider:
    return cast(Provider, import_module(f"scanner.judges.{spec.provider}"))


def sampling_fields(spec: JudgeSpec, dialect: Dialect) -> dict[str, float]:
    return {name: value for name, value in spec.sampling.items() if name not in dialect.refused}


def token_counts(usage: object) -> dict[str, Any]:
    """A verdict is not thrown away because the counts beside it are missing or malformed."""
    return usage if isinstance(usage, dict) else {}


def count(value: object) -> int:
    """A token count from a server, or 0 if it is not one."""
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**31 else 0
