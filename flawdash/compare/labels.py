"""What is known of the samples that two sides share: labels, and the findings that people have decided on."""

from typing import cast

from flawdash.corpora.models import Corpus, Snapshot
from flawdash.findings.queries import triage_labels
from flawdash.trials.labels import standing_pins
from scanner.model.findings import Family
from scanner.trials.plan import LabelSource, Sample


def labelled_samples(corpus: Corpus, snapshot: Snapshot | None) -> tuple[list[Sample], LabelSource | None]:
    """The label file as the last trial of this snapshot matched it to symbols, or else the corpus's decisions."""
    trial = corpus.trials.filter(snapshot=snapshot, label_source="file", finished_at__isnull=False).first()
    if plan := trial and trial.plan():
        labelled = [sample for sample in plan.samples if sample.flawed is not None]
        # With labels missing, a rate would be over the wrong denominator.
        if not plan.unmatched and all(sample.weight == 1 for sample in labelled):
            return labelled, "file"
    decided = decided_samples(corpus)
    return decided, "triage" if decided else None


def decided_samples(corpus: Corpus) -> list[Sample]:
    flawed = {(pin.path, pin.symbol, pin.family): pin.flawed for pin in standing_pins(corpus)}
    for label in sorted(triage_labels(corpus), key=lambda label: label.flawed):  # one true finding is enough
        flawed[label.path, label.symbol, label.family] = label.flawed
    return [
        Sample(path, symbol, cast(Family, family), "flawed" if flawed[path, symbol, family] else "safe")
        for path, symbol, family in sorted(flawed)
    ]
