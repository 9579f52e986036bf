"""Hard limits on what a run may send and spend. Each request reserves its worst case before it leaves."""

from threading import Condition
from typing import Protocol

from msgspec import Struct

from scanner.judges.protocol import JudgeStopped
from scanner.model.results import Usage


class Limits(Struct, frozen=True):
    max_requests: int | None = None
    max_cost: float | None = None  # USD

    @property
    def any(self) -> bool:
        return self.max_requests is not None or self.max_cost is not None

    def admit(self, cost: float, *, requests: int, spent: float, reserved: float) -> bool:
        """Whether a request that may cost `cost` can leave now. False means wait: those in flight may cost less."""
        if self.max_requests is not None and requests >= self.max_requests:
            raise JudgeStopped(f"the budget of {self.max_requests:,} requests is spent")
        if self.max_cost is None:
            return True
        if cost > self.max_cost:
            raise JudgeStopped(
                f"the budget of ${self.max_cost:g} is less than one request could cost, ${cost:.4f}: "
                "raise it, or lower the limit on a reply's tokens (--max-tokens)"
            )
        if spent + cost > self.max_cost:
            raise JudgeStopped(
                f"the budget of ${self.max_cost:g} is reached: ${spent:.4f} is spent, "
                f"and the next request could cost up to ${cost:.4f}"
            )
        return spent + reserved + cost <= self.max_cost


class Budget(Protocol):
    def reserve(self, cost: float) -> int:
        """Count one request and set its worst cost aside. Return a ticket, or raise `JudgeStopped`."""

    def settle(self, ticket: int, cost: float, usage: Usage) -> None:
        """Replace what was set aside with what the request did cost."""


class LocalBudget:
    """A budget for the threads of one process."""

    def __init__(self, limits: Limits | None = None) -> None:
        self.usage = Usage()
        self._limits = limits or Limits()
        self._requests = 0
        self._spent = 0.0
        self._reserved: dict[int, float] = {}
        self._changed = Condition()

    def reserve(self, cost: float) -> int:
        with self._changed:
            while not self._limits.admit(
                cost, requests=self._requests, spent=self._spent, reserved=sum(self._reserved.values())
            ):
                self._changed.wait()
            self._requests += 1
            self._reserved[self._requests] = cost
            return self._requests

    def settle(self, ticket: int, cost: float, usage: Usage) -> None:
        with self._changed:
            del self._reserved[ticket]
            self._spent += cost
            self.usage += usage
            self._changed.notify_all()
