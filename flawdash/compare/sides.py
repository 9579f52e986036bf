"""What can be compared. A side is named in a URL as `arm:ID` or `scan:ID`; imported runs are a trial's one arm."""

import re
from collections import defaultdict

from django.contrib.auth.models import User
from django.db.models import Count, QuerySet
from django.http import Http404
from msgspec.structs import replace

from flawdash.accounts.access import visible
from flawdash.compare.workloads import workloads_of
from flawdash.corpora.models import Corpus, Snapshot
from flawdash.scans.models import Scan
from flawdash.trials import imported
from flawdash.trials.explain.lineup import with_setup
from flawdash.trials.judge_names import JudgeNames
from flawdash.trials.models import Arm, Trial
from flawdash.trials.storage import tallies_of
from scanner.trials.compare import Comparison
from scanner.trials.sides import Side, side_of_arm, side_of_scan

Source = Arm | Scan

_OFFERED = 150  # of each kind; an older one is reached from its own page
_SCAN_MEASURED = (
    "In {}, one request covers every family, so each sample bears the whole of the chunks that review it, "
    "as in a trial. Answers from the cache are left out."
)
_SCAN_UNMEASURED = (
    "Not measured for {}: the verdicts came from the cache or from one analysis of the whole program, "
    "were pruned, or were sent here untimed."
)
_IMPORT_UNMEASURED = "Not measured for {}: imported runs do not record what a verdict took or cost."


def arms_for(user: User) -> QuerySet[Arm]:
    arms = Arm.objects.filter(trial__finished_at__isnull=False).exclude(trial__purpose=Trial.Purpose.REPEAT)
    return visible(user, arms, via="trial__corpus").select_related("trial__corpus").order_by("-trial_id", "index")


def scans_for(user: User) -> QuerySet[Scan]:
    return visible(user, Scan.objects.filter(report__isnull=False, tool="")).select_related("corpus")


def find_source(user: User, key: str) -> Source:
    named = re.fullmatch(r"(arm|scan):([0-9]{1,18})", key)
    source = named and (arms_for(user) if named[1] == "arm" else scans_for(user)).filter(pk=named[2]).first()
    if not source:
        raise Http404("There is no such finished trial or scan.")
    return source


def key_of(source: Source) -> str:
    return f"{'arm' if isinstance(source, Arm) else 'scan'}:{source.pk}"


def run_of(source: Source) -> Trial | Scan:
    return source.trial if isinstance(source, Arm) else source


def corpus_of(source: Source) -> Corpus:
    return run_of(source).corpus


def snapshot_of(source: Source) -> Snapshot | None:
    return run_of(source).snapshot


def judge_of(source: Source, names: JudgeNames) -> str:
    if isinstance(source, Scan):
        return names.of(source.judge_name, source.spec, source.corpus.judge)
    return names.in_trial(source.trial).get(source.judge, source.judge)


def origin_of(source: Source) -> str:
    if isinstance(source, Scan):
        return f"{'rehearsal ' if source.rehearsal else ''}scan {source.pk} of {source.ref}"
    return f"import {source.trial_id}" if source.trial.imported else f"{source.trial.protocol} trial {source.trial_id}"


def names_of(first: Source, second: Source, names: JudgeNames) -> tuple[str, str]:
    """By as little as sets them apart: their judges, then their pipelines, then their origins."""
    one, other = judge_of(first, names), judge_of(second, names)
    if first.pipeline != second.pipeline:
        return with_setup(one, first.pipeline), with_setup(other, second.pipeline)
    if one != other:
        return one, other
    return f"{one} in {origin_of(first)}", f"{other} in {origin_of(second)}{', again' if first == second else ''}"


def current_of(first: Source, second: Source, names: JudgeNames) -> Source | None:
    """The side whose judge the corpus's scans use, if only one is."""
    current = [source for source in (first, second) if judge_of(source, names) == corpus_of(source).judge]
    return current[0] if len(current) == 1 else None


def spending_notes(sources: tuple[Source, Source], comparison: Comparison) -> list[str]:
    """How to read each side's latency and cost per family, or why it has none."""
    latency, noted = comparison.overall["latency"], defaultdict(list)
    names = comparison.first, comparison.second
    for name, source, measured in zip(names, sources, (latency.first, latency.second), strict=True):
        if isinstance(source, Scan):
            noted[_SCAN_MEASURED if measured else _SCAN_UNMEASURED].append(name)
        elif source.trial.imported:
            noted[_IMPORT_UNMEASURED].append(name)
    return [note.format(" and ".join(own)) for note, own in noted.items()]


def choices(user: User, chosen: list[Source], names: JudgeNames) -> list[tuple[str, list[tuple[str, str]]]]:
    """Keys with their descriptions, grouped by corpus."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for source in (*arms_for(user)[:_OFFERED], *scans_for(user)[:_OFFERED], *chosen):
        name = with_setup(judge_of(source, names), source.pipeline)
        groups[corpus_of(source).name][key_of(source)] = f"{name} · {origin_of(source)}"
    return [(corpus, list(groups[corpus].items())) for corpus in sorted(groups)]


def suggested(user: User, trial_id: str = "") -> list[Source]:
    """A pair to start from: of the given trial, or else of the last trial of two judges, two scans, any trial."""
    if trial_id.isdecimal() and len(trial_id) < 19:
        arms = list(arms_for(user).filter(trial=int(trial_id)))
        if not arms or not (report := arms[0].trial.report()):
            return []
        if len(arms) == 1 and (scan := scans_for(user).filter(corpus=arms[0].trial.corpus, rehearsal=False).first()):
            return [arms[0], scan]
        lineup = JudgeNames().lineup(arms[0].trial, report)
        return [arms[index] for index in lineup.rivals[:2] or (lineup.shown[0], lineup.shown[-1])]
    finished = visible(user, Trial.objects.filter(finished_at__isnull=False))
    rivals = finished.annotate(judges=Count("arms__judge", distinct=True)).filter(judges__gt=1).order_by("-pk").first()
    if rivals:
        return suggested(user, str(rivals.pk))
    scans = scans_for(user)
    last = scans.first()
    before = last and scans.filter(corpus=last.corpus, pk__lt=last.pk).first()
    if last and before:
        return [before, last]
    arm = arms_for(user).first()
    return suggested(user, str(arm.trial_id)) if arm else []


def load_side(source: Source, name: str) -> tuple[Side, tuple[str, ...]]:
    """The side, and the model versions that its server reported."""
    if isinstance(source, Scan):
        result = source.result()
        assert result is not None  # only scans with a report are offered
        unjudged = {(chunk.path, symbol) for chunk in result.unjudged for symbol in chunk.symbols}
        side = side_of_scan(
            name,
            result.findings,
            deterministic=not source.spec.is_model,
            unjudged=unjudged,
            cost=result.cost if source.spec.is_model else 0.0,
        )
        workloads, tokens = workloads_of(source)
        return replace(side, workloads=workloads, tokens=tokens), result.models
    trial = source.trial
    if trial.imported:
        return replace(imported.side_of(trial), name=name), ()
    plan, report = trial.plan(), trial.report()
    assert plan is not None and report is not None  # only finished trials are offered
    arm = report.arms[source.index]
    side = side_of_arm(
        plan, source.index, tallies_of([source]), deterministic=arm.deterministic, name=name, cost=arm.cost
    )
    return side, arm.models
