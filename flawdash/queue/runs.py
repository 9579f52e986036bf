"""Starting, extending, cancelling and resuming runs."""

from collections.abc import Iterable, Mapping

from django.db import transaction
from django.db.models import F, Max, Min
from django.utils import timezone

from flawdash.corpora.models import Corpus
from flawdash.queue import delivery
from flawdash.queue.models import Job, Run
from flawdash.queue.registry import JobFunction, name_of
from flawdash.site.storable import storable

# The first jobs of a fan-out go to the short queues, so a small run overtakes the tail of a large one.
SHORT_RUN_JOBS = 16


def create(title: str, priority: Run.Priority, corpus: Corpus | None = None, url: str = "") -> Run:
    """A run with no job yet. `enqueue` its first in the same transaction."""
    return Run.objects.create(title=storable(title), priority=priority, corpus=corpus, url=url)


def enqueue(run: Run, function: JobFunction, /, **arguments: object) -> None:
    """Add a job that follows all that the run already has. A run that was done opens again."""
    with transaction.atomic():
        lock(run)
        last_step = run.jobs.aggregate(last=Max("step"))["last"]
        add_jobs(run, function, [arguments], step=0 if last_step is None else last_step + 1)
        if run.state == Run.State.DONE:
            _set_state(run, Run.State.QUEUED)
        advance(run)


def cancel(run: Run) -> bool:
    """Halt a run and keep what it has done. False if it had already ended."""
    with transaction.atomic():
        lock(run)
        if not run.active:
            return False
        halt(run, Run.State.CANCELLED)
    return True


def resume(run: Run) -> bool:
    """Carry on with a cancelled, stopped or failed run. False if it is none of those."""
    with transaction.atomic():
        lock(run)
        if not run.resumable:
            return False
        run.jobs.filter(state__in=Job.UNFINISHED).update(state=Job.State.WAITING, failures=0, cause="", traceback="")
        _set_state(run, Run.State.QUEUED)
        advance(run)
    return True


def lock(run: Run) -> None:
    """Lock the run's row until the transaction ends, and read it afresh."""
    run.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))


def add_jobs(run: Run, function: JobFunction, calls: Iterable[Mapping[str, object]], step: int) -> None:
    """Add waiting jobs to a locked run."""
    name, lanes = name_of(function), len(Run.Priority)
    jobs = [
        Job(run=run, function=name, arguments=call, step=step, queue=run.priority + lanes * (index >= SHORT_RUN_JOBS))
        for index, call in enumerate(calls)
    ]
    Job.objects.bulk_create(jobs, batch_size=500)
    Run.objects.filter(pk=run.pk).update(jobs_total=F("jobs_total") + len(jobs))


def advance(run: Run) -> None:
    """Queue the next step of a locked run if the one before is over, or end the run if nothing is left."""
    if not run.active or run.jobs.filter(state__in=(Job.State.QUEUED, Job.State.RUNNING)).exists():
        return
    waiting = run.jobs.filter(state=Job.State.WAITING)
    step = waiting.aggregate(first=Min("step"))["first"]
    if step is None:
        _set_state(run, Run.State.DONE)
        return
    delivery.deliver(waiting.filter(step=step))
    waiting.filter(step=step).update(state=Job.State.QUEUED)


def halt(run: Run, state: Run.State, cause: str = "") -> None:
    """End a locked run early. Its running jobs lose their tokens, so they can write no more."""
    unfinished = run.jobs.filter(state__in=(Job.State.QUEUED, Job.State.RUNNING))
    unfinished.update(state=Job.State.WAITING, token="", lease_until=None)
    _set_state(run, state, cause)


def _set_state(run: Run, state: Run.State, cause: str = "") -> None:
    run.state, run.cause = state, storable(cause)
    run.ended_at = None if run.active else timezone.now()
    run.save(update_fields=["state", "cause", "ended_at"])
