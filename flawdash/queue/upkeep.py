"""What every worker does beside its jobs. No worker is special, so any one of them can take a site through a fault."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from django.conf import settings
from django.db import Error as DatabaseFault
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.models.functions import Now

from flawdash.queue import delivery, execution, reaper, registry
from flawdash.queue.models import Run, Worker
from flawdash.site import outages

log = logging.getLogger(__name__)


@contextmanager
def upkeep(kind: str) -> Iterator[None]:
    """Keep this process's leases alive, and do the site's chores, until the block ends."""
    connection.close()
    connection_created.connect(_limit_idle_time)
    ended = threading.Event()
    chores = [reaper.reap, *registry.chores(), *([delivery.redeliver_lost] if settings.REDIS_URL else [])]
    gc.freeze()  # the code that is loaded by now stays, and so does most of what a job parses
    gc.set_threshold(20_000)
    # Two threads, so that a slow chore never costs a lease.
    for tasks, seconds in (([partial(_beat, kind)], 2), (chores, 5)):
        pause = min(settings.LEASE_SECONDS / 4, seconds)
        threading.Thread(target=_repeat, args=(tasks, pause, ended), daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        sign_off()


def sign_off() -> None:
    """Hand back any job that is still in hand, so that it need not wait for its lease to run out."""
    with suppress(DatabaseFault, Run.DoesNotExist):
        for attempt in list(execution.in_progress):
            execution.hand_back(attempt)
        Worker.objects.filter(name=execution.worker_name()).delete()


def _limit_idle_time(connection: BaseDatabaseWrapper, **signal: object) -> None:
    """A worker that freezes or drops off the network inside a transaction must not hold its locks for ever."""
    if connection.vendor == "postgresql":
        milliseconds = str(round(10_000 * settings.LEASE_SECONDS))
        with connection.cursor() as cursor:
            cursor.execute("SELECT set_config('idle_in_transaction_session_timeout', %s, false)", [milliseconds])


def _beat(kind: str) -> None:
    for attempt in list(execution.in_progress):
        attempt.renew()
    name = execution.worker_name()
    if not Worker.objects.filter(name=name).update(seen_at=Now()):
        Worker.objects.create(name=name, kind=kind, seen_at=Now())


def _repeat(tasks: list[Callable[[], None]], pause: float, ended: threading.Event) -> None:
    complained_at = -float("inf")
    while not ended.is_set():
        for task in tasks:
            try:
                task()
            except Exception as error:
                outages.drop_broken_connection()
                if time.monotonic() - complained_at > 60:  # an outage would otherwise fill the log
                    complained_at = time.monotonic()
                    cause = outages.describe(error)
                    log.error(cause or "upkeep failed", exc_info=None if cause else error)
        ended.wait(pause)
