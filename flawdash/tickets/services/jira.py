"""Jira Cloud's REST API, version 3, whose rich text is the Atlassian Document Format."""

from base64 import b64encode
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any

from django.utils import timezone
from msgspec import Meta, Struct, field

from flawdash.tickets.services.base import MAX_PAGES, Issue, Service, too_many_pages
from flawdash.tickets.wording import Block
from scanner.formats.json_input import dig, string

_API = "/rest/api/3"


class _Issue(Struct):
    key: Annotated[str, Meta(pattern=r"^\w{1,100}-[0-9]{1,20}\Z")]
    fields: dict[str, Any] = field(default_factory=dict)


class _Found(Struct, rename="camel"):
    issues: list[_Issue]
    next_page_token: str | None = None


class _Comments(Struct):
    comments: list[Any]
    total: int


class Jira(Service):
    settles_in = timedelta(minutes=15)  # its search may lag by minutes

    def create(self, title: str, blocks: Sequence[Block]) -> Issue:
        place = {"project": {"key": self.project}, "issuetype": {"name": self.tracker.issue_type}}
        fields = {**place, "summary": title, "description": document(blocks)}
        return self._issue(self.call(_Issue, "POST", f"{_API}/issue", json={"fields": fields}))

    def find(self, marker: str, since: datetime) -> Issue | None:
        """The time is relative, since JQL reads a date in the account's own zone."""
        minutes = (timezone.now() - since) // timedelta(minutes=1) + 1
        jql = f'project = "{self.project}" AND created >= "-{minutes}m" ORDER BY created ASC'
        query = {"jql": jql, "fields": ["description", "status"], "maxResults": 100}
        for _ in range(MAX_PAGES):
            found = self.call(_Found, "POST", f"{_API}/search/jql", json=query)
            for each in found.issues:
                if marker in str(each.fields.get("description")):
                    return self._issue(each)
            if not found.next_page_token:
                return None
            query["nextPageToken"] = found.next_page_token
        raise too_many_pages()

    def read(self, key: str) -> Issue:
        return self._issue(self.call(_Issue, "GET", f"{_API}/issue/{key}", params={"fields": "status"}))

    def comment(self, key: str, blocks: Sequence[Block]) -> None:
        self.call(dict, "POST", f"{_API}/issue/{key}/comment", json={"body": document(blocks)})

    def has_comment(self, key: str, marker: str) -> bool:
        start = 0
        for _ in range(MAX_PAGES):
            page = self.call(_Comments, "GET", f"{_API}/issue/{key}/comment", params={"startAt": start})
            start += len(page.comments)
            if (found := marker in str(page.comments)) or not page.comments or start >= page.total:
                return found
        raise too_many_pages()

    def headers(self, token: str) -> dict[str, str]:
        login = b64encode(f"{self.tracker.account}:{token}".encode()).decode()
        return {"authorization": f"Basic {login}", "accept": "application/json"}

    def complaint(self, body: Any) -> str:
        general, by_field = dig(body, "errorMessages"), dig(body, "errors")
        problems = list(map(string, general)) if isinstance(general, list) else []
        problems += [f"{name}: {string(text)}" for name, text in by_field.items()] if isinstance(by_field, dict) else []
        return "; ".join(problems)

    def _issue(self, issue: _Issue) -> Issue:
        status = issue.fields.get("status")
        closed = dig(status, "statusCategory", "key") == "done"
        return Issue(issue.key, f"{self.tracker.address}/browse/{issue.key}", string(dig(status, "name")), closed)


def document(blocks: Sequence[Block]) -> dict[str, Any]:
    """A text node is literal: a mention or a link needs a node or a mark of its own."""
    return {"type": "doc", "version": 1, "content": list(map(_node, blocks))}


def _node(block: Block) -> dict[str, Any]:
    text: dict[str, Any] = {
        "type": "text",
        "text": block.text if block.kind == "code" else " ".join(block.text.split()),
    }
    if block.kind == "link":
        text["marks"] = [{"type": "link", "attrs": {"href": block.url}}]
    if block.kind == "heading":
        return {"type": "heading", "attrs": {"level": 3}, "content": [text]}
    return {"type": "codeBlock" if block.kind == "code" else "paragraph", "content": [text]}
