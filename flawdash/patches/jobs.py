"""Asking for a patch, and the job that gets and checks it."""

import msgspec
from django.contrib.auth.models import User
from django.db import transaction

from flawdash.corpora.rules import corpus_rules
from flawdash.corpora.snapshots import load_snapshot
from flawdash.findings.excerpts import masked_lines, paths_of
from flawdash.findings.models import Finding, Occurrence
from flawdash.judges.runs import judge_for, open_run, spec_for
from flawdash.patches.models import Patch
from flawdash.queue import runs
from flawdash.queue.attempts import Attempt
from flawdash.queue.models import Run
from flawdash.queue.registry import job
from flawdash.site.storable import pack, storable
from scanner.assist.patches import CheckedPatch, checked_patch
from scanner.judges.budget import Limits
from scanner.judges.model import ModelJudge
from scanner.judges.protocol import JudgeStopped
from scanner.judges.spec import JudgeSpec
from scanner.model.errors import InputError

MOST_REQUESTS = 10  # one is enough, unless the server fails or its reply cannot be used


def can_be_patched(occurrence: Occurrence) -> bool:
    return bool(occurrence.reported.line and occurrence.scan.snapshot_id)


@transaction.atomic
def ask_for_patch(user: User, occurrence: Occurrence, judge: str, seen: str) -> None:
    """`seen` is the id of the patch that the user's page showed. If there is a later one, nothing is asked again."""
    finding = Finding.objects.select_for_update(no_key=True).get(pk=occurrence.finding_id)
    latest = finding.patches.order_by("pk").last()
    if latest and (latest.run.active or str(latest.pk) != seen):
        return
    corpus = finding.corpus
    spec = spec_for(judge or corpus.judge)
    if not spec.is_model:
        raise InputError("Only a model can write a patch. An admin can define one under Judges.")
    if not can_be_patched(occurrence):
        raise InputError("This finding has no line of code to patch.")
    requests = min(MOST_REQUESTS, MOST_REQUESTS if corpus.rescan_max_requests is None else corpus.rescan_max_requests)
    patch = Patch.objects.create(
        finding=finding,
        occurrence=occurrence,
        run=runs.create(f"Patch for finding {finding.pk}", Run.Priority.SCAN, corpus, finding.get_absolute_url()),
        judge_run=open_run(corpus, Limits(requests, corpus.rescan_max_cost), judge or corpus.judge),
        judge_spec=msgspec.to_builtins(spec),
        created_by=user,
    )
    runs.enqueue(patch.run, write_patch)


@job("patches.write")
def write_patch(attempt: Attempt) -> None:
    row = Patch.objects.filter(run=attempt.run)
    if (patch := row.first()) is None:
        return
    try:
        packed, problem = pack(_written(attempt, patch)), ""
    except (InputError, JudgeStopped) as cause:
        packed, problem = None, storable(str(cause))
    with attempt.commit():
        row.update(packed=packed, problem=problem)


def _written(attempt: Attempt, patch: Patch) -> CheckedPatch:
    scan, report = patch.occurrence.scan, patch.occurrence.reported
    assert scan.snapshot is not None
    snapshot, masked = load_snapshot(scan.snapshot, scan.excludes), masked_lines(patch.occurrence, paths_of(report))
    rules, folder = corpus_rules(scan.rules or scan.corpus.rules), scan.tally.folder
    spec = msgspec.convert(patch.judge_spec, JudgeSpec)
    with judge_for(patch.judge_run, spec, rules, use_cache=False, cancelled=attempt.is_lost_now) as judge:
        assert isinstance(judge, ModelJudge)
        return checked_patch(judge.client, snapshot, rules, report, masked, folder)
