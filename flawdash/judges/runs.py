"""What scans and trials need of judges: a choice of them, a budget, and one to ask inside a job."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from threading import Event

from django.db import transaction
from django.db.models import Sum

from flawdash.corpora.models import Corpus
from flawdash.judges.budget import SharedBudget
from flawdash.judges.database_thread import DatabaseThread
from flawdash.judges.models import JudgeProfile, JudgeRun
from flawdash.judges.recorder import Recorder
from flawdash.judges.transcripts import StoredVerdicts
from scanner.judges.budget import Limits
from scanner.judges.cache import VerdictCache
from scanner.judges.client import ServerState
from scanner.judges.model import ModelJudge
from scanner.judges.protocol import Judge
from scanner.judges.registry import make_judge
from scanner.judges.spec import BUILTIN_JUDGES, JudgeSpec
from scanner.model.errors import InputError
from scanner.program.rulebook import Rules

_DRAIN_SECONDS = 20  # after a cancel, replies on their way are paid for, and worth keeping


def judge_choices() -> list[tuple[str, str]]:
    """A judge is chosen by its label, and a built-in one by its name."""
    defined = [(p.label, f"{p.label} ({p.provider}/{p.model})") for p in JudgeProfile.objects.all()]
    return [*BUILTIN_JUDGES.items(), *defined]


def spec_for(choice: str) -> JudgeSpec:
    if choice in BUILTIN_JUDGES:
        return JudgeSpec(choice)
    for profile in JudgeProfile.objects.all():
        if profile.label == choice:
            return profile.spec()
    known = ", ".join(value for value, _ in judge_choices())
    raise InputError(f"The dashboard has no judge {choice!r}. It has: {known}.")


def open_run(corpus: Corpus, limits: Limits | None = None, label: str = "") -> JudgeRun:
    run = JudgeRun.objects.create(corpus=corpus, profile=JudgeProfile.objects.filter(label=label).first())
    set_limits(run, limits or Limits())
    return run


def corrected(run: JudgeRun | None, spec: JudgeSpec, label: str) -> JudgeSpec:
    """The judge as it is defined now, unless the run would then mix the verdicts of two different ones."""
    profile = JudgeProfile.objects.filter(label=label).first()
    if run is None or profile is None:
        return spec
    now = profile.spec()
    mixes = now.identity != spec.identity and run.exchanges.filter(judge=spec.name, outcome="judged").exists()
    return spec if mixes else now


@transaction.atomic
def set_limits(run: JudgeRun, limits: Limits) -> None:
    """Allow a run this much more than it has used."""
    run.refresh_from_db(from_queryset=JudgeRun.objects.select_for_update(no_key=True))
    used = run.charged + (run.reservations.aggregate(total=Sum("cost"))["total"] or 0)
    run.max_requests = None if limits.max_requests is None else run.requests + limits.max_requests
    run.max_cost = None if limits.max_cost is None else round(used + limits.max_cost, 8)
    run.granted_requests, run.granted_cost = limits.max_requests, limits.max_cost
    run.save(update_fields=["max_requests", "max_cost", "granted_requests", "granted_cost"])


def stored_verdicts(corpus: Corpus) -> VerdictCache:
    return StoredVerdicts(corpus.pk)


@contextmanager
def judge_for(
    run: JudgeRun | None,
    spec: JudgeSpec,
    rules: Rules,
    use_cache: bool = True,
    cancelled: Callable[[], bool] = lambda: False,
) -> Iterator[Judge]:
    """A judge for one job, to be used from any thread. Hold no transaction meanwhile. `cancelled` may query."""
    if not spec.is_model:
        yield make_judge(spec, rules)
        return
    assert run is not None, "a model needs a run to charge"
    if run.max_cost is not None and spec.cost(run.usage) is None:
        raise InputError(f"A limit on cost needs prices, and {spec.name} has none.")
    with closing(DatabaseThread()) as database:
        left = Event()
        budget = SharedBudget(run, spec, database, lambda: left.is_set() or database.call(cancelled))
        recorder = Recorder(run, spec, budget, database)
        cache = recorder if use_cache else None
        judge = ModelJudge(spec, budget, cache, record=recorder.record, state=_state(run.pk, spec))
        with judge:
            try:
                yield judge
            finally:
                left.set()
                judge.drain(_DRAIN_SECONDS)
                recorder.flush()


@lru_cache(maxsize=16)
def _state(run_id: int, spec: JudgeSpec) -> ServerState:
    """What this worker has learnt of the server lasts from one job of a run to the next."""
    return ServerState()
