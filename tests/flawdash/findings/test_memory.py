import pytest
from msgspec.structs import replace

from flawdash.findings.decisions import Choice, Conflict, closing, decide, edit_one, pin
from flawdash.findings.memory import Recording
from flawdash.findings.models import Finding, Occurrence, Period, TriageEvent
from flawdash.findings.queries import dismissed_fingerprints, new_in_scan, unstable_findings
from flawdash.scans.models import Report
from flawdash.site.storable import pack
from scanner.model.errors import InputError
from scanner.model.results import ScanResult, Skip
from tests.support.accounts import make_user
from tests.support.corpora import make_scan
from tests.support.figures import linked_figures
from tests.support.findings import (
    SHOP,
    STORE,
    VIEWS,
    edited,
    judge_snapshot,
    planned_rescan,
    rescan,
    scanned_corpus,
    without,
)

PING_FIXED = edited(SHOP, 'os.system("ping -c 1 " + host)', 'os.system("uptime")')
PING_FROM_A_FORM = edited(SHOP, 'request.args["host"]', 'request.form["host"]')


def fresh(finding):
    return Finding.objects.get(pk=finding.pk)


def dismiss(user, finding):
    decide(user, finding, Choice("false_positive", "internal only"), fresh(finding).version)


def last_change(finding):
    occurrence = finding.occurrences.latest("pk")
    return occurrence.change, occurrence.causes


def at_severity(severity):
    return lambda finding: replace(finding, severity=severity)


def test_findings_are_new_and_then_unchanged(shop):
    assert sorted(shop.findings.values_list("cwe", "state")) == [(78, "new"), (89, "new")]
    tally = rescan(shop)
    assert (tally.new, tally.unchanged, tally.fixed) == (0, 2, 0)
    assert set(shop.findings.values_list("state", flat=True)) == {"unchanged"}


def test_recording_twice_changes_nothing(shop):
    scan = shop.scans.get()
    assert Recording(scan, *judge_snapshot(scan.snapshot), "default").store().new == 2
    assert (Finding.objects.count(), Occurrence.objects.count()) == (2, 2)


def test_a_resumed_scan_adds_what_it_had_missed(db):
    corpus = scanned_corpus({"empty.py": "x = 1\n"})
    scan = rescan(corpus, alter=without("ping"), stopped="the budget is spent").scan
    tally = Recording(scan, *judge_snapshot(scan.snapshot), "default").store()
    assert (tally.complete, tally.new, tally.unchanged) == (True, 2, 0)
    assert set(corpus.findings.values_list("state", flat=True)) == {"new"}


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(edited(SHOP, "import sqlite3\n", "import sqlite3\n\n# a note\nLIMIT = 5\n"), id="lines inserted"),
        pytest.param(edited(SHOP, 'execute("SELECT', 'execute(\n        "SELECT'), id="reformatted"),
        pytest.param(edited(SHOP, "find_products", "look_up"), id="function renamed"),
        pytest.param(edited(SHOP, "term", "needle"), id="variable renamed"),
        pytest.param({"views.py": VIEWS.replace("from store", "from db"), "db.py": STORE}, id="file renamed"),
        pytest.param(
            edited({"views.py": VIEWS.replace("from store", "from db"), "db.py": STORE}, "find_products", "look_up"),
            id="both renamed",
        ),
        pytest.param(
            edited(edited(SHOP, "find_products", "look_up"), "    connection =", "    print(1)\n    connection ="),
            id="renamed and edited off the flow",
        ),
    ],
)
def test_a_decision_follows_its_finding(shop, ann, query, files):
    dismiss(ann, query)
    tally = rescan(shop, files)
    assert (tally.new, tally.fixed, tally.reopened, tally.unchanged) == (0, 0, 0, 2)
    assert fresh(query).decision == "false_positive"
    assert "connection.execute" in files[fresh(query).path].split("\n")[fresh(query).line - 1]


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(PING_FROM_A_FORM, id="source"),
        pytest.param(edited(SHOP, "os.system(", "os.popen("), id="sink"),
    ],
)
def test_a_changed_flow_reopens_it(shop, ann, ping, files):
    dismiss(ann, ping)
    tally = rescan(shop, files)
    assert (tally.new, tally.fixed, tally.reopened) == (1, 0, 1)  # no longer dismissed, it counts again
    assert (fresh(ping).decision, last_change(ping)) == ("open", ("changed", ["code"]))
    assert str(ping.events.last()) == "A scan reopened it, because its flow changed"


