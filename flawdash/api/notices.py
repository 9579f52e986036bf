"""What the webhook is told, and when."""

from contextlib import suppress
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.urls import reverse

from flawdash.api.delivery import deliver
from flawdash.api.models import Delivery, Webhook
from flawdash.api.payloads import findings_payload, payload_of
from flawdash.findings.models import Change, Finding, Occurrence, ScanTally
from flawdash.findings.queries import dismissal, new_in_scan
from flawdash.queue import runs
from flawdash.queue.models import Run
from flawdash.scans.models import Scan
from scanner.scan.worsening import worsening


def announce_scan(scan: Scan, tally: ScanTally, **signal: object) -> None:
    """Called inside the transaction that records a scan, so a notice is queued if and only if that commits."""
    if not Webhook.objects.exists():
        return
    if findings := _unannounced(scan, tally):
        delivery = Delivery(scan=scan, event=Delivery.Event.NEW_FINDINGS, finding_ids=[f.pk for f in findings])
        _queue(delivery, findings_payload(delivery, findings))
    if not tally.complete:
        _announce_incomplete(scan, scan.stopped or "some chunks got no verdict")


def announce_halted_scans() -> None:
    """A scan that fails or stops is never recorded, so it is looked for."""
    if webhook := Webhook.objects.first():
        halted = Run.State.FAILED, Run.State.STOPPED
        scans = Scan.objects.filter(run__state__in=halted, run__ended_at__gte=webhook.created_at, rehearsal=False)
        for scan in scans.exclude(deliveries__event=Delivery.Event.INCOMPLETE).select_related("corpus", "run"):
            _announce_incomplete(scan, scan.run.cause)


def announce_test() -> None:
    delivery = Delivery(event=Delivery.Event.TEST)
    _queue(delivery, payload_of(delivery, "This is a test of FlawDash's webhook."))


def _unannounced(scan: Scan, tally: ScanTally) -> list[Finding]:
    """A finding is told once, on whichever ref has it first; then only if it gets worse, or is back after its fix."""
    new = new_in_scan(scan).filter(severity__in=("high", "critical"))
    if not tally.sets_state:  # a branch that is older than a fix has not brought the flaw back
        new = new.exclude(change=Change.RETURNED, worse="")
    announced, findings = _announced(new), []
    for occurrence in new.select_related("finding").order_by("finding__priority", "finding_id"):
        finding, report = occurrence.finding, occurrence.reported
        earlier = announced.get(finding.variant_of_id or finding.pk, [])
        if occurrence.change == Change.RETURNED and not occurrence.worse:
            earlier = [told for told in earlier if told.scan_id == scan.pk]  # before a resume
        if not dismissal(finding, occurrence) and all(worsening(told.reported, report) for told in earlier):
            findings.append(finding)
    return findings


def _announced(new: QuerySet[Occurrence]) -> dict[int, list[Occurrence]]:
    """The reports that were announced of these findings or their variants, by the finding."""
    ids = Finding.objects.filter(Q(pk__in=new.values("finding")) | Q(pk__in=new.values("finding__variant_of")))
    reports = Occurrence.objects.filter(
        Q(finding__in=ids) | Q(finding__variant_of__in=ids), scan__deliveries__event=Delivery.Event.NEW_FINDINGS
    )
    notices = Delivery.objects.filter(scan__in=reports.values("scan")).values_list("scan_id", "finding_ids")
    told = {(scan_id, pk) for scan_id, finding_ids in notices for pk in finding_ids}
    announced: dict[int, list[Occurrence]] = {}
    for report in reports.select_related("finding"):
        if (report.scan_id, report.finding_id) in told:
            announced.setdefault(report.finding.variant_of_id or report.finding_id, []).append(report)
    return announced


def _announce_incomplete(scan: Scan, cause: str) -> None:
    delivery = Delivery(scan=scan, event=Delivery.Event.INCOMPLETE)
    text = f"The scan of {scan.corpus.name} ({scan.ref}) is incomplete: {cause}"
    with suppress(IntegrityError):  # it has been told already
        _queue(delivery, payload_of(delivery, text, cause=cause))


@transaction.atomic
def _queue(delivery: Delivery, payload: dict[str, Any]) -> None:
    title, corpus = f"Webhook: {delivery.event}", delivery.scan.corpus if delivery.scan else None
    delivery.payload = payload
    delivery.run = runs.create(title, Run.Priority.SCAN, corpus, url=reverse("webhook:settings"))
    delivery.save(force_insert=True)
    runs.enqueue(delivery.run, deliver)
