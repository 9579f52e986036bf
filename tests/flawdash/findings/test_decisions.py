from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection
from django.utils import timezone

from flawdash.findings import decisions
from flawdash.findings.decisions import Choice, Conflict, decide
from flawdash.findings.filters import FindingFilter
from flawdash.findings.models import AppendOnlyError, Finding, TriageEvent
from flawdash.findings.queries import dismissed_fingerprints, triage_labels
from flawdash.findings.stability import Measured, record_stability
from scanner.model.errors import InputError
from tests.support.accounts import make_user


def in_days(days):
    return timezone.localdate() + timedelta(days=days)


def test_the_second_of_two_people_is_told_who_came_first(ann, bob, ping):
    seen = ping.version
    decide(ann, ping, Choice("confirmed"), seen)
    with pytest.raises(Conflict, match="ann confirmed it while you were looking"):
        decide(bob, ping, Choice("false_positive"), seen)
    ping.refresh_from_db()
    assert (ping.decision, ping.events.count()) == ("confirmed", 1)


def test_of_two_decisions_at_the_same_moment_one_is_saved(transactional_db, ann, bob, ping):
    together = Barrier(2)

    def saved(user, decision):
        finding = Finding.objects.get(pk=ping.pk)
        together.wait()
        try:
            return decide(user, finding, Choice(decision), finding.version) and decision
        except Conflict:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        [winner] = filter(None, pool.map(saved, (ann, bob), ("confirmed", "false_positive")))
    ping.refresh_from_db()
    assert (ping.decision, ping.events.count()) == (winner, 1)


def test_a_comment_conflicts_with_nothing(ann, bob, ping):
    decisions.comment(ann, ping, "Looks real")
    decide(bob, ping, Choice("confirmed"), ping.version)
    assert [str(event) for event in ping.events.all()] == ["ann commented", "bob confirmed it"]


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        (Choice("maybe"), "Choose a decision"),
        (Choice("accepted"), "until a date"),
        (Choice("accepted", until=in_days(-3)), "in the past"),
        (Choice("confirmed", "x" * 10_001), "longer than"),
    ],
)
def test_a_bad_decision_is_refused_with_the_cause(ann, ping, choice, cause):
    with pytest.raises(InputError, match=cause):
        decide(ann, ping, choice, ping.version)


def test_an_acceptance_runs_out(shop, ann, ping):
    def listed(decision):
        return ping in FindingFilter({"decision": decision}, user=ann).qs

    decide(ann, ping, Choice("accepted", until=in_days(3)), ping.version)
    assert (listed("accepted"), listed("expiring"), listed("open")) == (True, True, False)
    assert ping.fingerprint in dismissed_fingerprints(shop.scans.get())
    Finding.objects.filter(pk=ping.pk).update(accepted_until=in_days(-1))
    assert (listed("accepted"), listed("expiring"), listed("open")) == (False, False, True)
    assert not dismissed_fingerprints(shop.scans.get())


def test_undo_restores_the_decision_before_and_adds_to_the_log(ann, ping):
    decide(ann, ping, Choice("accepted", "for now", in_days(30)), ping.version)
    decisions.undo(ann, decide(ann, ping, Choice("false_positive"), ping.version).batch)
    ping.refresh_from_db()
    assert (ping.decision, ping.reason, ping.accepted_until) == ("accepted", "for now", in_days(30))
    assert [event.action for event in ping.events.all()] == ["decided", "decided", "undone"]


def test_undo_takes_back_only_ones_own_latest_change(ann, bob, ping):
    event = decide(ann, ping, Choice("confirmed"), ping.version)
    with pytest.raises(InputError):
        decisions.undo(bob, event.batch)
    decide(bob, ping, Choice("false_positive"), ping.version)
    with pytest.raises(Conflict):
        decisions.undo(ann, event.batch)


def test_a_bulk_decision_is_refused_whole_if_one_finding_changed(shop, ann, bob, ping):
    stamp = decisions.stamp_of(shop.findings.all())
    decide(bob, ping, Choice("confirmed"), ping.version)
    with pytest.raises(Conflict):
        decisions.edit_all(ann, shop.findings.all(), decisions.deciding(Choice("false_positive")), stamp)
    assert not shop.findings.filter(decision="false_positive")


def test_undoing_a_bulk_decision_spares_what_changed_since(shop, ann, bob, ping, query):
    findings = shop.findings.all()
    events = decisions.edit_all(ann, findings, decisions.deciding(Choice("confirmed")), decisions.stamp_of(findings))
    decide(bob, ping, Choice("false_positive"), ping.version + 1)
    assert decisions.undo(ann, events[0].batch) == decisions.Undone([query.pk], 1)
    assert dict(findings.values_list("pk", "decision")) == {ping.pk: "false_positive", query.pk: "open"}


def test_only_a_triager_of_the_corpus_can_own_a_finding(shop, ann, bob, ping):
    for outsider in (make_user("viewer", shop), make_user("triager")):
        with pytest.raises(InputError, match="cannot own"):
            decisions.assign(ann, ping, outsider, ping.version)
    decisions.assign(ann, ping, bob, ping.version)
    assert list(FindingFilter({"owner": "me"}, user=bob).qs) == [ping]


def test_the_log_cannot_be_rewritten(ann, ping):
    event = decide(ann, ping, Choice("confirmed"), ping.version)
    for rewrite in (event.save, event.delete, ping.events.all().delete, lambda: TriageEvent.objects.update(text="")):
        with pytest.raises(AppendOnlyError):
            rewrite()


def test_decisions_become_labels(shop, ann, ping, query):
    assert triage_labels(shop) == []
    decide(ann, ping, Choice("false_positive"), ping.version)
    decide(ann, query, Choice("accepted", until=in_days(9)), query.version)
    assert {label.symbol: label.flawed for label in triage_labels(shop)} == {"ping": False, "find_products": True}


def test_stability_is_shown_only_where_it_was_measured(shop):
    record_stability(shop, [Measured("views.py", "ping", "injection", 18, 20)], "/trials/1/")
    stability = {finding.symbol: finding.stability for finding in shop.findings.all()}
    assert stability == {"ping": "18 of 20 repeats", "find_products": "not measured"}