def test_a_source_that_changes_in_another_file_reopens_it(shop, ann, query):
    dismiss(ann, query)
    rescan(shop, edited(SHOP, 'request.args["q"]', 'request.cookies["q"]'))
    assert (fresh(query).decision, last_change(query)) == ("open", ("changed", ["context"]))


def test_a_guard_that_is_removed_reopens_it(db):
    guarded = edited(SHOP, "def ping", "@login_required\ndef ping")
    guarded = edited(guarded, "import os\n", "import os\nfrom flask_login import login_required\n")
    corpus = scanned_corpus(guarded)
    finding = corpus.findings.get(cwe=78)
    dismiss(make_user("admin"), finding)
    rescan(corpus)
    assert fresh(finding).decision == "open"


def test_only_a_rise_above_the_severity_decided_on_reopens_it(shop, ann, ping):
    rescan(shop, alter=at_severity("medium"))
    dismiss(ann, ping)
    for severity, decision in [("low", "false_positive"), ("medium", "false_positive"), ("high", "open")]:
        rescan(shop, alter=at_severity(severity))
        assert (fresh(ping).decision, last_change(ping)) == (decision, ("changed", []))


def test_another_judges_account_of_the_same_flow_reopens_nothing(shop, ann, ping):
    dismiss(ann, ping)
    files = edited(SHOP, '    return "ok"', '    return "done"')
    rescan(shop, files, judge="openai/other", alter=lambda finding: replace(finding, flow_hash="no steps"))
    assert fresh(ping).decision == "false_positive"


def test_a_scan_that_changes_a_finding_refuses_a_decision_on_the_old_one(shop, ann, ping):
    rescan(shop, PING_FROM_A_FORM)
    with pytest.raises(Conflict, match="A scan changed it"):
        decide(ann, ping, Choice("false_positive"), ping.version)


def test_a_fix_is_fixed_and_a_revert_brings_it_back(shop, ann, ping):
    decide(ann, ping, Choice("confirmed"), ping.version)
    assert rescan(shop, PING_FIXED).fixed == 1
    assert (fresh(ping).state, last_change(ping)) == ("fixed", ("fixed", ["code"]))
    assert rescan(shop, PING_FIXED).fixed == 0
    tally = rescan(shop)
    assert (tally.returned, [o.finding for o in new_in_scan(tally.scan)]) == (1, [ping])
    assert (fresh(ping).state, fresh(ping).decision) == ("new", "confirmed")


def test_a_fix_in_the_caller_fixes_the_sink(shop, query):
    rescan(shop, edited(SHOP, 'request.args["q"]', '"tea"'))
    assert last_change(query) == ("fixed", ["context"])


def test_deleting_the_file_fixes_it(shop, query):
    rescan(shop, {"views.py": VIEWS, "other.py": "x = 1\n"})
    assert fresh(query).state == "fixed"


@pytest.mark.parametrize(
    ("changes", "causes"),
    [({}, []), ({"judge": "openai/other"}, ["model"]), ({"settings": "smaller budget"}, ["settings"])],
)
def test_gone_with_its_evidence_unchanged_is_unstable(shop, ann, ping, changes, causes):
    tally = rescan(shop, {**SHOP, "new.py": "x = 1\n"}, alter=without("ping"), **changes)
    assert (tally.fixed, tally.vanished, last_change(ping)) == (0, 1, ("vanished", causes))
    assert list(unstable_findings(ann)) == [ping]


def test_a_new_model_version_is_named_as_the_cause(shop, ping):
    rescan(shop, models=("m-2026-01",))
    rescan(shop, models=("m-2026-06",), alter=without("ping"))
    assert last_change(ping) == ("vanished", ["model"])


def test_a_model_that_drops_it_after_a_rename_has_not_fixed_it(shop, ping):
    rescan(shop, judge="openai/m")
    rescan(shop, edited(SHOP, "def ping", "def probe"), judge="openai/m", alter=without("probe"))
    assert fresh(ping).state == "vanished"


def test_a_pinned_verdict_stays_out_of_the_queue(shop, ann, ping):
    rescan(shop, alter=without("ping"))
    pin(ann, ping, True, "read it", ping.version)
    rescan(shop)
    rescan(shop, alter=without("ping"))
    assert not unstable_findings(ann)
    assert fresh(ping).decision == "confirmed"


