"""For `scan --server` and `import`: send a finished scan to a dashboard, and learn which of its findings count."""

import io
import os
import ssl
import sys
import time
import zipfile
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import httpx
import msgspec
import truststore

from flawdash.cli.checkout import Checkout, branch_name, checkout_of, default_ref_of
from flawdash.corpora import codeowners
from scanner.formats.submission import SELECTED_FILES, Comparison, Submission
from scanner.model.errors import InputError
from scanner.model.printable import printable_line
from scanner.scan.gate import Baseline
from scanner.sources.snapshot import Snapshot, SourceFile

TOKEN_VARIABLE = "FLAWDASH_TOKEN"
_REQUEST_SECONDS = 300
_JOB_SECONDS = 600
_RETRY_WAITS = (1, 4)  # for requests that are safe to repeat


class Dashboard:
    """Making one checks the address and the token, so that a mistake costs no scan."""

    def __init__(self, arguments: Namespace) -> None:
        self._address = _checked_address(arguments.server)
        self._trust = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise InputError(f"--server needs an API token in {TOKEN_VARIABLE}: make one on your account page")
        if not arguments.path.is_dir():
            raise InputError("--server takes a folder: the dashboard would take all that is not sent for deleted")
        found = checkout_of(arguments.path)
        self._checkout = Checkout(branch_name(arguments.ref) or found.ref, arguments.commit or found.commit)
        if not self._checkout.ref:
            raise InputError("neither the CI's variables nor git tell which branch this code is on: name it with --ref")
        self._folder, self._name = arguments.path, arguments.corpus or arguments.path.resolve().name
        self._corpus = self._existing_corpus()
        self.excludes: list[str] = self._corpus.get("excludes", []) if self._corpus else []

    def add_corpus(self) -> None:
        """Unless it is there."""
        if self._corpus is None:
            default_ref = default_ref_of(self._folder, self._checkout.ref)
            new = {"name": self._name, "default_ref": default_ref}
            self._corpus = self._call("POST", "corpora", repeatable=False, json=new)
            _tell(f"Added the corpus {self._name}, whose default ref is {default_ref}.")

    def send(self, snapshot: Snapshot, submission: Submission) -> tuple[dict[str, str], Baseline | None]:
        """The reason for each dismissed fingerprint, and for a branch the default ref as a baseline."""
        corpus, default_ref = int(self._corpus["id"]), self._corpus["default_ref"]
        place = {"ref": self._checkout.ref, "commit": self._checkout.commit, "unwrap": "false"}
        root = self._folder.resolve().joinpath(*[".."] * submission.result.folder.count("/"))
        archive = {"archive": ("snapshot.zip", _zipped((*snapshot.files, *codeowners.files_in(root))))}
        upload = self._call("POST", f"corpora/{corpus}/snapshots", data=place, files=archive)
        upload = self._awaited("uploads", upload)
        if upload["snapshot"] is None:
            raise InputError(f"the dashboard has not stored the code: {upload['cause'] or 'no worker took it'}")
        scan = self._call(
            "POST",
            f"corpora/{corpus}/scans/import",
            repeatable=False,
            data={"snapshot": upload["snapshot"]["id"]},
            files={"submission": ("scan.json", msgspec.json.encode(submission))},
        )
        scan = self._awaited("scans", scan)
        if scan["status"] not in ("complete", "incomplete"):
            raise InputError(f"the dashboard has not recorded {scan['url']}: {scan['cause'] or 'no worker took it'}")
        _tell(f"Sent to {scan['url']}")
        dismissed = dict(self._call("GET", f"scans/{scan['id']}/dismissed"))
        if comparison := self._call("GET", f"scans/{scan['id']}/comparison"):
            return dismissed, msgspec.convert(comparison, Comparison).as_baseline(submission.result)
        if self._checkout.ref != default_ref:
            _tell(f"The default ref, {default_ref}, has no scan to compare with, so every finding counts.")
        return dismissed, None

    def _awaited(self, kind: str, run: Any) -> Any:
        deadline, wait = time.monotonic() + _JOB_SECONDS, 0.1
        while run["progress"]["active"] and time.monotonic() < deadline:
            time.sleep(wait := min(wait * 1.5, 3))
            run = self._call("GET", f"{kind}/{run['id']}")
        return run

    def _existing_corpus(self) -> Any:
        listing = self._call("GET", "corpora", params={"name": self._name})
        if not isinstance(listing, dict) or "items" not in listing:
            raise InputError(f"{self._address} is not a FlawDash dashboard")
        return next(iter(listing["items"]), None)

    def _call(self, method: str, path: str, *, repeatable: bool = True, **content: Any) -> Any:
        url, headers = f"{self._address}/api/v1/{path}", {"authorization": f"Bearer {self._token}"}
        for wait in (0, *_RETRY_WAITS) if repeatable else (0,):
            time.sleep(wait)
            try:
                response = httpx.request(
                    method, url, headers=headers, timeout=_REQUEST_SECONDS, verify=self._trust, **content
                )
            except httpx.HTTPError as error:
                problem = f"cannot be reached: {error}"
                continue
            try:
                answer = response.json()
            except ValueError:
                answer = None
            if response.is_success and answer is not None:
                return answer
            detail = answer.get("detail") if isinstance(answer, dict) else response.headers.get("location")
            problem = f"answered HTTP {response.status_code}: {detail or response.reason_phrase}"
            if response.status_code not in (502, 503, 504):
                break
        raise InputError(f"the dashboard at {self._address} {problem}")


def _checked_address(address: str) -> str:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise InputError("--server takes the dashboard's address, such as https://flawdash.example.com")
    return address.rstrip("/").removesuffix("/api/v1")


def _zipped(files: Iterable[SourceFile]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = SELECTED_FILES
        for file in files:
            archive.writestr(file.path, file.data)
    return buffer.getvalue()


def _tell(line: str) -> None:
    print(printable_line(line), file=sys.stderr)
