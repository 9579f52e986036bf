"""Pinning an unstable sample's verdict. The decision goes on its findings where it has any, and becomes a label."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from flawdash.corpora.models import Corpus
from flawdash.findings import decisions
from flawdash.findings.decisions import Conflict
from flawdash.findings.models import Decision, Finding
from flawdash.findings.queries import findings_of_sample
from flawdash.site.storable import storable
from flawdash.trials.models import Pin, Sample, Tally
from scanner.model.errors import InputError
from scanner.model.hashing import digest


def pins_on(sample: Sample) -> QuerySet[Pin]:
    return sample.trial.corpus.pins.filter(
        path=sample.path, symbol=sample.symbol, family=sample.family, body_hash=sample.body_hash, lifted_at=None
    )


def findings_on(sample: Sample) -> QuerySet[Finding]:
    return findings_of_sample(sample.trial.corpus, *sample.key)


def stamp_of(sample: Sample) -> str:
    """Changes whenever someone decides on the sample."""
    return digest(decisions.stamp_of(findings_on(sample)), list(pins_on(sample).values_list("pk", flat=True)))


@transaction.atomic
def pin_sample(user: User, tally: Tally, flawed: bool, reason: str, stamp: str) -> None:
    """`stamp` is the sample's `stamp_of` when the user was shown it."""
    sample = tally.sample
    corpus = Corpus.objects.select_for_update(no_key=True).get(pk=sample.trial.corpus_id)
    if stamp != stamp_of(sample):
        raise Conflict("Someone decided on this sample while you were looking. Your pin was not saved.")
    cwes = [count.verdict.cwe for count in tally.value().counts if count.verdict.flagged]
    if not cwes:
        raise InputError("No verdict flagged this sample, so there is nothing to pin.")
    lift_pins(sample)
    findings = list(findings_on(sample))
    for finding in _to_pin(findings, flawed):
        decisions.pin(user, finding, flawed, reason, finding.version)
    if not findings:
        corpus.pins.create(
            path=sample.path,
            symbol=sample.symbol,
            family=sample.family,
            body_hash=sample.body_hash,
            cwe=cwes[0],
            flawed=flawed,
            reason=storable(reason),
            user=user,
        )


def lift_pins(sample: Sample) -> int:
    return pins_on(sample).update(lifted_at=timezone.now())


def _to_pin(findings: list[Finding], flawed: bool) -> list[Finding]:
    """A safe sample has no true finding. A flawed one needs only one, so the others keep their own decisions."""
    if not flawed:
        return findings
    order = [Decision.CONFIRMED, Decision.OPEN, Decision.ACCEPTED, Decision.FALSE_POSITIVE]
    return sorted(findings, key=lambda finding: order.index(finding.standing))[:1]
