"""Other scanners' findings in the queue: one finding for one flaw, and each tool followed apart."""

import html
import re
from random import Random

import pytest

from flawdash.accounts.tokens import issue_token
from flawdash.compare.tools import tool_rows
from flawdash.corpora.models import Corpus
from flawdash.corpora.snapshots import store_snapshot
from flawdash.findings.decisions import Choice, decide
from flawdash.findings.filters import FindingFilter
from flawdash.findings.memory import Recording
from flawdash.findings.queries import dismissed_fingerprints, new_in_scan, unstable_findings
from flawdash.tickets.models import Ticket
from flawdash.tickets.wording import description_of
from flawdash.trials.finding_evidence import finding_evidence
from tests.support.accounts import make_user
from tests.support.corpora import make_scan, tree_of
from tests.support.findings import SHOP, edited, rescan
from tests.support.imports import APP, PASSWORD, imported, real, report, result, result_at

pytestmark = pytest.mark.django_db
SAFE = edited(APP, '"ping -c 1 " + host,\n        shell=True,', '["ping", "-c", "1", "--", host],')
OPEN = edited(APP, "@login_required\n", "")


@pytest.fixture
def corpus():
    return Corpus.objects.create(name="shop")


@pytest.fixture
def user():
    return make_user("admin")


def send(corpus, data, files=APP, ref="main"):
    sent = imported(data, files)
    snapshot = store_snapshot(corpus, tree_of(files), ref=ref)
    scan = make_scan(corpus, snapshot=snapshot, ref=ref, tool=sent.result.tool, complete=sent.result.complete)
    return Recording(scan, sent.result, sent.states, sent.settings_hash).store()


def robot(corpus, files=APP, ref="main", tool="Robot", **fields):
    return send(corpus, report(result_at(files, "subprocess.run(", **fields), tool=tool), files, ref)


def command(corpus):
    return corpus.findings.get(cwe=78, variant_of=None, line__gt=2)


def settle(user, finding, decision):
    decide(user, finding, Choice(decision, "read it"), finding.version)


@pytest.mark.parametrize("ours_first", [True, False])
def test_one_flaw_from_three_tools_is_one_finding_that_names_them(corpus, user, client, ours_first):
    steps = [lambda: rescan(corpus, APP), lambda: send(corpus, real("semgrep")), lambda: send(corpus, real("bandit"))]
    last = [step() for step in (steps if ours_first else steps[::-1])][-1]
    finding = command(corpus)
    assert (finding.tool_names, finding.state) == (["Bandit", "FlawDash", "Semgrep"], "new")
    assert finding.last_report.reported.origin is None  # ours traces the flow
    assert corpus.findings.get(cwe=89).tool_names == ["Bandit", "FlawDash"]
    assert FindingFilter({"scan": last.scan_id}, user=user).qs.count() == last.total
    client.force_login(user)
    pages = "".join(client.get(each.get_absolute_url()).text for each in corpus.findings.all())
    assert ("Semgrep" in pages, PASSWORD in pages, "<b>assert" in pages, "CWE-0" in pages) == (
        True,
        False,
        False,
        False,
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [("import hashlib\n", "# one\n# two\nimport hashlib\n"), ("def ping(", "def probe("), ("host", "target"), ("", "")],
)
def test_a_decision_follows_moved_lines_and_renames(corpus, user, old, new):
    robot(corpus)
    settle(user, command(corpus), "false_positive")
    files = edited(APP, old, new) if old else {"web/routes.py": APP["views.py"], "store.py": APP["store.py"]}
    tally = robot(corpus, files)
    assert (tally.new, tally.reopened, len(dismissed_fingerprints(tally.scan)), corpus.findings.count()) == (0, 0, 1, 1)


def test_a_secret_that_only_another_tool_knows_is_masked_beside_our_finding(corpus, user, client):
    files = edited(APP, '    return "sent"', '    motto = "swordfish"\n    return "sent"')
    rescan(corpus, files)
    send(corpus, report(result_at(files, "motto", cwe=798)), files)
    client.force_login(user)
    page = client.get(command(corpus).get_absolute_url()).text
    assert ("motto" in page, "swordfish" in page) == (True, False)


def test_a_secret_that_only_another_tool_knows_does_not_leave_in_our_flow(corpus, user, client):
    files = edited(SHOP, '" + host)', '" + "swordfish " + host)')
    rescan(corpus, files)
    send(corpus, report(result_at(files, "swordfish", cwe=798)), files)
    client.force_login(user)
    pk, bearer = command(corpus).pk, {"authorization": f"Bearer {issue_token(user, 'CI')[1]}"}
    addresses = (f"/api/v1/findings/{pk}", "/api/v1/findings?cwe=78", "/findings/export/sarif/?cwe=78")
    texts = [client.get(address, headers=bearer).text for address in addresses]
    texts += [str(description_of(Ticket(finding=command(corpus)))), finding_evidence(command(corpus))["excerpt"].text]
    assert [("os.system(" in text, "swordfish" in text) for text in texts] == [(True, False)] * 5


def test_a_secret_at_any_path_fits_postgresqls_index(corpus):
    path = Random(1).randbytes(3000).hex()
    send(corpus, report(result(path, cwe=798)))
    finding = corpus.findings.get()
    assert finding.path == path and len(finding.last_report.secret_path) < 2700 / 4


