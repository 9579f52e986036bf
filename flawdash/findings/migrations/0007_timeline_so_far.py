from collections import defaultdict
from datetime import date, datetime, time, timedelta

from django.db import migrations, models
from django.utils import timezone


def name_deciders(apps, schema_editor):
    """The last decision in each log that was not undone."""
    Finding, decisions, last_was_one = apps.get_model("findings", "Finding"), defaultdict(list), {}
    events = apps.get_model("findings", "TriageEvent").objects.exclude(action="commented").order_by("pk")
    for pk, action, before, actor, at in events.values_list("finding", "action", "before", "actor", "at").iterator():
        if action == "undone" and last_was_one.get(pk):
            decisions[pk].pop()
        last_was_one[pk] = "decision" in before
        if last_was_one[pk]:
            decisions[pk].append((actor, at))
    for pk, taken in decisions.items():
        if taken:
            decided = Finding.objects.filter(pk=pk).exclude(decision="open")
            decided.update(decided_by=taken[-1][0], decided_at=taken[-1][1])


def replay_scans(apps, schema_editor):
    """Scans tell when each finding came and went. Of its decisions, the one that stands counts."""
    Finding, Period = apps.get_model("findings", "Finding"), apps.get_model("findings", "Period")
    moves = apps.get_model("findings", "Occurrence").objects.filter(
        scan__tally__sets_state=True, change__in=("new", "returned", "fixed")
    )
    history = defaultdict(list)
    for pk, *move in moves.order_by("scan__tally__recorded").values_list("finding", "change", "scan__tally__recorded"):
        history[pk].append(move)
    Finding.objects.update(opened_at=models.F("first_seen"))
    findings = Finding.objects.filter(models.Q(kind="active") | models.Q(decision="confirmed"))
    findings = findings.exclude(state__in=("branch", "merged")).annotate(last_event=models.Max("events__at"))
    columns = ("pk", "corpus_id", "first_seen", "state", "decision", "decided_at", "accepted_until", "last_event")
    periods, arrivals = [], defaultdict(list)
    for finding in findings.values_list(*columns, named=True):
        spans = _spans(finding, history[finding.pk])
        arrivals[spans[-1]["opened_at"]].append(finding.pk)
        periods += [Period(finding_id=finding.pk, corpus_id=finding.corpus_id, **s) for s in _decided(finding, spans)]
    Period.objects.bulk_create(periods, 500)
    for at, ids in arrivals.items():
        for start in range(0, len(ids), 500):
            Finding.objects.filter(pk__in=ids[start : start + 500]).update(opened_at=at)


def _spans(finding, moves):
    spans = []
    for change, at in moves:
        running = spans and "closed_at" not in spans[-1]
        if change == "fixed" and running:
            spans[-1] |= {"closed_at": at, "ending": "fixed"}
        elif change != "fixed" and not running:
            spans.append({"opened_at": at, "beginning": "returned" if spans else "new"})
    spans = spans or [{"opened_at": finding.first_seen, "beginning": "new"}]
    if finding.state != "fixed":
        spans[-1] = {name: spans[-1][name] for name in ("opened_at", "beginning")}
    elif "closed_at" not in spans[-1]:  # a triager closed it
        spans[-1] |= {"closed_at": max(finding.last_event or finding.first_seen, spans[-1]["opened_at"])}
        spans[-1]["ending"] = "fixed"
    return spans


def _decided(finding, spans):
    if finding.decision not in ("false_positive", "accepted"):
        return spans
    at = finding.decided_at or finding.first_seen
    kept = [dict(span) for span in spans if span["opened_at"] <= at]
    if kept and kept[-1].get("closed_at", at) >= at:
        kept[-1] |= {"closed_at": at, "ending": "dismissed"}
    if finding.accepted_until and finding.state != "fixed":
        day = min(finding.accepted_until, date(9000, 1, 1)) + timedelta(days=1)
        ran_out = datetime.combine(day, time.min, timezone.get_current_timezone())
        kept.append({"opened_at": max(ran_out, at), "beginning": "reopened"})
    return kept


class Migration(migrations.Migration):
    dependencies = [("findings", "0006_timeline")]

    operations = [migrations.RunPython(name_deciders), migrations.RunPython(replay_scans)]
