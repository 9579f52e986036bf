"""The record of a model's answer, and the cache that lets unchanged evidence keep its verdict."""

from typing import Protocol

from msgspec import Struct

from scanner.model.hashing import digest
from scanner.model.results import Outcome, Usage


class Exchange(Struct, frozen=True, kw_only=True):
    """One prompt and the model's reply. Claims are read from the reply anew, so an entry holds no site."""

    judge: str
    settings: str  # as they were sent, in JSON
    prompt: str
    reply: str = ""
    model: str = ""  # the version that the server reported
    outcome: Outcome = "judged"
    detail: str = ""
    usage: Usage = Usage()


class VerdictCache(Protocol):
    def get(self, key: str) -> Exchange | None: ...

    def put(self, key: str, exchange: Exchange) -> None:
        """Keep a judged exchange. Failures never come here."""


def verdict_key(identity: str, prompt: str, ballot: int) -> str:
    return digest(identity, prompt, ballot)
