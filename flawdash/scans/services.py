"""Starting and resuming scans, for the pages, the API and the schedule. Bad requests raise `InputError`."""

import math

import msgspec
from django.contrib.auth.models import User
from django.db import transaction

from flawdash.corpora.locations import checked_ref
from flawdash.corpora.models import Corpus, Snapshot
from flawdash.corpora.sources import snapshot_at_hand
from flawdash.judges.runs import corrected, open_run, set_limits, spec_for
from flawdash.queue import runs
from flawdash.queue.models import Run
from flawdash.scans import stages
from flawdash.scans.models import Scan
from scanner.context.layout import PIPELINES
from scanner.context.scope import DEFAULT_SCOPE, SCOPES
from scanner.judges.budget import Limits
from scanner.judges.spec import JudgeSpec
from scanner.model.errors import InputError
from scanner.scan.options import WHOLE, pipeline_for

MOST_REQUESTS = 10**9


def start_scan(
    corpus: Corpus,
    *,
    snapshot: Snapshot | None = None,
    ref: str = "",
    judge: str = "",
    pipeline: str = WHOLE,
    scope: str = DEFAULT_SCOPE,
    max_requests: int | None = None,
    max_cost: float | None = None,
    user: User | None = None,
    rehearsal: bool = False,
    estimate_first: bool = False,
) -> Scan:
    """Scan a snapshot, or else the ref as it is now. `judge` is one of `judge_choices`; "" is the corpus's own.

    A model cannot take the program whole, so it gets the default pipeline then.
    With `estimate_first`, a model is sent nothing until `resume_scan` gives the go-ahead.
    """
    spec = spec_for(judge or corpus.judge)
    limits = checked_limits(spec, max_requests, max_cost)
    snapshot = snapshot or snapshot_at_hand(corpus, ref)
    with transaction.atomic():
        scan = create_scan(
            corpus,
            spec,
            snapshot=snapshot,
            ref=ref,
            pipeline=pipeline,
            scope=scope,
            limits=limits,
            user=user,
            rehearsal=rehearsal,
            label=judge or corpus.judge,
        )
        runs.enqueue(scan.run, stages.estimate if estimate_first and spec.is_model else stages.plan)
    return scan


def create_scan(
    corpus: Corpus,
    spec: JudgeSpec,
    *,
    snapshot: Snapshot | None = None,
    ref: str = "",
    pipeline: str = WHOLE,
    scope: str = DEFAULT_SCOPE,
    limits: Limits | None = None,
    user: User | None = None,
    rehearsal: bool = False,
    submitted: bool = False,
    label: str = "",
) -> Scan:
    """A scan and its run, with no job yet. Enqueue one in the same transaction."""
    if pipeline not in (*PIPELINES, WHOLE):
        raise InputError(f"unknown pipeline {pipeline!r}: use one of {', '.join(PIPELINES)}")
    if scope not in SCOPES:
        raise InputError(f"unknown scope {scope!r}: use one of {', '.join(SCOPES)}")
    if snapshot is not None and snapshot.corpus_id != corpus.pk:
        raise InputError("the snapshot belongs to another corpus")
    scan = Scan.objects.create(
        corpus=corpus,
        run=runs.create(f"Scan of {corpus.name}", Run.Priority.SCAN, corpus),
        snapshot=snapshot,
        ref=checked_ref(ref or (snapshot.ref if snapshot else corpus.default_ref)),
        commit=snapshot.commit if snapshot else "",
        rehearsal=rehearsal,
        submitted=submitted,
        created_by=user,
        judge_name=spec.name,
        judge_spec=msgspec.to_builtins(spec),
        judge_run=open_run(corpus, limits, label) if spec.is_model and not submitted else None,
        pipeline=(pipeline_for(spec.name, None) or WHOLE) if pipeline == WHOLE else pipeline,
        scope=scope if spec.is_model else "all",
        excludes=[] if submitted else corpus.excludes,
        rules="" if submitted else corpus.rules,
    )
    scan.run.url = scan.get_absolute_url()
    scan.run.save(update_fields=["url"])
    return scan


@transaction.atomic
def resume_scan(scan: Scan, max_requests: int | None = None, max_cost: float | None = None) -> None:
    """Judge whatever has no verdict yet. The budget is on top of what is already spent."""
    profile = scan.judge_run.profile if scan.judge_run else None
    spec = corrected(scan.judge_run, scan.spec, profile.label) if profile else scan.spec
    limits = checked_limits(spec, max_requests, max_cost)
    runs.lock(scan.run)
    scan.refresh_from_db(fields=["complete"])
    if not scan.resumable:
        raise InputError("this scan is already running" if scan.run.active else "this scan cannot go any further")
    if scan.judge_run is not None:
        set_limits(scan.judge_run, limits)
    scan.stopped, scan.judge_name, scan.judge_spec = "", spec.name, msgspec.to_builtins(spec)
    scan.save(update_fields=["stopped", "judge_name", "judge_spec"])
    if not runs.resume(scan.run):
        runs.enqueue(scan.run, stages.plan)


@transaction.atomic
def estimate_again(scan: Scan, scope: str) -> None:
    """Give a scan that was only estimated another scope."""
    runs.lock(scan.run)
    scan.refresh_from_db(fields=["complete"])
    if scan.status != "estimated" or scope not in SCOPES:
        raise InputError(f"only a scan that has not started can be given a scope, one of {', '.join(SCOPES)}")
    scan.scope, scan.estimate = scope, None
    scan.save(update_fields=["scope", "estimate"])
    runs.enqueue(scan.run, stages.estimate)


@transaction.atomic
def discard_scan(scan: Scan) -> None:
    """Delete a scan that was only estimated. Any other is part of its corpus's history."""
    runs.lock(scan.run)
    scan.refresh_from_db(fields=["complete"])
    if scan.status != "estimated":
        raise InputError("only a scan that has not started can be discarded")
    if scan.judge_run is not None:
        scan.judge_run.delete()
    scan.run.delete()


def checked_limits(spec: JudgeSpec, max_requests: int | None, max_cost: float | None) -> Limits:
    if max_requests is not None and not 0 <= max_requests <= MOST_REQUESTS:
        raise InputError(f"a limit on requests must be from 0 to {MOST_REQUESTS:,}")
    if max_cost is not None and not 0 <= max_cost < math.inf:
        raise InputError("a limit on cost must be a number of dollars, zero or more")
    if max_cost is not None and spec.is_model and spec.price_in is None:
        raise InputError(f"a limit on cost needs prices, and the judge {spec.name} has none")
    return Limits(max_requests, max_cost)
