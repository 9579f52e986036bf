"""Time spent in each stage of a scan."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from time import perf_counter

from scanner.model.results import STAGES


class Stopwatch:
    def __init__(self) -> None:
        self.seconds = dict.fromkeys(STAGES, 0.0)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = perf_counter()
        try:
            yield
        finally:
            self.seconds[stage] += perf_counter() - started

    def share_out(self, elapsed: float, worked: Mapping[str, float]) -> None:
        """Split time on the clock among stages that ran side by side, by the work that each did."""
        if total := sum(worked.values()):
            for stage, seconds in worked.items():
                self.seconds[stage] += elapsed * seconds / total
