"""What the findings on a page or in an export say nothing about. Without it, an empty list would read as clean."""

from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet
from msgspec.structs import replace

from flawdash.accounts.access import visible
from flawdash.corpora.models import Corpus
from flawdash.findings.models import ScanTally
from flawdash.queue.models import Run
from flawdash.scans.models import Scan
from scanner.model.results import Skip


class Coverage(NamedTuple):
    tallies: list[ScanTally]  # of the scans that the findings rest on
    unfinished: list[Scan]  # that should have told more, and did not

    @property
    def partly_read(self) -> list[Scan]:
        return [tally.scan for tally in self.tallies if tally.scan.unread_count]

    @property
    def is_whole(self) -> bool:
        return not self.failure and not self.partly_read

    @property
    def failure(self) -> str:
        return "; ".join(map(_why_unfinished, self.unfinished)) or ("" if self.tallies else "no scan is recorded")

    def unread(self) -> tuple[Skip, ...]:
        """With paths from the repository's root, and under the corpus's name where there are several."""
        gaps, several = [], len({tally.scan.corpus_id for tally in self.tallies}) > 1
        for scan in self.partly_read:
            if result := scan.result():
                prefix = f"{scan.corpus.name}/" * several + result.folder
                gaps += [replace(gap, path=prefix + gap.path) for gap in result.unread]
        return tuple(gaps)


def coverage_of(user: User, corpus: Corpus | None = None, scan: Scan | None = None) -> Coverage:
    """The findings rest on the chosen scan, or on each tool's last of each corpus's default ref."""
    scans = visible(user, Scan.objects.select_related("corpus", "run"))
    if scan:
        recorded = scans.filter(pk=scan.pk)
        unfinished = recorded.exclude(tally__complete=True)
    else:
        scans = scans.filter(corpus=corpus) if corpus else scans
        recorded = scans.filter(tally__sets_state=True)
        unfinished = ended_badly(scans).filter(ref=F("corpus__default_ref"))
    last = recorded.order_by().values("corpus", "tool").annotate(last=Max("pk")).values("last")
    tallies = ScanTally.objects.filter(scan__in=last).select_related("scan__corpus").order_by("scan__corpus__name")
    return Coverage(list(tallies), list(unfinished))


def ended_badly(scans: QuerySet[Scan]) -> QuerySet[Scan]:
    """Those that no later scan of the same ref has replaced."""
    scans = scans.filter(rehearsal=False)
    badly = Q(complete=False, run__state=Run.State.DONE) | Q(run__state__in=(Run.State.FAILED, Run.State.STOPPED))
    later = scans.filter(corpus=OuterRef("corpus"), ref=OuterRef("ref"), tool=OuterRef("tool"), pk__gt=OuterRef("pk"))
    return scans.filter(badly, ~Exists(later.filter(badly | Q(complete=True)))).select_related("corpus", "run")


def _why_unfinished(scan: Scan) -> str:
    state = "a rehearsal, which records no finding" if scan.rehearsal else scan.status
    cause = scan.run.cause or scan.stopped
    return f"scan {scan.pk} of {scan.corpus.name} is {state}" + f" ({cause})" * bool(cause)
