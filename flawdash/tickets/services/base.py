"""What every tracker can do, and the requests that they share."""

import os
import ssl
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any, ClassVar, NamedTuple, TypeVar

import httpx
import msgspec
import truststore

from flawdash.tickets.models import Tracker
from flawdash.tickets.wording import Block
from scanner import __version__
from scanner.judges.faults import retry_after
from scanner.model.printable import printable_line

T = TypeVar("T")

TIMEOUT_SECONDS = 20.0
MAX_PAGES = 100
_MAX_REPLY_BYTES = 32 * 2**20
_MAX_REDIRECTS = 3


class Issue(NamedTuple):
    key: str
    url: str
    state: str
    closed: bool = False


class Trouble(Exception):
    """Worded to follow the tracker's name."""


class Refused(Trouble):
    """The same request would be refused again."""


class Unavailable(Trouble):
    """Nothing was done, and it may pass."""

    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait or 0.0  # seconds


class Unanswered(Unavailable):
    """It may have been done all the same."""


class Service(ABC):
    settles_in: ClassVar[timedelta]  # after this, a write that was taken can surely be found

    def __init__(self, tracker: Tracker, project: str) -> None:
        self.tracker, self.project = tracker, project

    def check_destination(self) -> None:  # noqa: B027
        """Refuse a project that a flaw should not be written to."""

    @abstractmethod
    def create(self, title: str, blocks: Sequence[Block]) -> Issue: ...

    @abstractmethod
    def find(self, marker: str, since: datetime) -> Issue | None: ...

    @abstractmethod
    def read(self, key: str) -> Issue: ...

    @abstractmethod
    def comment(self, key: str, blocks: Sequence[Block]) -> None: ...

    @abstractmethod
    def has_comment(self, key: str, marker: str) -> bool: ...

    @abstractmethod
    def headers(self, token: str) -> dict[str, str]: ...

    @abstractmethod
    def complaint(self, body: Any) -> str:
        """What the body of an error says."""

    def rate_limit(self, response: httpx.Response, complaint: str) -> float | None:
        """The seconds to wait, if this is one."""
        return (retry_after(response.headers) or 60.0) if response.status_code == 429 else None

    def call(self, shape: type[T], method: str, path: str, **content: Any) -> T:
        token = os.environ.get(self.tracker.key_variable, "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise Refused(f"needs a token in {self.tracker.key_variable}, which the workers do not have")
        headers = {"user-agent": f"flawdash/{__version__}", **self.headers(token)}
        response, body = self._exchange(method, self.tracker.address + path, headers, content)
        if response.is_success:
            try:
                return msgspec.json.decode(body, type=shape)
            except (ValueError, RecursionError):
                raise Unanswered("gave an answer that is not of its API; check the address") from None
        try:
            said = self.complaint(msgspec.json.decode(body))
        except (ValueError, RecursionError):
            said = ""
        for secret in (headers["authorization"].split()[-1], token):
            said = said.replace(secret, "…")
        cause = f"answered HTTP {response.status_code}" + f": {printable_line(said)[:300]}" * bool(said)
        if (wait := self.rate_limit(response, said)) is not None:
            raise Unavailable("is limiting the rate of requests", wait)
        if response.is_server_error or response.status_code == 408:
            raise Unanswered(cause, retry_after(response.headers))
        raise Refused(cause)

    def _exchange(
        self, method: str, url: str, headers: dict[str, str], content: dict[str, Any]
    ) -> tuple[httpx.Response, bytes]:
        """A redirect is followed, as for a renamed repository, but never off the tracker's address."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        try:
            for _ in range(_MAX_REDIRECTS):
                options = {"headers": headers, "timeout": TIMEOUT_SECONDS, "verify": _system_trust(), **content}
                with httpx.stream(method, url, **options) as response:
                    body = bytearray()
                    for piece in response.iter_bytes():
                        body += piece
                        if time.monotonic() > deadline or len(body) > _MAX_REPLY_BYTES:
                            raise Unanswered("gave an answer that did not end")
                url = response.headers.get("location", "")
                if response.status_code not in (301, 302, 307, 308) or not url.startswith(f"{self.tracker.address}/"):
                    break
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            raise Unavailable(f"could not be reached ({type(error).__name__})") from None
        except httpx.HTTPError as error:
            raise Unanswered(f"did not answer ({type(error).__name__})") from None
        return response, bytes(body)


def too_many_pages() -> Refused:
    return Refused("holds too much to tell whether this was already written")


@cache
def _system_trust() -> ssl.SSLContext:
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
