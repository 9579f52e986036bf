"""Queries and time of the findings pages, with few findings and with many.

python -m benchmarks.findings_pages [--sizes 1000 100000] [--rounds 15] [--cpu-time]

Each size gets a process and a SQLite database of its own. The findings are synthetic, all in one corpus, and stored
as a scan's are. A tenth of them have a decision. The pages are asked for as a triager, whose access is checked.
The two sizes take turns, so that a change in the machine's speed reaches both.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from multiprocessing import get_context
from statistics import median
from typing import TYPE_CHECKING

from flawdash.site.startup import set_up_django
from scanner.model.cwe import family_of
from scanner.model.findings import SEVERITIES, Evidence, Finding
from scanner.model.hashing import digest
from scanner.model.results import ScanResult
from scanner.scan.inputs import snapshot_of
from scanner.sources.snapshot import SourceFile

if TYPE_CHECKING:
    from django.contrib.auth.models import User
    from django.test import Client

PER_FILE = 25
_CWES = (89, 79, 22, 918, 502, 287, 862, 327, 798, 16, 601)
_FUNCTION = 'def view_{0}(request):\n    name = request.GET["name"]\n    return run("SELECT " + name)\n\n\n'
PAGES = {
    "list": "/findings/",
    "list, needs triage": "/findings/?decision=open",
    "list, filtered": "/findings/?corpus=1&severity=high-up&family=injection",
    "list, by file": "/findings/?sort=path",
    "list, last page": "/findings/?page={size}",
    "list, of a scan": "/findings/?scan=1",
    "list, searched": "/findings/?q=module_7.py",
    "list, searched for a word in all": "/findings/?q=request",
    "list, searched for a word in 44%": "/findings/?q=view_1",
    "list, of every kind": "/findings/?kind=any",
    "list, new in a scan (read as an older scan is)": "/findings/?scan=1&change=new",
    "detail, with the list": "/findings/{middle}/",
    "detail, pane only": "/findings/{middle}/",
}

Clock = Callable[[], float]


def synthetic_finding(number: int) -> Finding:
    path, line, cwe = f"app/module_{number // PER_FILE}.py", number % PER_FILE * 5 + 3, _CWES[number % len(_CWES)]
    return Finding(
        fingerprint=digest(number),
        path=path,
        line=line,
        symbol=f"view_{number % PER_FILE}",
        cwe=cwe,
        family=family_of(cwe),
        severity=SEVERITIES[number % len(SEVERITIES)],
        message="Request data reaches a dangerous call without being checked.",
        evidence=(Evidence(path, line - 1, "read from the request", "source"), Evidence(path, line, "used", "sink")),
    )


def fill(size: int, clock: Clock) -> "User":
    from flawdash.accounts.models import Role
    from flawdash.accounts.users import create_user
    from flawdash.corpora.models import Corpus
    from flawdash.corpora.snapshots import store_snapshot
    from flawdash.findings import decisions
    from flawdash.findings.memory import Recording
    from flawdash.queue.models import Run
    from flawdash.scans.models import Scan

    findings = tuple(map(synthetic_finding, range(size)))
    paths = tuple(sorted({finding.path for finding in findings}))
    source = "".join(map(_FUNCTION.format, range(PER_FILE))).encode()
    corpus = Corpus.objects.create(name="synthetic")
    snapshot = store_snapshot(corpus, snapshot_of(SourceFile(path, source) for path in paths))
    run = Run.objects.create(title="Scan", priority=Run.Priority.SCAN, corpus=corpus, state=Run.State.DONE)
    scan = Scan.objects.create(corpus=corpus, run=run, snapshot=snapshot, ref=corpus.default_ref, complete=True)
    started = clock()
    recording = Recording(scan, ScanResult(judge="builtin", pipeline="vote", findings=findings, scanned=paths), (), "")
    planned = clock()
    recording.store()
    print(
        f"{size:,} findings: planned in {planned - started:.1f} s, then a transaction of {clock() - planned:.1f} s",
        flush=True,
    )
    user = create_user("triager", None, Role.TRIAGER, [corpus])
    tenth = corpus.findings.filter(pk__lte=size // 10)
    decisions.edit_all(user, tenth, decisions.deciding(decisions.Choice("confirmed")), decisions.stamp_of(tenth))
    return user


def open_site(size: int, home: str, clock: Clock) -> None:
    os.environ |= {"FLAWDASH_HOME": home, "DATABASE_URL": "", "REDIS_URL": "", "FLAWDASH_URL": ""}
    set_up_django()
    from django.core.management import call_command

    call_command("migrate", verbosity=0)
    _client().force_login(fill(size, clock))


@cache
def _client() -> "Client":
    from django.test import Client

    return Client(SERVER_NAME="localhost")


def count_queries(name: str, size: int) -> int:
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    with CaptureQueriesContext(connection) as captured:
        time_page(name, size, time.perf_counter)
    return len(captured)


def time_page(name: str, size: int, clock: Clock) -> float:
    address = PAGES[name].format(size=size, middle=size // 2)
    started = clock()
    response = _client().get(address, headers={"HX-Target": "pane"} if name.endswith("pane only") else {})
    seconds = clock() - started
    if response.status_code != 200 or b"Path to the sink" not in response.content:
        raise SystemExit(f"{address} shows no finding")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs=2, default=(1_000, 100_000), metavar=("FEW", "MANY"))
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, in place of wall time")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    with ExitStack() as stack:
        sites = []
        for size in options.sizes:
            home = stack.enter_context(tempfile.TemporaryDirectory())
            sites.append((stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))), size))
            sites[-1][0].submit(open_site, size, home, clock).result()
        print(f"| Page | Queries | {options.sizes[0]:,} findings | {options.sizes[1]:,} findings | Ratio |")
        print("|---|---|---|---|---|")
        for name in PAGES:
            queries = " and ".join(str(site.submit(count_queries, name, size).result()) for site, size in sites)
            rounds = [
                [site.submit(time_page, name, size, clock).result() for site, size in sites]
                for _ in range(options.rounds)
            ]
            few, many = map(median, zip(*rounds, strict=True))
            print(f"| {name} | {queries} | {few * 1000:.0f} ms | {many * 1000:.0f} ms | {many / few:.1f} |")


if __name__ == "__main__":
    main()
