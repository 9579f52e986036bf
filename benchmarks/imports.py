"""Importing another scanner's results, beside recording as many findings of our own.

python -m benchmarks.imports [--results 25000]

Each side gets a corpus with the same source, in which every function has one SQL injection. Our own findings are what
a scan of it sends. Times are CPU seconds in the dashboard, from the bytes that arrive to the end of their job.
Meanwhile a triager decides on another finding of the corpus, and the longest wait for one decision is given.
"""

import argparse
import gc
import json
import os
import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any

import msgspec

from flawdash.site.startup import set_up_django
from scanner.formats.submission import read_submission, submission_of
from scanner.imports.reports import read_report
from scanner.judges.builtin import BuiltinJudge
from scanner.scan.inputs import load_rules, snapshot_of
from scanner.scan.pipeline import run_scan
from scanner.sources.snapshot import Snapshot, SourceFile

PER_FILE = 25
_HEAD = "import sqlite3\nfrom flask import request\ndb = sqlite3.connect('shop.db')\n"
_SINK = 'return db.execute("SELECT id FROM table_{0} WHERE name = " + name)'
_FUNCTION = '\n\ndef view_{0}():\n    name = request.args["name"]\n    ' + _SINK + "\n"


def source(results: int) -> Snapshot:
    def file(first: int) -> SourceFile:
        text = _HEAD + "".join(map(_FUNCTION.format, range(first, min(first + PER_FILE, results))))
        return SourceFile(f"app/module_{first // PER_FILE}.py", text.encode())

    return snapshot_of(map(file, range(0, results, PER_FILE)))


def sarif(results: int, tool: str = "Peer") -> bytes:
    def result(number: int) -> object:
        region = {"startLine": number % PER_FILE * 5 + 8, "snippet": {"text": _SINK.format(number)}}
        place = {"artifactLocation": {"uri": f"app/module_{number // PER_FILE}.py"}, "region": region}
        message = {"text": f"A query on table_{number} is built from a string."}
        return {"ruleId": "sql", "level": "error", "message": message, "locations": [{"physicalLocation": place}]}

    driver = {"name": tool, "rules": [{"id": "sql", "properties": {"tags": ["CWE-89"]}}]}
    run = {"tool": {"driver": driver}, "results": list(map(result, range(results)))}
    return json.dumps({"version": "2.1.0", "runs": [run]}).encode()


def run_jobs() -> None:
    from flawdash.queue.execution import perform_next

    while perform_next():
        pass


def measure(name: str, tree: Snapshot, send: Callable[..., object]) -> float:
    from django.db import connection

    from flawdash.accounts.models import Role
    from flawdash.accounts.users import create_user
    from flawdash.corpora.models import Corpus
    from flawdash.corpora.snapshots import store_snapshot
    from flawdash.findings.decisions import Choice, decide
    from flawdash.scans import imports

    corpus = Corpus.objects.create(name=name)
    user = create_user(f"triager{corpus.pk}", "correct horse battery staple", Role.TRIAGER, [corpus])
    small = store_snapshot(corpus, source(1))
    imports.start_imports(corpus, small, imports.fitted_to(small, read_report(sarif(1, "Earlier"), "")), user)
    run_jobs()
    snapshot, finding, done, waits = store_snapshot(corpus, tree), corpus.findings.get(), threading.Event(), [0.0]

    def triage() -> None:
        while not done.wait(0.5):
            started = time.perf_counter()
            finding.refresh_from_db()
            decide(user, finding, Choice("confirmed" if len(waits) % 2 else "open"), finding.version)
            waits.append(time.perf_counter() - started)
        connection.close()

    triager = threading.Thread(target=triage)
    triager.start()
    started = time.thread_time()
    send(corpus, snapshot, user)
    run_jobs()
    seconds = time.thread_time() - started
    done.set()
    triager.join()
    decisions = f"{len(waits) - 1} decisions, the slowest in {max(waits):.1f} s"
    print(f"{name}: {corpus.findings.count():,} findings in {seconds:.1f} s; {decisions}", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=25_000)
    results = parser.parse_args().results
    with tempfile.TemporaryDirectory() as home:
        os.environ["FLAWDASH_HOME"] = home
        compare(results)


def compare(results: int) -> None:
    set_up_django()
    from flawdash.operations.schema import migrate
    from flawdash.scans import imports, submissions
    from scanner.imports.fitting import fit
    from scanner.imports.pipeline import submission_from
    from scanner.scan.loading import load_workspace

    migrate()
    gc.freeze()
    gc.set_threshold(20_000)  # as a worker does
    tree, rules, report = source(results), load_rules(), sarif(results)
    started = time.process_time()
    scanned = run_scan(tree, BuiltinJudge(rules), rules)
    own = msgspec.json.encode(submission_of(scanned.result, scanned.chunks, scanned.states(), ""))
    scanning, started = time.process_time() - started, time.process_time()
    del scanned
    run = fit(read_report(report, "")[0], tree)
    located = msgspec.json.encode(submission_from(run, load_workspace(tree, rules)[0], tree))
    locating = time.process_time() - started

    def sent(data: bytes) -> Callable[..., object]:
        return lambda corpus, snapshot, user: submissions.import_scan(corpus, snapshot, read_submission(data), user)

    def uploaded(corpus: Any, snapshot: Any, user: Any) -> object:
        return imports.start_imports(corpus, snapshot, imports.fitted_to(snapshot, read_report(report, "")), user)

    ours = measure("flawdash scan --server", tree, sent(own))
    by_command = measure("flawdash import", tree, sent(located))
    by_upload = measure("SARIF by the API", tree, uploaded)
    print(f"Before sending, the scan took {scanning:.1f} s and the import {locating:.1f} s.")
    print(f"In the dashboard, the command costs {by_command / ours:.2f} of ours and the API {by_upload / ours:.2f}.")
    print(f"From end to end, the command costs {(locating + by_command) / (scanning + ours):.2f} of ours.")


if __name__ == "__main__":
    main()
