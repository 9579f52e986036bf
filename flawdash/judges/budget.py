"""A run's budget and a judge's rate limit, kept in the database so that they hold across workers."""

import time
from collections.abc import Callable
from datetime import timedelta
from threading import Lock

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Now

from flawdash.judges.database_thread import DatabaseThread
from flawdash.judges.models import JudgeProfile, JudgeRun, Pace, Reservation, endpoint_of
from scanner.judges.protocol import JudgeStopped
from scanner.judges.spec import JudgeSpec
from scanner.model.results import Usage

_POLL_SECONDS = 0.1  # while other requests in flight hold the rest of the budget
_LONGEST_SLEEP = 0.5  # between looks at whether the run was cancelled
_GRACE_SECONDS = 30  # past a request's timeout, before its worker is taken for dead
_UNRESERVED = 0  # the ticket of a request that has no Reservation


class SharedBudget:
    """A limit is checked under a row lock before each request. What no limit needs is added up here, until `flush`."""

    def __init__(self, run: JudgeRun, spec: JudgeSpec, database: DatabaseThread, cancelled: Callable[[], bool]) -> None:
        self._run = JudgeRun.objects.filter(pk=run.pk)
        self._spec = spec
        self._database = database
        self._cancelled = cancelled
        self._limited = self._run.exclude(max_requests=None, max_cost=None).exists()
        self._interval = _interval_between_requests(spec)
        self._asking = Lock()  # one thread of a worker asks at a time, and the others queue behind it
        self._usage, self._charged = Usage(), 0.0  # touched on the database's thread only

    def reserve(self, cost: float) -> int:
        with self._asking:
            while not self._cancelled():
                if not (self._limited or self._interval):
                    return _UNRESERVED
                ticket, wait = self._database.call(self._try_to_reserve, cost)
                if ticket is not None:
                    return ticket
                time.sleep(min(wait, _LONGEST_SLEEP))
        raise JudgeStopped("the run was cancelled")

    def settle(self, ticket: int, cost: float, usage: Usage) -> None:
        self._database.call(self._settle, ticket, cost, usage)

    def flush(self) -> None:
        """Call it on the database's thread."""
        usage = self._usage
        if usage != Usage():
            self._run.update(
                requests=F("requests") + (0 if self._limited else usage.requests),
                tokens_in=F("tokens_in") + usage.tokens_in,
                tokens_out=F("tokens_out") + usage.tokens_out,
                seconds=F("seconds") + usage.seconds,
                charged=F("charged") + self._charged,
                **({"priced": False} if self._spec.cost(usage) is None else {}),
            )
        self._usage, self._charged = Usage(), 0.0

    @transaction.atomic
    def _try_to_reserve(self, cost: float) -> tuple[int | None, float]:
        """A ticket, or else how long to wait before the next try."""
        run = self._run.select_for_update(no_key=True).first()
        if run is None:
            raise JudgeStopped("the run was deleted")
        if not self._admits(run, cost):
            return None, _POLL_SECONDS
        if self._interval and (wait := self._take_turn(self._interval)):
            return None, wait
        if self._limited:
            self._run.update(requests=F("requests") + 1)
        if run.max_cost is None:
            return _UNRESERVED, 0
        lifetime = timedelta(seconds=2 * self._spec.timeout + _GRACE_SECONDS)
        return Reservation.objects.create(run=run, cost=cost, expires_at=Now() + lifetime).pk, 0

    def _admits(self, run: JudgeRun, cost: float) -> bool:
        expired = in_flight = 0.0
        if run.max_cost is not None:
            for reserved, expires_at, now in run.reservations.values_list("cost", "expires_at", Now()):
                if expires_at < now:
                    expired += reserved
                else:
                    in_flight += reserved
        return run.limits.admit(cost, requests=run.requests, spent=run.charged + expired, reserved=in_flight)

    def _take_turn(self, interval: timedelta) -> float:
        """Take the next turn if it has come, by the database's clock. Otherwise return the seconds until it does."""
        pace = Pace.objects.filter(endpoint=endpoint_of(self._spec))
        Pace.objects.bulk_create([Pace(endpoint=endpoint_of(self._spec))], ignore_conflicts=True)
        next_at, now = pace.select_for_update().values_list("next_at", Now()).get()
        if next_at is not None and next_at > now:
            return float((next_at - now).total_seconds())
        pace.update(next_at=now + interval)
        return 0

    def _settle(self, ticket: int, cost: float, usage: Usage) -> None:
        self._usage += usage
        if ticket == _UNRESERVED:
            self._charged += cost
            return
        with transaction.atomic():
            self._run.update(charged=F("charged") + cost)
            Reservation.objects.filter(pk=ticket).delete()


def _interval_between_requests(spec: JudgeSpec) -> timedelta | None:
    """From the strictest of the judges that are defined for this model and address, as they are now."""
    limited = JudgeProfile.objects.filter(provider=spec.provider, model=spec.model, requests_per_minute__gt=0)
    rates = [profile.requests_per_minute or 0 for profile in limited if profile.spec().address == spec.address]
    return timedelta(minutes=1) / min(rates) if rates else None
