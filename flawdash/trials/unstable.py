"""The unstable queue: samples that flipped in a trial, and findings that vanished, wavered or are contested."""

from collections.abc import Sequence
from typing import Literal

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse
from msgspec import Struct

from flawdash.accounts.access import visible
from flawdash.corpora.models import Corpus
from flawdash.findings.models import OPEN_STATES, Change, Finding, State
from flawdash.findings.queries import unstable_findings
from flawdash.trials.models import Pin, Tally, Trial

# Of the arms in which a sample flipped, the queue shows the one nearest to what a scan runs.
_PIPELINES_BY_RELEVANCE = ("vote", "graph", "anchor", "ceiling", "wide", "baseline")
_ROWS_PER_QUERY = 500
_KEY = ("sample__path", "sample__symbol", "sample__family")


class Entry(Struct, frozen=True):
    kind: Literal["sample", "finding"]
    id: int  # of a Tally or a Finding
    severity_rank: int
    disagreement: float

    @property
    def url(self) -> str:
        return reverse(f"trials:unstable_{self.kind}", args=[self.id])


class QueueFilter(Struct, frozen=True):
    corpus: Corpus | None = None
    family: str = ""
    cause: str = ""  # an attribution's, or "vanished", "contested" or "wavered"


EVERYTHING = QueueFilter()
FINDING_CAUSES = {"vanished": "Gone, evidence unchanged", "contested": "Contested", "wavered": "Changed between scans"}


def waiting_count(user: User) -> int:
    return len(waiting(user))


def waiting(user: User, wanted: QueueFilter = EVERYTHING) -> list[Entry]:
    """The gravest first, and among equals the most disputed."""
    tallies = _waiting_tallies(user)
    findings = unstable_findings(user)
    if wanted.corpus:
        tallies, findings = tallies.filter(sample__trial__corpus=wanted.corpus), findings.filter(corpus=wanted.corpus)
    if wanted.family:
        tallies, findings = tallies.filter(sample__family=wanted.family), findings.filter(family=wanted.family)
    if wanted.cause:
        tallies = tallies.filter(attribution__cause=wanted.cause)
    entries, measured = [], set()
    for pk, rank, disagreement, *key in tallies.values_list(
        "pk", "severity_rank", "disagreement", "sample__trial__corpus", *_KEY
    ):
        entries.append(Entry("sample", pk, rank, disagreement))
        measured.add(tuple(key))
    reported = "latest__data__dispute", "latest__data__votes"
    for pk, rank, state, dispute, votes, *key in findings.values_list(
        "pk", "severity_rank", "state", *reported, "corpus", "path", "symbol", "family"
    ):
        cause = finding_cause(state, dispute)
        if tuple(key) not in measured and wanted.cause in ("", cause):
            entries.append(Entry("finding", pk, rank, _ballot_disagreement(votes) if cause == "contested" else 1.0))
    return sorted(entries, key=lambda entry: (-entry.severity_rank, -entry.disagreement, entry.kind, entry.id))


def finding_cause(state: str, dispute: str | None) -> str:
    return "vanished" if state == State.VANISHED else "contested" if dispute else "wavered"


def requeue(trial: Trial) -> None:
    """Bring the queue up to date with a trial that has just ended. Its answers replace older ones."""
    Corpus.objects.select_for_update(no_key=True).get(pk=trial.corpus_id)  # two trials may end at once
    asked = {(trial.protocol, arm.judge, arm.pipeline) for arm in trial.arms.all()}
    sampled = set(trial.samples.values_list("path", "symbol", "family"))
    files = set(trial.snapshot.files.values_list("path", flat=True)) if trial.snapshot else set()
    bodies = {(path, symbol): body for path, symbol, body in trial.samples.values_list("path", "symbol", "body_hash")}
    unstable = Tally.objects.filter(
        arm__trial__corpus=trial.corpus,
        arm__trial__purpose=Trial.Purpose.TRIAL,
        arm__trial__finished_at__isnull=False,
        arm__trial__snapshot__ref=trial.corpus.default_ref,
        standing="unstable",
        superseded=False,
    )
    superseded = []
    shown: dict[tuple[str, str, str], int] = {}
    rows = unstable.select_related("sample", "arm__trial").defer("packed", "arm__trial__rules")
    for row in sorted(rows, key=_relevance):
        sample, arm = row.sample, row.arm
        answered = sample.key in sampled and (arm.trial.protocol, arm.judge, arm.pipeline) in asked
        rewritten = sample.path not in files or bodies.get(sample.key[:2], sample.body_hash) != sample.body_hash
        if arm.trial_id < trial.pk and (answered or rewritten):
            superseded.append(row.pk)
        else:
            shown.setdefault(sample.key, row.pk)
    Tally.objects.filter(queued=True, sample__trial__corpus=trial.corpus).update(queued=False)
    _update(superseded, superseded=True)
    _update(list(shown.values()), queued=True)


def _waiting_tallies(user: User) -> QuerySet[Tally]:
    same_sample = Q(
        corpus=OuterRef("sample__trial__corpus"),
        path=OuterRef("sample__path"),
        symbol=OuterRef("sample__symbol"),
        family=OuterRef("sample__family"),
    )
    fixed_since = Q(
        state=State.FIXED,
        occurrences__change=Change.FIXED,
        occurrences__scan__created_at__gt=OuterRef("sample__trial__created_at"),
    )
    return visible(user, Tally.objects.filter(queued=True), via="sample__trial__corpus").filter(
        ~Exists(Pin.objects.filter(same_sample, body_hash=OuterRef("sample__body_hash"), lifted_at=None)),
        ~Exists(Finding.objects.filter(same_sample, pinned=True, state__in=OPEN_STATES)),
        ~Exists(Finding.objects.filter(same_sample, fixed_since)),
    )


def _ballot_disagreement(votes: Sequence[int] | None) -> float:
    """The chance that two ballots differ. With no vote, the judge and the static analysis flatly disagree."""
    if not votes or votes[1] < 2 or votes[0] in (0, votes[1]):
        return 1.0
    flagged, cast = votes
    return 2 * flagged * (cast - flagged) / (cast * (cast - 1))


def _relevance(row: Tally) -> tuple[object, ...]:
    return (
        row.arm.trial.protocol == "stress",
        _PIPELINES_BY_RELEVANCE.index(row.arm.pipeline),
        -row.disagreement,
        -row.pk,
    )


def _update(ids: Sequence[int], **values: bool) -> None:
    for start in range(0, len(ids), _ROWS_PER_QUERY):
        Tally.objects.filter(pk__in=ids[start : start + _ROWS_PER_QUERY]).update(**values)