def test_a_removed_guard_makes_an_imported_finding_count_again(corpus, user):
    robot(corpus)
    settle(user, command(corpus), "false_positive")
    assert new_in_scan(robot(corpus, OPEN, "feature").scan).get().worse == "anyone can now reach it"


def test_a_finding_is_fixed_only_when_every_tool_that_had_it_says_so(corpus):
    rescan(corpus, APP)
    send(corpus, report())
    assert set(corpus.findings.values_list("state", "unstable")) == {("new", False)}
    robot(corpus)
    rescan(corpus, SAFE)
    assert (command(corpus).state, "Robot last reported it" in command(corpus).unchecked) == ("new", True)
    assert new_in_scan(rescan(corpus, APP, ref="revert").scan).get().worse == "it is back after its fix"
    send(corpus, report(), SAFE)
    assert command(corpus).state == "fixed"
    assert (robot(corpus).returned, command(corpus).state) == (1, "new")
    send(corpus, report(), SAFE)
    assert command(corpus).state == "fixed"


def test_a_failed_run_closes_nothing_where_it_failed(corpus):
    send(corpus, real("bandit"))
    broken = APP | {"store.py": "def broken(:\n"}
    assert send(corpus, real("bandit-failed-on-a-file"), broken).fixed == 0
    assert "Bandit failed on it" in corpus.findings.get(cwe=89).unchecked
    send(corpus, report(tool="Bandit", invocations=[{"executionSuccessful": False}]), SAFE)
    assert not corpus.findings.filter(state__in=("fixed", "vanished"))


@pytest.mark.parametrize("with_ours", [False, True])
def test_a_tool_that_wobbles_is_caught(corpus, user, client, with_ours):
    if with_ours:
        rescan(corpus, APP)
    robot(corpus)
    assert send(corpus, report(), edited(APP, "assert page", "assert page, 'empty'")).vanished == 1
    [finding] = unstable_findings(user)
    assert (finding, finding.state == "vanished") == (command(corpus), not with_ours)
    client.force_login(user)
    page = client.get(f"/unstable/findings/{finding.pk}/").text
    assert ("Verdicts, over 2 scans" in page, "Repeat it" in page) == (True, with_ours)
    robot(corpus)
    robot(corpus)
    row = next(row for row in tool_rows(user, corpus) if row.name == "Robot")
    assert (row.flips, row.repeats) == (2, 3)  # it went, it came back, it stayed


def test_a_dependency_is_fixed_when_its_scanner_no_longer_lists_it(corpus, user, client):
    send(corpus, real("osv-scanner"))
    send(corpus, report(result("", cwe=0, rule="runs-as-root"), tool="Dockle"))
    assert send(corpus, real("osv-scanner"), SAFE).unchanged == 3
    client.force_login(user)
    for finding in corpus.findings.all():
        page = client.get(finding.get_absolute_url()).text
        assert (finding.title in page, ":0<" in page) == (True, False)
    assert send(corpus, report(tool="osv-scanner"), SAFE).fixed == 3


def test_another_tools_grade_reopens_nothing_but_a_flow_that_we_trace_does(corpus, user):
    rescan(corpus, APP)
    settle(user, corpus.findings.get(cwe=89), "false_positive")
    graver = result_at(APP, ".execute(", cwe=89) | {"properties": {"cwe": 89, "security-severity": "9.9"}}
    assert [send(corpus, report(graver)).reopened for _ in range(2)] == [0, 0]

    other, constant = Corpus.objects.create(name="other"), edited(APP, 'request.args["host"]', '"localhost"')
    robot(other, constant)
    settle(user, command(other), "false_positive")
    rescan(other, constant)
    assert (rescan(other, APP).reopened, command(other).decision) == (1, "open")


@pytest.mark.parametrize("order", [1, -1])
def test_a_decision_on_a_branchs_version_reaches_the_default_ref_whichever_tool_runs_first(corpus, user, order):
    def push(files, ref):
        steps = [lambda: rescan(corpus, files, ref=ref), lambda: robot(corpus, files, ref)]
        return [step() for step in steps[::order]]

    push(APP, "main")
    push(OPEN, "feature")
    settle(user, corpus.findings.get(variant_of=command(corpus)), "false_positive")
    assert [tally.reopened for tally in push(OPEN, "main")] == [0, 0]
    assert command(corpus).decision == "false_positive"


def test_the_tools_are_compared_on_the_teams_decisions_and_each_figure_opens_its_rows(corpus, user, client):
    rescan(corpus, APP)
    send(corpus, real("bandit"))
    settle(user, command(corpus), "confirmed")
    settle(user, corpus.findings.get(cwe=703), "false_positive")
    settle(user, corpus.findings.get(line=2), "confirmed")
    bandit, ours = tool_rows(user, None)
    numbers = {name: figure.number for name, figure in bandit.figures.items()}
    assert numbers.items() >= {"reported": 6, "confirmed": 2, "false_positive": 1, "confirmed_alone": 1}.items()
    assert (bandit.real_percent, ours.real_percent, bandit.repeats) == (66, 100, 0)
    client.force_login(user)
    links = re.findall(r'href="(/findings/\?[^"]+)">(\d+)', client.get("/compare/tools/").text)
    assert len(links) == 14
    for url, number in links:
        assert client.get(html.unescape(url)).context["page"].paginator.count == int(number)
