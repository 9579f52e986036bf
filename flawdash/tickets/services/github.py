"""GitHub's REST API, on github.com or an Enterprise Server."""

import re
import textwrap
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, TypeVar

import httpx
from msgspec import Meta, Struct

from flawdash.tickets.services.base import MAX_PAGES, Issue, Refused, Service, too_many_pages
from flawdash.tickets.wording import Block
from scanner.formats.json_input import dig, string
from scanner.judges.faults import retry_after

T = TypeVar("T")

_PAGE = 100


class _Issue(Struct):
    number: Annotated[int, Meta(ge=1, le=2**53)]
    html_url: Annotated[str, Meta(pattern=r"^https?://[!-~]+\Z")]
    state: str
    state_reason: str | None = None
    body: str | None = None

    def issue(self) -> Issue:
        closed = self.state == "closed"
        reason = f" as {self.state_reason.replace('_', ' ')}" if closed and self.state_reason else ""
        return Issue(str(self.number), self.html_url, self.state.capitalize() + reason, closed)


class _Comment(Struct):
    body: str | None = None


class _Repository(Struct):
    private: bool


class GitHub(Service):
    settles_in = timedelta(minutes=2)

    def check_destination(self) -> None:
        if not (self.tracker.allow_public or self.call(_Repository, "GET", f"/repos/{self.project}").private):
            raise Refused("has this repository as public, so an issue would disclose the flaw. An admin can allow that")

    def create(self, title: str, blocks: Sequence[Block]) -> Issue:
        return self.call(_Issue, "POST", self._issues, json={"title": title, "body": markdown(blocks)}).issue()

    def find(self, marker: str, since: datetime) -> Issue | None:
        """By the list, since the search lags behind and has a lower rate limit."""
        query = {"state": "all", "direction": "asc", "since": f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"}
        issues = self._pages(list[_Issue], self._issues, query)
        return next((each.issue() for each in issues if marker in (each.body or "")), None)

    def read(self, key: str) -> Issue:
        return self.call(_Issue, "GET", f"{self._issues}/{key}").issue()

    def comment(self, key: str, blocks: Sequence[Block]) -> None:
        self.call(_Comment, "POST", f"{self._issues}/{key}/comments", json={"body": markdown(blocks)})

    def has_comment(self, key: str, marker: str) -> bool:
        comments = self._pages(list[_Comment], f"{self._issues}/{key}/comments", {})
        return any(marker in (each.body or "") for each in comments)

    def headers(self, token: str) -> dict[str, str]:
        return {
            "authorization": f"Bearer {token}",
            "accept": "application/vnd.github+json",
            "x-github-api-version": "2022-11-28",
        }

    def complaint(self, body: Any) -> str:
        return string(dig(body, "message"))

    def rate_limit(self, response: httpx.Response, complaint: str) -> float | None:
        """Either limit may come as a 403. The headers count in the order that GitHub gives them."""
        if response.status_code not in (403, 429):
            return None
        if (wait := retry_after(response.headers)) is not None:
            return wait
        reset = response.headers.get("x-ratelimit-reset", "")
        if response.headers.get("x-ratelimit-remaining") == "0" and re.fullmatch("[0-9]{1,12}", reset):
            return max(int(reset) - time.time(), 0)
        return 60.0 if response.status_code == 429 or "rate limit" in complaint else None

    @property
    def _issues(self) -> str:
        return f"/repos/{self.project}/issues"

    def _pages(self, shape: type[list[T]], path: str, query: dict[str, str]) -> Iterator[T]:
        for page in range(1, MAX_PAGES + 1):
            items = self.call(shape, "GET", path, params={**query, "per_page": _PAGE, "page": page})
            yield from items
            if len(items) < _PAGE:
                return
        raise too_many_pages()


def markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(map(_markdown, blocks))


def _markdown(block: Block) -> str:
    """Only in a code block does GitHub leave mentions, references, links and HTML alone."""
    if block.kind == "link":
        return f"[{block.text}](<{block.url}>)"
    if block.kind in ("heading", "words"):
        return "### " * (block.kind == "heading") + block.text
    text = textwrap.fill(block.text, 100) if block.kind == "prose" else block.text
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"
