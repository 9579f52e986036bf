import csv
import io

import pytest

from flawdash.findings.decisions import Choice, decide
from tests.support.accounts import make_user
from tests.support.findings import rescan, scanned_corpus


@pytest.fixture(autouse=True)
def signed_in(client, ann):
    client.force_login(ann)


def sarif_run(client, query=""):
    return client.get(f"/findings/export/sarif/?{query}").json()["runs"][0]


def test_every_export_honours_the_filter(client):
    for address in ("export/sarif", "export/gitlab", "export/csv", "summary"):
        text = client.get(f"/findings/{address}/?cwe=78").text
        assert "views.py" in text
        assert "store.py" not in text


def test_sarif_carries_flows_fingerprints_and_decisions(client, ann, ping, query):
    decide(ann, ping, Choice("false_positive", "internal only"), ping.version)
    results = {result["ruleId"]: result for result in sarif_run(client)["results"]}
    assert results["CWE-78"]["suppressions"][0]["justification"] == "False positive: internal only"
    assert "suppressions" not in results["CWE-89"]
    assert list(results["CWE-89"]["partialFingerprints"].values()) == [query.fingerprint]
    assert len(results["CWE-89"]["codeFlows"][0]["threadFlows"][0]["locations"]) > 1


def test_gitlab_lists_a_dismissed_finding_only_on_request(client, ann, ping):
    decide(ann, ping, Choice("false_positive"), ping.version)
    assert "views.py" not in client.get("/findings/export/gitlab/?cwe=78").text
    assert "views.py" in client.get("/findings/export/gitlab/?decision=false_positive").text


def test_one_corpus_does_not_dismiss_the_same_code_in_another(client, ann, ping):
    scanned_corpus(name="fork")
    decide(ann, ping, Choice("false_positive"), ping.version)
    client.force_login(make_user("admin"))
    assert ["suppressions" in result for result in sarif_run(client, "cwe=78")["results"]] == [True, False]


def test_an_export_of_an_incomplete_scan_says_so(client, shop):
    assert sarif_run(client)["invocations"][0]["executionSuccessful"]
    rescan(shop, stopped="the budget is spent")
    assert not sarif_run(client)["invocations"][0]["executionSuccessful"]
    assert client.get("/findings/export/gitlab/").json()["scan"]["status"] == "failure"
    assert "Incomplete" in client.get("/findings/summary/").text


def test_csv_keeps_accents_and_has_no_live_formula(client, ann, ping):
    decide(ann, ping, Choice("confirmed", "=SUM(A1) déjà vu"), ping.version)
    data = client.get("/findings/export/csv/?decision=confirmed").content
    assert data.startswith(b"\xef\xbb\xbf")
    [row] = csv.DictReader(io.StringIO(data.decode("utf-8-sig")))
    assert (row["reason"], row["decision"], row["line"]) == ("'=SUM(A1) déjà vu", "Confirmed", str(ping.line))
