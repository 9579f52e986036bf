"""Running a job, and deciding what its failure means. Embedded and RQ workers both come through here."""

import logging
import os
import socket
import time
import traceback
from contextlib import suppress

from django.db import Error as DatabaseFault
from django.db import transaction

from flawdash.queue import delivery, runs
from flawdash.queue.attempts import Attempt, LeaseLost, claim
from flawdash.queue.models import Job, Run
from flawdash.queue.registry import RunStopped, function_named
from flawdash.site import outages
from flawdash.site.storable import storable
from scanner.model.errors import InputError

log = logging.getLogger(__name__)

MAX_FAILURES = 5  # crashes and lost workers together

in_progress: set[Attempt] = set()  # this process's; its heartbeat renews their leases


def worker_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def perform_next() -> bool:
    """Do the most urgent queued job. False if there was none."""
    job_id = Job.objects.filter(state=Job.State.QUEUED).order_by("queue", "pk").values_list("pk", flat=True).first()
    if job_id is not None:
        perform(job_id)
    return job_id is not None


def perform(job_id: int) -> None:
    """Do a job, unless another worker has it or it is done."""
    try:
        if attempt := claim(job_id, worker_name()):
            _see_through(attempt)
    except DatabaseFault as error:
        # Not even the failure could be stored. The lease runs out, and the reaper queues the job again.
        log.error(outages.describe(error) or "the database refused a change", extra={"job": job_id, "cause": error})
        outages.drop_broken_connection()
        time.sleep(1)


def give_up(attempt: Attempt, cause: str, *, trace: str = "", final: bool = False, counted: bool = True) -> None:
    """End an attempt without a result. Its job is queued again, unless it has failed for good."""
    with transaction.atomic():
        runs.lock(attempt.run)
        failures = attempt.job.failures + counted
        final = final or failures >= MAX_FAILURES
        state = Job.State.FAILED if final else Job.State.QUEUED
        if not attempt.held().update(
            state=state, token="", lease_until=None, failures=failures, cause=storable(cause), traceback=storable(trace)
        ):
            return
        if final:
            runs.halt(attempt.run, Run.State.FAILED, cause)
        else:
            delivery.deliver(Job.objects.filter(pk=attempt.job.pk))


def hand_back(attempt: Attempt) -> None:
    give_up(attempt, "its worker was stopped", counted=False)


def _see_through(attempt: Attempt) -> None:
    job, started = attempt.job, time.monotonic()
    fields = {"job": job.pk, "function": job.function, "run": job.run_id, "attempt": job.attempts}
    in_progress.add(attempt)
    try:
        function_named(job.function)(attempt, **job.arguments)
        if not attempt.committed:
            with attempt.commit():
                pass
        log.info("job done", extra=fields | {"seconds": round(time.monotonic() - started, 3)})
    except LeaseLost:
        log.info("job dropped: it was cancelled, or given to another worker", extra=fields)
    except BaseException as error:
        outages.drop_broken_connection()
        with suppress(LeaseLost, Run.DoesNotExist):
            _settle(attempt, error, fields)
        if not isinstance(error, Exception):
            raise
    finally:
        in_progress.discard(attempt)


def _settle(attempt: Attempt, error: BaseException, fields: dict[str, object]) -> None:
    if not isinstance(error, Exception):
        hand_back(attempt)
    elif isinstance(error, RunStopped):
        with attempt.checkpoint():
            runs.halt(attempt.run, Run.State.STOPPED, str(error))
    elif isinstance(error, InputError):
        log.warning("job failed", extra=fields | {"cause": str(error)})
        give_up(attempt, str(error), final=True)
    elif cause := outages.describe(error):
        log.error(cause, extra=fields)
        give_up(attempt, cause, final=outages.is_full_disk(error), counted=False)
    else:
        log.error("job crashed", extra=fields, exc_info=error)
        give_up(attempt, f"{type(error).__name__}: {error}", trace="".join(traceback.format_exception(error)))
