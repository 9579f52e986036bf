"""A scan's parsed snapshot. Each worker parses it once, and keeps it for the scan's later jobs."""

from collections import OrderedDict
from typing import cast

from flawdash.corpora.rules import corpus_rules
from flawdash.corpora.snapshots import load_snapshot
from flawdash.scans.models import Scan
from scanner.context.layout import Pipeline
from scanner.context.scope import Scope
from scanner.judges.protocol import Judge
from scanner.model.hashing import digest
from scanner.scan.options import WHOLE, ScanOptions
from scanner.scan.pipeline import prepare
from scanner.scan.review import Review
from scanner.scan.stopwatch import Stopwatch

_MOST_KEPT = 2  # a short scan may overtake a long one
_kept: OrderedDict[str, Review] = OrderedDict()


def review_for(scan: Scan, judge: Judge) -> Review:
    """Its stopwatch counts from this call, so it holds the parsing only if this call did it."""
    assert scan.snapshot is not None
    key = digest(scan.pk, scan.snapshot.digest, scan.excludes, scan.rules, scan.pipeline, scan.judge_name)
    pipeline = None if scan.pipeline == WHOLE else cast(Pipeline, scan.pipeline)
    options = ScanOptions(pipeline=pipeline, scope=cast(Scope, scan.scope))
    if kept := _kept.pop(key, None):
        review = Review(kept.loaded, judge, options, Stopwatch())
    else:
        while len(_kept) >= _MOST_KEPT:
            _kept.popitem(last=False)
        review = prepare(load_snapshot(scan.snapshot, scan.excludes), judge, corpus_rules(scan.rules), options)
    _kept[key] = review
    return review
