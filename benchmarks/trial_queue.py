"""A large `drift` trial through the job queue: its time, its memory, how both scale, and what its pages cost.

python -m benchmarks.trial_queue FOLDER [--labels FILE] [--samples 1200] [--repeats 1000] [--workers 2]

Every trial gets fresh embedded workers, and its time runs from the request to the stored report, so it includes
starting them and parsing the corpus. The database is a new SQLite file unless DATABASE_URL is set.
"""

import argparse
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple
from uuid import uuid4

from flawdash.site.startup import set_up_django
from scanner.scan.inputs import read_tree
from scanner.trials.plan import Arm, ArmPipeline, Settings
from scanner.trials.wording import consistency_of, percent

PAGE_ROUNDS = 31


class Measured(NamedTuple):
    trial_id: int
    seconds: float
    cpu_seconds: float  # of all workers
    mebibytes: float  # the peak of the largest worker
    rows: int
    figures: str


def add_corpus(folder: Path, labels: Path | None) -> int:
    from flawdash.corpora.models import Corpus, LabelFile
    from flawdash.corpora.snapshots import store_snapshot

    corpus = Corpus.objects.create(name=f"benchmark-{uuid4().hex[:8]}")
    store_snapshot(corpus, read_tree(folder))
    if labels:
        LabelFile.objects.create(corpus=corpus, name=labels.name, data=labels.read_bytes())
    return corpus.pk


def run_trial(corpus_id: int, settings: Settings, workers: int) -> Measured:
    """In a process of its own, so that its children are this trial's workers and no others."""
    set_up_django()
    from flawdash.corpora.models import Corpus
    from flawdash.queue.embedded import embedded_workers
    from flawdash.queue.waiting import wait_for_runs
    from flawdash.trials.models import Verdict
    from flawdash.trials.starting import start_trial

    started = time.perf_counter()
    trial = start_trial(Corpus.objects.get(pk=corpus_id), settings)
    with embedded_workers(workers):
        wait_for_runs([trial.run])
        seconds = time.perf_counter() - started
    report = trial.report()
    if report is None or not report.complete:
        raise SystemExit(f"the trial ended as {trial.run.state}: {trial.run.cause}")
    used, arm = resource.getrusage(resource.RUSAGE_CHILDREN), report.arms[0]
    figures = (
        f"{arm.distinct_presentations:,} distinct presentations, consistency {consistency_of(arm)}, "
        f"detection {percent(arm.detection)}"
    )
    rows = Verdict.objects.filter(arm__trial=trial).count()
    return Measured(trial.pk, seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, rows, figures)


def measure(corpus_id: int, pipeline: ArmPipeline, samples: int, repeats: int, workers: int) -> Measured:
    settings = Settings(arms=(Arm("builtin", pipeline),), samples=samples, repeats=repeats)
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        run = pool.submit(run_trial, corpus_id, settings, workers).result()
    print(
        f"{pipeline:<9}{samples:>6,} x {repeats:<6,}{run.rows:>10,} rows {run.seconds:7.1f} s "
        f"({run.cpu_seconds:.1f} CPU) {run.mebibytes:5.0f} MiB  {run.figures}",
        flush=True,
    )
    return run


def compare_pages(large: int, small: int) -> None:
    from django.test import Client

    from flawdash.accounts.models import Role
    from flawdash.accounts.users import create_user

    client = Client(headers={"host": "localhost"})
    user = create_user(f"benchmark-{uuid4().hex[:8]}", uuid4().hex, Role.ADMIN)
    client.force_login(user)

    def seconds(address: str) -> float:
        started = time.perf_counter()
        if (status := client.get(address).status_code) != 200:
            raise SystemExit(f"{address} answered {status}")
        return time.perf_counter() - started

    pages = {"trial": "", "samples": "samples/", "sample": "samples/0/", "verdicts": "samples/0/verdicts/"}
    for name, tail in pages.items():
        rounds = [[seconds(f"/trials/{trial}/{tail}") for trial in (large, small)] for _ in range(PAGE_ROUNDS)]
        slow, quick = (median(times) for times in zip(*rounds, strict=True))
        print(f"page {name:<9}{slow * 1000:6.1f} ms against {quick * 1000:6.1f} ms: {slow / quick:.2f}x (target: 2)")
    user.delete()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--labels", type=Path)
    parser.add_argument("--samples", type=int, default=1200)
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--no-baseline", action="store_true", help="leave out the baseline arm")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"FLAWDASH_HOME": home, "FLAWDASH_LOG_LEVEL": "warning", "REDIS_URL": ""}
        set_up_django()
        from flawdash.corpora.models import Corpus
        from flawdash.operations.schema import migrate

        migrate()
        corpus = add_corpus(given.folder, given.labels)
        hundredth = measure(corpus, "graph", given.samples // 10, given.repeats // 10, given.workers)
        tenth = measure(corpus, "graph", given.samples, given.repeats // 10, given.workers)
        full = measure(corpus, "graph", given.samples, given.repeats, given.workers)
        print(f"Ten times the repeats took {full.seconds / tenth.seconds:.1f} times as long (target: 12).")
        compare_pages(full.trial_id, hundredth.trial_id)
        if not given.no_baseline:
            measure(corpus, "baseline", given.samples, given.repeats, given.workers)
        Corpus.objects.filter(pk=corpus).delete()


if __name__ == "__main__":
    main()
