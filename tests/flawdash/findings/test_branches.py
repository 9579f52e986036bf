"""What a branch adds to the default ref, and whose a decision is."""

import pytest

from flawdash.findings.decisions import Choice, decide
from flawdash.findings.filters import FindingFilter
from flawdash.findings.queries import dismissed_fingerprints, new_in_scan
from tests.support.accounts import make_user
from tests.support.findings import planned_rescan, rescan, scanned_corpus
from tests.support.gate_cases import APP, NOT_WORSE, OPEN, WORSE, changed

pytestmark = pytest.mark.django_db
OPEN_AND_UNCHECKED = changed("> 20", "> 2000", OPEN)


@pytest.fixture
def user():
    return make_user("admin")


def settle(user, finding, decision):
    finding.refresh_from_db()
    decide(user, finding, Choice(decision, "read it"), finding.version)


def standing(finding):
    finding.refresh_from_db()
    return finding.state, finding.decision


def pushed(corpus, files, ref="feature"):
    """The finding as that ref has it, and whether it is dismissed there."""
    scan = rescan(corpus, files, ref=ref).scan
    return scan.occurrences.get(finding__cwe=78).finding, bool(dismissed_fingerprints(scan))


@pytest.mark.parametrize("case", WORSE)
def test_the_dashboard_calls_new_what_the_gate_does(user, case):
    before, after, how = WORSE[case]
    corpus = scanned_corpus(before)
    rescan(corpus, before)
    for ref, state in (("feature", "branch"), ("main", "new")):
        tally = rescan(corpus, after, ref=ref)
        [occurrence] = new_in_scan(tally.scan)
        assert (how in occurrence.worse, occurrence.finding.state, tally.new) == (True, state, 1)
        assert list(FindingFilter({"scan": tally.scan_id, "change": "new"}, user=user).qs) == [occurrence.finding]


@pytest.mark.parametrize("case", NOT_WORSE)
def test_a_harmless_edit_makes_nothing_new_and_leaves_a_confirmed_finding_confirmed(user, case):
    corpus = scanned_corpus(APP)
    finding = corpus.findings.get(cwe=78)
    settle(user, finding, "confirmed")
    for ref in ("feature", "main"):
        tally = rescan(corpus, changed(*NOT_WORSE[case]), ref=ref)
        assert (tally.new, tally.reopened) == (0, 0)
    assert standing(finding) == ("unchanged", "confirmed")


def test_a_dismissal_holds_when_a_guard_is_added_and_not_when_the_flow_changes(user):
    corpus = scanned_corpus(OPEN)
    settle(user, corpus.findings.get(cwe=78), "false_positive")
    assert pushed(corpus, APP)[1] and pushed(corpus, APP, "main")[1]
    scan = rescan(corpus, changed(*NOT_WORSE["early return"]), ref="other").scan
    assert (dismissed_fingerprints(scan), new_in_scan(scan).get().worse) == ({}, "its flow changed")


def test_a_decision_on_a_branchs_version_is_that_branchs_until_the_merge(user, client):
    corpus = scanned_corpus(APP)
    finding = corpus.findings.get(cwe=78)
    settle(user, finding, "confirmed")
    variant, _ = pushed(corpus, OPEN)
    settle(user, variant, "false_positive")
    assert pushed(corpus, OPEN) == pushed(corpus, OPEN, "refs/pull/1/merge") == (variant, True)
    assert not pushed(corpus, OPEN_AND_UNCHECKED, "other")[1]
    assert (pushed(corpus, APP, "main"), standing(finding)) == ((finding, False), ("unchanged", "confirmed"))
    client.force_login(user)
    assert f'changes <a href="{finding.get_absolute_url()}">' in client.get(variant.get_absolute_url()).text

    assert pushed(corpus, OPEN, "main") == (finding, True)
    assert (standing(finding), standing(variant)[0]) == (("unchanged", "false_positive"), "merged")
    assert "from feature" in finding.events.last().summary
    corpus.delete()


def test_a_branch_that_changes_its_version_again_needs_another_decision(user):
    corpus = scanned_corpus(APP)
    variant, _ = pushed(corpus, OPEN)
    settle(user, variant, "false_positive")
    assert pushed(corpus, OPEN_AND_UNCHECKED) == (variant, False)


def test_a_merge_of_another_version_takes_no_decision_over(user):
    corpus = scanned_corpus(APP)
    settle(user, pushed(corpus, OPEN)[0], "false_positive")
    assert standing(pushed(corpus, OPEN_AND_UNCHECKED, "main")[0]) == ("new", "open")


def test_one_branch_does_not_reopen_anothers_finding(user):
    corpus = scanned_corpus({"empty.py": "x = 1\n"})
    settle(user, pushed(corpus, APP)[0], "false_positive")
    assert (pushed(corpus, OPEN, "other")[1], pushed(corpus, APP)[1]) == (False, True)


def test_a_decision_on_a_variant_while_its_merge_is_planned_is_taken_over(user):
    corpus = scanned_corpus(APP)
    variant, _ = pushed(corpus, OPEN)
    recording = planned_rescan(corpus, OPEN)
    settle(user, variant, "false_positive")
    assert dismissed_fingerprints(recording.store().scan)
