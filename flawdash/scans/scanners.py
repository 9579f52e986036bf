"""A scan's parsed snapshot. Each worker parses it once, and keeps it for the scan's later jobs."""

from collections import OrderedDict
from typing import cast

from flawdash.corpora.rules import corpus_rules
from flawdash.corpora.snapshots import load_snapshot
from flawdash.scans.models import Scan
from scanner.context.layout import Pipeline
from scanner.judges.protocol import Judge
from scanner.model.hashing import digest
from scanner.model.results import STAGES
from scanner.scan.pipeline import Scanner, ScanOptions

_MOST_KEPT = 2  # a short scan may overtake a long one
_kept: OrderedDict[str, Scanner] = OrderedDict()


def scanner_for(scan: Scan, judge: Judge) -> Scanner:
    """Its `seconds` count from this call, so they hold the parsing only if this call did it."""
    assert scan.snapshot is not None
    key = digest(scan.pk, scan.snapshot.digest, scan.excludes, scan.rules, scan.pipeline, scan.judge_name)
    if scanner := _kept.pop(key, None):
        scanner.judge, scanner.stop = judge, None
        scanner.seconds.update(dict.fromkeys(STAGES, 0.0))
    else:
        while len(_kept) >= _MOST_KEPT:
            _kept.popitem(last=False)
        options = ScanOptions(pipeline=cast(Pipeline, scan.pipeline))
        scanner = Scanner(load_snapshot(scan.snapshot, scan.excludes), judge, corpus_rules(scan.rules), options)
    _kept[key] = scanner
    return scanner
