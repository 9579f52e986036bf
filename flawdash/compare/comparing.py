"""One comparison, with what its page needs around it."""

from collections.abc import Sequence

from msgspec import Struct

from flawdash.compare import sides
from flawdash.compare.labels import decided_samples, labelled_samples
from flawdash.compare.sides import Source
from flawdash.findings.models import OPEN_STATES, Finding
from flawdash.trials.explain.advice import Advice, advise
from flawdash.trials.explain.changes import between_sides
from flawdash.trials.judge_names import JudgeNames
from flawdash.trials.models import Arm, Tally
from scanner.trials.compare import Comparison, Differing, compare
from scanner.trials.sides import Side


class Compared(Struct, frozen=True):
    comparison: Comparison
    differing: list[Differing]  # lost confirmed findings first
    confirmed: frozenset[tuple[str, str, str]]
    advice: Advice | None  # None unless the sides are two ways to judge the same code
    warnings: list[str]
    constructed: tuple[bool, bool]  # for each side, whether it is consistent by construction


class DifferingRow(Struct, frozen=True):
    differing: Differing
    confirmed: bool
    finding: Finding | None
    first_url: str
    second_url: str


def compare_sources(first: Source, second: Source, judges: JudgeNames) -> Compared:
    names = sides.names_of(first, second, judges)
    (first_side, first_models), (second_side, second_models) = map(sides.load_side, (first, second), names)
    corpus = sides.corpus_of(first)
    comparison = compare(first_side, second_side, *labelled_samples(corpus, sides.snapshot_of(first)))
    confirmed = frozenset(sample.key for sample in decided_samples(corpus) if sample.flawed)
    differing = sorted(comparison.differing, key=lambda d: not (d.change == "lost" and d.sample.key in confirmed))
    warnings = _unlike(first, second)
    same_name = sides.judge_of(first, judges) == sides.judge_of(second, judges)
    if same_name and first_models and second_models and first_models != second_models:
        warnings.append(
            f"The provider reported another model version under the same name: {', '.join(first_models)} "
            f"on the first side, and {', '.join(second_models)} on the second."
        )
    advice = None
    another_way = not same_name or first.pipeline != second.pipeline or first_models != second_models
    if comparison.samples and another_way and not _other_code(first, second):
        lost = sum(d.change == "lost" and d.sample.key in confirmed for d in differing)
        untriaged = sum(d.sample.flawed is None and d.sample.key not in confirmed for d in differing)
        changes = between_sides(comparison.overall, comparison.label_source)
        have_first = sides.current_of(first, second, judges) == first
        advice = advise(*names, changes, have_old=have_first, lost=lost, untriaged=untriaged)
    constructed = _constructed(first_side), _constructed(second_side)
    return Compared(comparison, differing, confirmed, advice, warnings, constructed)


def rows_of(compared: Compared, shown: Sequence[Differing], first: Source, second: Source) -> list[DifferingRow]:
    paths = {differing.sample.path for differing in shown}
    open_findings = sides.corpus_of(first).findings.filter(path__in=paths, state__in=OPEN_STATES)
    findings = {(f.path, f.symbol, f.family): f for f in open_findings.order_by("-priority")}
    first_urls, second_urls = _sample_urls(first, paths), _sample_urls(second, paths)
    return [
        DifferingRow(d, key in compared.confirmed, findings.get(key), first_urls.get(key, ""), second_urls.get(key, ""))
        for d in shown
        for key in [d.sample.key]
    ]


def _constructed(side: Side) -> bool:
    return side.deterministic and all(score.tally.presentations == 1 for score in side.scores.values())


def _sample_urls(source: Source, paths: set[str]) -> dict[tuple[str, str, str], str]:
    if not isinstance(source, Arm):
        return {}
    tallies = Tally.objects.filter(arm=source, sample__path__in=paths).select_related("sample", "arm").defer("packed")
    return {tally.sample.key: tally.get_absolute_url() for tally in tallies}


def _unlike(first: Source, second: Source) -> list[str]:
    """What else differs between the sides, and so may explain a difference."""
    warnings = []
    if sides.corpus_of(first) != sides.corpus_of(second):
        warnings.append("The sides are of different corpora. Samples are paired by path, symbol and family.")
    elif _other_code(first, second):
        warnings.append("The sides saw different snapshots, so a verdict may differ because the code did.")
    if isinstance(first, Arm) and isinstance(second, Arm) and first.trial.protocol != second.trial.protocol:
        protocols = f"{first.trial.protocol} and {second.trial.protocol}"
        warnings.append(f"The sides were repeated in different ways ({protocols}), so their consistency is not alike.")
    if any(isinstance(source, Arm) and _has_unmatched_flaws(source) for source in (first, second)):
        warnings.append("Some flawed labels match no code. They count as misses on the trial's page, but not here.")
    return warnings


def _other_code(first: Source, second: Source) -> bool:
    one, other = sides.snapshot_of(first), sides.snapshot_of(second)
    return bool(one and other and one.digest != other.digest)


def _has_unmatched_flaws(arm: Arm) -> bool:
    report = arm.trial.report()
    return report is not None and any(unmatched.label.flawed for unmatched in report.unmatched_labels)
