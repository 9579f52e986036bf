"""What there is to show about one sample in one arm."""

from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from msgspec import Struct

from flawdash.corpora.models import Snapshot
from flawdash.corpora.snapshots import masked_texts
from flawdash.trials import names
from flawdash.trials.distribution import of_tallies
from flawdash.trials.models import Attribution, Tally, Trial, Verdict
from flawdash.trials.pins import findings_on, pins_on
from flawdash.trials.rows import exchanges_of
from scanner.secrets import mask_text
from scanner.trials import verdicts

_LINES_BEFORE, _LINES_AFTER = 8, 16


class Excerpt(Struct, frozen=True):
    path: str
    text: str
    first_line: int
    marks: tuple[int, ...]


class ShownAnswer(Struct, frozen=True):
    """One of the answers that are set side by side."""

    title: str
    verdict: str
    reason: str = ""
    shown: str = ""  # the presentation
    links: tuple[str, ...] = ()  # to its exact prompts and replies


def sample_evidence(tally: Tally) -> dict[str, Any]:
    sample, trial = tally.sample, tally.sample.trial
    found = Attribution.objects.filter(tally=tally).first()
    attribution = found.value() if found else None
    sides = (attribution.first, attribution.second) if attribution else ()
    links = exchange_urls(trial, tally.arm.verdicts.filter(sample=sample.index, repeat__in=[s.repeat for s in sides]))
    value = tally.value()
    further = further_repeats(tally.further_trials.all())
    return {
        "tally": tally,
        "sample": sample,
        "trial": trial,
        "distribution": of_tallies(value),
        "presentations": value.presentations,
        "further": further,
        "combined": of_tallies(value, *(more for _, more in further if more)),
        "attribution": attribution,
        "cause": names.CAUSES[attribution.cause] if attribution else None,
        "answers": [
            ShownAnswer(
                side.conditions.capitalize()
                if trial.protocol == "drift"
                else f"Repeat {side.repeat}: {side.conditions}",
                str(side.verdict),
                mask_text(side.reason),
                mask_text(side.text),
                links.get(side.repeat, ()),
            )
            for side in sides
        ],
        "against_static": sum(c.count for c in value.counts if attribution and c.verdict != attribution.static),
        "excerpt": excerpt(trial.snapshot, sample.path, sample.line),
        "findings": list(findings_on(sample)),
        "pin": pins_on(sample).select_related("user").first(),
    }


def further_repeats(trials: QuerySet[Trial]) -> list[tuple[Trial, verdicts.Tally | None]]:
    tallies = {
        row.arm.trial_id: row.value() for row in Tally.objects.filter(arm__trial__in=trials).select_related("arm")
    }
    return [(trial, tallies.get(trial.pk)) for trial in trials.select_related("run").order_by("pk")]


def exchange_urls(trial: Trial, given: Iterable[Verdict]) -> dict[int, tuple[str, ...]]:
    """The pages that show the exact prompts and replies of one sample's verdicts, by repeat."""
    if trial.judge_run is None:
        return {}
    hashes = {verdict.repeat: exchanges_of(verdict) for verdict in given}
    recorded = trial.judge_run.exchanges.filter(prompt_hash__in={p for pairs in hashes.values() for p, _ in pairs})
    pages = {
        prompt: reverse("judges:exchanges", args=[trial.judge_run_id, presentation])
        for prompt, presentation in recorded.values_list("prompt_hash", "presentation").distinct()
    }
    return {
        repeat: tuple(f"{pages[prompt]}?reply={reply}" for prompt, reply in pairs if prompt in pages)
        for repeat, pairs in hashes.items()
    }


def excerpt(snapshot: Snapshot | None, path: str, line: int) -> Excerpt | None:
    text = masked_texts(snapshot, [path]).get(path)
    return None if text is None else excerpt_from(text.split("\n"), path, line)


def excerpt_from(lines: list[str], path: str, line: int) -> Excerpt:
    first = max(1, line - _LINES_BEFORE)
    return Excerpt(path, "\n".join(lines[first - 1 : line + _LINES_AFTER]), first, (line,))
