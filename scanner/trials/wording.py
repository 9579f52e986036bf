"""Figures in words, the same in the terminal and on pages."""

from scanner.trials.figures import Figures, Interval

NOT_MEASURED = "not measured"


def percent(rate: Interval | float | None) -> str:
    """Never rounds to 100% or 0% what is not."""
    if isinstance(rate, Interval):
        rate = rate.value
    if rate is None:
        return NOT_MEASURED
    if not 1e-12 < rate < 1 - 1e-12:
        return f"{rate:.0%}"
    if 0.001 <= rate <= 0.999:
        return f"{rate:.1%}"
    return f"{min(max(rate, 0.0001), 0.9999):.2%}"


def with_interval(interval: Interval | None) -> str:
    if interval is None:
        return NOT_MEASURED
    return f"{percent(interval.value)} ({percent(interval.low)[:-1]} to {percent(interval.high)})"


def consistency_of(figures: Figures) -> str:
    return "100% by construction" if figures.by_construction else with_interval(figures.consistency)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
