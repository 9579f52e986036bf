"""Stand-ins for GitHub and Jira on loopback. They keep issues, check requests by the API docs, and misbehave."""

import json
import re
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

TOKEN, ACCOUNT = "t0ken-of-the-tracker", "bot@example.org"


class Mishap(NamedTuple):
    """Befalls the next write. With no status, the server hangs."""

    status: int | None = None
    headers: dict = {}
    message: str = "No"
    taken: bool = False  # the write is done all the same


class TrackerServer:
    def __init__(self, service):
        self.service, self.private, self.search_lags = service, True, False
        self.project = {"github": "acme/shop", "jira": "SEC"}[service]
        self.issues, self.mishaps, self.requests = [], [], []
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.address = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def settings(self):
        own = {"service": self.service, "address": self.address, "project": self.project}
        return own | {"key_variable": "TRACKER_TOKEN", "account": ACCOUNT, "issue_type": "Bug"}

    def add_issue(self, title, body):
        self.issues.append(
            {"number": len(self.issues) + 1, "title": title, "body": body, "comments": [], "done": False}
        )
        return self.issues[-1]

    def answer(self, method, path, query, headers, body):
        self.requests.append((method, path))
        login = f"Basic {b64encode(f'{ACCOUNT}:{TOKEN}'.encode()).decode()}"
        if headers["authorization"] != (f"Bearer {TOKEN}" if self.service == "github" else login):
            return 401, {}, self._error(f"Bad credentials: {headers['authorization']}")
        writes = method == "POST" and "/search/" not in path
        mishap = self.mishaps.pop(0) if writes and self.mishaps else None
        if not mishap or mishap.taken:
            try:
                reply = getattr(self, f"_{self.service}")(method, path, query, headers, body)
            except (AssertionError, LookupError) as error:
                return 400, {}, self._error(repr(error))
        if not mishap:
            return 201 if writes else 200, {}, reply
        if mishap.status is None:
            self._closing.wait()
        return mishap.status or 504, mishap.headers, self._error(mishap.message)

    def _error(self, text):
        return {"message": text} if self.service == "github" else {"errorMessages": [], "errors": {"summary": text}}

    def _github(self, method, path, query, headers, body):
        assert headers["x-github-api-version"] and headers["user-agent"]
        route = re.fullmatch(rf"/repos/{self.project}(/issues)?(?:/(\d+))?(/comments)?", path)
        assert route, path

        def shown(issue):
            url = f"{self.address}/{self.project}/issues/{issue['number']}"
            state = {"state": "closed", "state_reason": "completed"} if issue["done"] else {"state": "open"}
            return {"number": issue["number"], "body": issue["body"], "html_url": url, **state}

        def page(items):
            size = min(int(query.get("per_page", 30)), 100)
            return items[(int(query.get("page", 1)) - 1) * size :][:size]

        if not route[1]:
            return {"private": self.private}
        if not route[2] and method == "GET":
            return page([shown(each) for each in self.issues if query.get("state") == "all" or not each["done"]])
        if not route[2]:
            assert 0 < len(body["title"]) <= 256 and len(body["body"]) <= 65_536
            return shown(self.add_issue(body["title"], body["body"]))
        issue = self.issues[int(route[2]) - 1]
        if method == "POST":
            issue["comments"].append(body)
            return body
        return page(issue["comments"]) if route[3] else shown(issue)

    def _jira(self, method, path, query, headers, body):
        def shown(issue):
            name, category = ("Done", "done") if issue["done"] else ("To Do", "new")
            status = {"name": name, "statusCategory": {"key": category}}
            return {"key": f"SEC-{issue['number']}", "fields": {"status": status, "description": issue["body"]}}

        if path == "/rest/api/3/search/jql":
            assert re.match(r'project = "SEC" AND created >= "-\d+m"', body["jql"]) and "description" in body["fields"]
            start, issues = int(body.get("nextPageToken", 0)), [] if self.search_lags else self.issues
            more = {"nextPageToken": str(start + 50)} if len(issues) > start + 50 else {}
            return {"issues": list(map(shown, issues[start : start + 50])), **more}
        route = re.fullmatch(r"/rest/api/3/issue(?:/SEC-(\d+))?(/comment)?", path)
        assert route, path
        if not route[1]:
            fields = body["fields"]
            assert (fields["project"], fields["issuetype"]) == ({"key": "SEC"}, {"name": "Bug"})
            assert re.fullmatch(".{1,255}", fields["summary"])
            return {"key": shown(self.add_issue(fields["summary"], _checked_document(fields["description"])))["key"]}
        issue = self.issues[int(route[1]) - 1]
        if method == "POST":
            issue["comments"].append({"body": _checked_document(body["body"])})
            return issue["comments"][-1]
        comments = issue["comments"]
        return (
            {"comments": comments[int(query["startAt"]) :][:50], "total": len(comments)} if route[2] else shown(issue)
        )


def _checked_document(document):
    assert (document["type"], document["version"]) == ("doc", 1) and len(
        json.dumps(document, ensure_ascii=False)
    ) <= 32_767
    for node in document["content"]:
        assert node["type"] in ("paragraph", "heading", "codeBlock")
        assert node["type"] != "heading" or 1 <= node["attrs"]["level"] <= 6
        for text in node["content"]:
            assert text["type"] == "text" and text["text"] and not (node["type"] == "codeBlock" and "marks" in text)
    return document


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
        request = (self.command, address.path, dict(parse_qsl(address.query)), self.headers, sent and json.loads(sent))
        status, headers, reply = self.server.owner.answer(*request)
        try:
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())
        except OSError:
            pass  # the client gave up

    do_POST = do_GET

    def log_message(self, *words):
        pass
