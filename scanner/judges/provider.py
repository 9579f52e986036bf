"""What a provider's module must offer: the shape of its requests and replies, and nothing about sending them."""

from importlib import import_module
from typing import Any, Literal, Protocol, cast

from msgspec import Struct

from scanner.judges.spec import JudgeSpec
from scanner.model.results import Outcome, Usage


class Prompt(Struct, frozen=True):
    instructions: str
    material: str
    schema: dict[str, Any]


class Capabilities(Struct, frozen=True, kw_only=True):
    """How much of its protocol a server accepts. It starts full and loses whatever the server refuses."""

    reply_format: Literal["schema", "json", "text"] = "schema"
    limit_field: str = "max_tokens"
    system_role: bool = True
    refused: frozenset[str] = frozenset()  # request fields
    longest_reply: int | None = None  # where it refuses the limit that the user set

    def reply_limit(self, spec: JudgeSpec) -> int:
        return self.longest_reply or spec.max_tokens


class Completion(Struct, frozen=True, kw_only=True):
    text: str = ""
    outcome: Outcome = "judged"  # so far as the server can tell
    detail: str = ""
    model: str = ""
    usage: Usage = Usage()  # 0 where the server gave no count


class Provider(Protocol):
    def url(self, spec: JudgeSpec) -> str: ...

    def headers(self, spec: JudgeSpec, key: str) -> dict[str, str]: ...

    def full_capabilities(self, spec: JudgeSpec) -> Capabilities: ...

    def plainer_format(self, server: Capabilities) -> Capabilities | None:
        """The next best way to ask for JSON, if there is one."""

    def body(self, spec: JudgeSpec, prompt: Prompt, server: Capabilities) -> dict[str, Any]: ...

    def completion(self, content: bytes) -> Completion:
        """Read a 200 response, or raise `ValueError`."""


def provider_of(spec: JudgeSpec) -> Provider:
    return cast(Provider, import_module(f"scanner.judges.{spec.provider.replace('-', '_')}"))


def sampling_fields(spec: JudgeSpec, server: Capabilities) -> dict[str, float | str]:
    return {name: value for name, value in spec.sampling.items() if name not in server.refused}


def count(usage: object, *names: str) -> int:
    """The token count under `names`, or 0. A verdict is not thrown away because the counts beside it are malformed."""
    for name in names:
        usage = usage.get(name) if isinstance(usage, dict) else None
    return int(usage) if isinstance(usage, int | float) and 0 <= usage < 2**31 else 0
