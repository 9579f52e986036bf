"""A trial's engine in a worker. Building one parses the corpus, so a process keeps the last that it used."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from time import perf_counter

from django.conf import settings
from msgspec import Struct

from flawdash.corpora.rules import corpus_rules
from flawdash.corpora.snapshots import load_snapshot
from flawdash.judges.runs import judge_for
from flawdash.queue.attempts import Attempt
from flawdash.trials.models import Trial
from scanner.context.workspace import Workspace
from scanner.model.hashing import digest
from scanner.scan.loading import load_workspace
from scanner.sources.snapshot import Snapshot
from scanner.trials.engine import Engine
from scanner.trials.plan import Plan


class Source(Struct, frozen=True):
    key: str
    snapshot: Snapshot
    workspace: Workspace
    seconds: float  # that parsing took


_sources: dict[str, Source] = {}
_engines: dict[str, Engine] = {}


def source_of(trial: Trial) -> Source:
    assert trial.snapshot is not None  # a trial takes one before it reads any code
    key = digest(trial.snapshot.digest, trial.excludes, trial.rules)
    if key not in _sources:
        forget()  # first, so that two corpora are never in memory at once
        snapshot = load_snapshot(trial.snapshot, trial.excludes)
        started = perf_counter()
        workspace, _ = load_workspace(snapshot, corpus_rules(trial.rules))
        _sources[key] = Source(key, snapshot, workspace, perf_counter() - started)
    return _sources[key]


@contextmanager
def engine_for(trial: Trial, plan: Plan, attempt: Attempt) -> Iterator[Engine]:
    source = source_of(trial)
    key = digest(source.key, plan, trial.judge_specs)
    rules = source.workspace.program.rules
    with ExitStack() as stack:
        opened = {
            name: stack.enter_context(
                judge_for(trial.judge_run, spec, rules, use_cache=False, cancelled=attempt.is_lost_now)
            )
            for name, spec in trial.specs().items()
        }
        if key not in _engines:
            _engines.clear()
            _engines[key] = Engine(plan, source.snapshot, source.workspace, opened, settings.JUDGE_CONCURRENCY)
        engine = _engines[key]
        # A model judge is closed when its job ends, so the engine gets this job's.
        engine.use_judges({name: judge for name, judge in opened.items() if not judge.deterministic})
        yield engine


def forget() -> None:
    _sources.clear()
    _engines.clear()