def test_a_contested_finding_waits_until_someone_decides(shop, ann, ping):
    contested = (replace(ping.latest.reported, dispute="lost the vote"),)
    rescan(shop, alter=without("ping"), contested=contested)
    assert list(unstable_findings(ann)) == [ping]
    dismiss(ann, ping)
    rescan(shop, alter=without("ping"), contested=contested)
    assert not unstable_findings(ann)


def test_an_inline_suppression_is_not_a_fix(shop, ping):
    tally = rescan(shop, edited(SHOP, "+ host)", "+ host)  # flawdash: ignore -- the host is ours"))
    assert (tally.fixed, fresh(ping).kind, fresh(ping).unstable) == (0, "suppressed", False)


@pytest.mark.parametrize(
    ("files", "changes", "why"),
    [
        (PING_FIXED, {"stopped": "the budget is spent"}, "incomplete"),
        ({"store.py": STORE}, {"skipped": (Skip("views.py", "too large"),)}, "views.py was skipped: too large"),
        ({"store.py": STORE}, {"settings": "with an exclusion"}, "narrower"),
        (PING_FIXED, {"folder": "services/other/"}, "narrower"),
        (PING_FIXED, {"partly_parsed": (Skip("views.py", "syntax error"),)}, "syntax error"),
    ],
)
def test_a_scan_that_did_not_look_fixes_nothing(shop, ping, files, changes, why):
    tally = rescan(shop, files, **changes)
    assert (tally.fixed, tally.vanished) == (0, 0)
    assert why in fresh(ping).unchecked
    rescan(shop)
    assert fresh(ping).unchecked == ""


def test_a_scan_of_a_few_files_fixes_nothing_in_the_rest(db):
    corpus = scanned_corpus({**SHOP, "a.py": "a = 1\n", "b.py": "b = 1\n"})
    assert rescan(corpus, {"a.py": "a = 1\n"}).fixed == 0


@pytest.mark.parametrize("changes", [{}, {"skipped": (Skip("views.py", "excluded"),)}])
def test_findings_of_absent_or_excluded_files_are_marked_and_closed_from_the_scans_page(db, client, changes):
    corpus = scanned_corpus({**SHOP, "a.py": "a = 1\n", "b.py": "b = 1\n"})
    client.force_login(user := make_user("triager", corpus))
    with pytest.raises(InputError, match="no longer scanned"):
        edit_one(user, corpus.findings.first(), closing(), 0)
    scan = rescan(corpus, {"a.py": "a = 1\n"}, **changes).scan
    Report.objects.create(scan=scan, packed=pack(ScanResult(judge="builtin", pipeline="vote")))
    assert client.get("/findings/").text.count(">No longer scanned</span>") == 3  # two rows and the pane
    page = client.get(scan.get_absolute_url())
    offer = page.context["unscanned"]
    assert "Close 2 findings" in page.text and linked_figures(page, user)[offer["query"]] == 2

    def states_after_closing(stamp):
        client.post(f"/findings/bulk/?{offer['query']}", {"action": "close", "stamp": stamp})
        return set(corpus.findings.values_list("state", flat=True))

    assert states_after_closing("of other findings") == {"new"}
    assert states_after_closing(offer["stamp"]) == {"closed"}
    assert set(Period.objects.values_list("ending", flat=True)) == {"dismissed"}
    client.post(f"/findings/undo/{TriageEvent.objects.last().batch}/")
    assert states_after_closing(client.get(scan.get_absolute_url()).context["unscanned"]["stamp"]) == {"closed"}
    assert rescan(corpus).returned == corpus.findings.filter(state="new").count() == 2


def test_a_skipped_folder_fixes_nothing_in_it(db):
    corpus = scanned_corpus({f"lib/{path}": text for path, text in SHOP.items()})
    assert rescan(corpus, {"a.py": "a = 1\n", "b.py": "b = 1\n"}, skipped=(Skip("lib/", "excluded"),)).fixed == 0


def test_another_ref_changes_no_state_and_inherits_decisions(shop, ann, ping, query):
    dismiss(ann, query)
    tally = rescan(shop, PING_FIXED, ref="feature")
    assert (tally.fixed, tally.sets_state, fresh(ping).state) == (1, False, "new")
    assert dismissed_fingerprints(tally.scan) == {query.fingerprint: "False positive: internal only"}


def test_a_ref_that_changes_the_flow_does_not_inherit_the_decision(shop, ann, ping):
    dismiss(ann, ping)
    assert dismissed_fingerprints(rescan(shop, PING_FROM_A_FORM, ref="feature").scan) == {}
    assert fresh(ping).decision == "false_positive"


