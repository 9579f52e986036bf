"""Verdict rows, written and read in bulk. Model instances would cost more than the verdicts themselves."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from django.db import connection
from django.db.models import QuerySet

from flawdash.site.storable import storable
from flawdash.trials.models import Arm, Verdict
from scanner.model.findings import Severity
from scanner.model.hashing import digest
from scanner.model.results import Outcome
from scanner.trials.steps import Exchange
from scanner.trials.verdicts import Row

# The database holds positions in these two: add to their ends only.
_OUTCOMES: tuple[Outcome, ...] = ("judged", "unparseable", "refused", "truncated", "too_long", "failed")
_SEVERITIES: tuple[Severity | None, ...] = (None, "low", "medium", "high", "critical")

_ROW_COLUMNS = ("sample", "repeat", "outcome", "cwe", "severity", "raw", "presentation", "tokens", "seconds", "reason")
_COLUMNS = ("arm_id", *_ROW_COLUMNS, "exchanges")
_TARGET = f"trials_verdict ({', '.join(_COLUMNS)})"
_ROWS_PER_FETCH = 5000


def insert_rows(arm: Arm, rows: Iterable[Row], exchanges: Sequence[Exchange] = ()) -> None:
    hashes = _hashes_by_repeat(exchanges)
    outcomes = {outcome: code for code, outcome in enumerate(_OUTCOMES)}
    severities = {severity: code for code, severity in enumerate(_SEVERITIES)}
    arm_id = arm.pk
    values = [
        (
            arm_id, row.sample, row.repeat, outcomes[row.outcome], row.cwe, severities[row.severity], row.raw,
            row.presentation, row.tokens, row.seconds, row.reason and storable(row.reason),
            hashes.get((row.sample, row.repeat), "") if hashes else "",
        )
        for row in rows
    ]  # fmt: skip
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {_TARGET} FROM STDIN") as copy:
                for value in values:
                    copy.write_row(value)
        else:
            cursor.executemany(f"INSERT INTO {_TARGET} VALUES ({', '.join(['%s'] * len(_COLUMNS))})", values)


def read_rows(verdicts: QuerySet[Verdict]) -> Iterator[Row]:
    """The rows of one arm, by sample and then by repeat."""
    values = verdicts.order_by("sample", "repeat").values_list(*_ROW_COLUMNS)
    for sample, repeat, outcome, cwe, severity, *rest in values.iterator(_ROWS_PER_FETCH):
        yield Row(sample, repeat, _OUTCOMES[outcome], cwe, _SEVERITIES[severity], *rest)


def with_outcome(verdicts: QuerySet[Verdict], outcomes: Iterable[Outcome]) -> QuerySet[Verdict]:
    return verdicts.filter(outcome__in=[_OUTCOMES.index(outcome) for outcome in outcomes])


def row_of(verdict: Verdict) -> Row:
    return Row(
        verdict.sample, verdict.repeat, _OUTCOMES[verdict.outcome], verdict.cwe, _SEVERITIES[verdict.severity],
        verdict.raw, verdict.presentation, verdict.tokens, verdict.seconds, verdict.reason,
    )  # fmt: skip


def exchanges_of(verdict: Verdict) -> list[list[str]]:
    """The hashes of the prompt and the reply, for each of a model's answers behind the verdict."""
    return [pair.split(":") for pair in verdict.exchanges.split()]


def _hashes_by_repeat(exchanges: Sequence[Exchange]) -> dict[tuple[int, int], str]:
    pairs = defaultdict(list)
    for exchange in exchanges:
        if exchange.answer.prompt_hash:
            pairs[exchange.sample, exchange.repeat].append(
                f"{exchange.answer.prompt_hash}:{digest(exchange.answer.reply)}"
            )
    return {repeat: " ".join(hashes) for repeat, hashes in pairs.items()}