def test_a_finding_from_a_branch_keeps_its_decision_when_merged(shop, ann):
    files = {**SHOP, "views.py": VIEWS + '\n\n@app.route("/calc")\ndef calc():\n    eval(request.args["e"])\n'}
    finding = new_in_scan(rescan(shop, files, ref="feature").scan).get().finding
    assert finding.state == "branch"
    dismiss(ann, finding)
    assert rescan(shop).fixed == 0
    assert rescan(shop, files).new == 1
    assert (fresh(finding).state, fresh(finding).decision) == ("new", "false_positive")


def test_an_older_scan_that_ends_late_changes_no_state(shop, ping):
    late = make_scan(shop)
    rescan(shop, PING_FIXED)
    assert not Recording(late, *judge_snapshot(late.snapshot), "default").store().sets_state
    assert fresh(ping).state == "fixed"


def test_two_alike_findings_stay_two_and_the_right_one_is_fixed(shop, ann):
    first = '    host = request.args["host"]\n    os.system("ping -c 1 " + host)\n'
    second = first.replace('args["host"]', 'form["other"]')
    rescan(shop, edited(SHOP, first, first + second))
    earlier, later = shop.findings.filter(symbol="ping").order_by("line")
    dismiss(ann, earlier)
    rescan(shop, edited(SHOP, first, second))
    assert (fresh(earlier).state, fresh(later).state, fresh(later).decision) == ("fixed", "unchanged", "open")


@pytest.mark.parametrize("path", ["views.py", "web.py"])
def test_alike_findings_follow_a_function_that_is_renamed_and_edited(db, path):
    call = '    os.system("ping -c 1 " + host)\n'
    twice = VIEWS.replace(call, call * 2)
    corpus = scanned_corpus({"views.py": twice, "store.py": STORE})
    renamed = twice.replace("def ping():\n", "def probe():\n    print(1)\n")
    tally = rescan(corpus, {path: renamed, "store.py": STORE})
    assert (tally.unchanged, tally.new, tally.fixed) == (3, 0, 0)


def test_a_copy_of_a_dismissed_function_needs_its_own_triage(shop, ann, ping):
    dismiss(ann, ping)
    copy = VIEWS[VIEWS.index('@app.route("/ping")') :].replace("def ping", "def ping_again")
    assert rescan(shop, {**PING_FIXED, "views.py": f"{PING_FIXED['views.py']}\n\n{copy}"}).new == 1
    assert shop.findings.get(symbol="ping_again").decision == "open"


def test_a_nul_in_a_message_is_stored(shop, ping):
    rescan(shop, alter=lambda finding: replace(finding, message="a\0b \\u0000"))
    assert fresh(ping).latest.reported.message == "a\ufffdb \\u0000"


def test_deleting_a_corpus_deletes_its_findings_and_their_log(shop, ann, ping):
    dismiss(ann, ping)
    shop.delete()
    assert not (Finding.objects.exists() or Occurrence.objects.exists() or TriageEvent.objects.exists())


def test_what_people_and_trials_store_while_a_recording_is_planned_is_kept(shop, ann, ping, query):
    recording = planned_rescan(shop, PING_FROM_A_FORM)
    dismiss(ann, ping)
    dismiss(ann, query)
    Finding.objects.filter(pk=query.pk).update(repeats=20)
    assert recording.store().reopened == 1
    assert (fresh(ping).decision, fresh(ping).version, ping.events.last().action) == ("open", 2, "reopened")
    assert (fresh(query).decision, fresh(query).repeats, fresh(query).state) == ("false_positive", 20, "unchanged")


def test_a_finding_closed_while_a_recording_is_planned_returns(shop, ann, ping):
    rescan(shop, {"store.py": STORE}, settings="with an exclusion")
    recording = planned_rescan(shop)
    edit_one(ann, ping, closing(), ping.version)
    assert (recording.store().returned, fresh(ping).state) == (1, "new")


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_two_recordings_planned_at_once_add_each_finding_once(db, order):
    corpus = scanned_corpus({"empty.py": "x = 1\n"})
    recordings = planned_rescan(corpus), planned_rescan(corpus)
    first, second = (recordings[index].store() for index in order)
    assert (first.new, second.new, second.sets_state, corpus.findings.count()) == (2, 0, order == (0, 1), 2)
