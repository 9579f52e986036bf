import csv
import io
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from flawdash.accounts.tokens import issue_token
from flawdash.findings.decisions import Choice, assign, decide, edit_one, rating
from flawdash.findings.models import Finding, ScanTally
from flawdash.scans.uploads import start_upload
from scanner.formats.csv import COLUMNS
from tests.support.accounts import make_user
from tests.support.archives import zip_of
from tests.support.figures import linked_figures
from tests.support.findings import SHOP, edited, rescan
from tests.support.jobs import run_jobs


@pytest.fixture
def api(client, ann):
    client.force_login(ann)
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(ann, 'test')[1]}"

    def call(path, status=200, **body):
        address = f"/api/v1/findings{path}"
        response = client.post(address, body, "application/json") if body else client.get(address)
        assert response.status_code == status, response.text
        return response.json()

    return call


def make_older(finding, days):
    Finding.objects.filter(pk=finding.pk).update(opened_at=F("opened_at") - timedelta(days=days))


def test_the_default_refs_codeowners_suggests_and_assigns_on_request(client, api, shop, ann, bob, ping, query):
    for ref, text in (("main", "* @Ann\n/web/views.py @org/web @gone @bob\n"), ("feature", "* @mallory\n")):
        start_upload(shop, zip_of({**SHOP, ".github/CODEOWNERS": text}), ann, ref=ref)
        run_jobs()
    ScanTally.objects.update(folder="web/")
    assert api(f"/{ping.pk}")["suggested_owners"] == ["@org/web", "@gone", "@bob"]
    page = client.get(ping.get_absolute_url())
    assert list(page.context["owners"]) == [bob, ann] and "bob (suggested)" in page.text

    def owners():
        return [api(f"/{finding.pk}")["owner"] for finding in (ping, query)]

    api("/bulk", 409, action="assign_suggested", stamp="stale")
    changed = api("/bulk", action="assign_suggested", stamp=api("/bulk")["stamp"])
    assert (changed["count"], owners()) == (2, ["bob", "ann"])
    api("/bulk", 400, action="assign_suggested", stamp=api("/bulk")["stamp"])
    api(f"/undo/{changed['batch']}", ignored=True)
    api(f"/{ping.pk}/owner", 400, owner="gone", version=2)
    api(f"/{ping.pk}/owner", owner="ann", version=2)
    assert owners() == ["ann", None]


def test_deadlines_follow_severity_and_the_admins_days(client, api, ann, ping, query):
    make_older(ping, 8)
    make_older(query, 30)

    def listed(due):
        return [item["id"] for item in api(f"?due={due}")["items"]]

    assert (listed("overdue"), listed("soon")) == ([ping.pk], [query.pk])
    assert (api(f"/{query.pk}")["due"], api(f"/{ping.pk}")["overdue"]) == (str(timezone.localdate()), True)
    assert client.get("/findings/?due=overdue").text.count(">Overdue</span>") == 2
    api(f"/{query.pk}/severity", severity="critical", reason="it holds cards", version=0)
    decide(ann, ping, Choice("accepted", until=timezone.localdate()), 0)
    assert listed("overdue") == [query.pk] and api(f"/{ping.pk}")["due"] is None
    client.force_login(make_user("admin"))
    assert client.post("/deadlines/", {"critical": -1}).status_code == 200 and listed("overdue")
    client.post("/deadlines/", {"critical": "", "high": 1, "medium": 2, "low": 3})
    assert listed("overdue") == []


def test_an_override_needs_a_reason_outlives_rescans_and_lapses_when_the_flaw_gets_worse(client, api, shop, ann):
    first, second = shop.findings.order_by("priority", "pk")
    api(f"/{first.pk}/severity", 400, severity="low", version=0)
    api(f"/{first.pk}/severity", severity="low", reason="internal only", version=0)
    tally = rescan(shop)
    assert (tally.unchanged, shop.findings.filter(unstable=True).count()) == (2, 0)
    rows = [(item["id"], item["severity"], item["scanner_severity"]) for item in api("")["items"]]
    assert rows == [(second.pk, "high", "high"), (first.pk, "low", "critical")]
    assert (api("?severity=low")["count"], api(f"?severity=high-up&scan={tally.scan_id}")["count"]) == (1, 2)
    assert api("/export/gitlab?severity=low")["vulnerabilities"][0]["severity"] == "Low"
    assert "internal only" in client.get(first.get_absolute_url()).text

    api(f"/{first.pk}/severity", severity=None, version=1)
    assert Finding.objects.filter(pk=first.pk, priority=first.priority, severity="critical").exists()
    api("/bulk", action="rate", severity="medium", reason="a lab", stamp=api("/bulk")["stamp"])
    rescan(shop, edited(SHOP, '@app.route("/ping")', '@app.route("/ping")\n@app.route("/also")'))
    assert dict(shop.findings.values_list("cwe", "severity")) == {78: "critical", 89: "medium"}
    assert "took back the severity" in shop.findings.get(cwe=78).events.last().summary


def test_the_summary_ages_findings_and_times_fixes_by_corpus_and_owner(client, shop, ann, bob, ping, query):
    client.force_login(ann)
    make_older(ping, 10)
    make_older(query, 91)
    assign(ann, ping, bob, 0)
    rescan(shop, edited(SHOP, '" + host)', '")'))
    page = client.get("/findings/summary/?decision=open")
    rows = [[cell.text for cell in row] for table in page.context["ageing"] for row in table.rows]
    assert rows == [
        ["shop", "0", "0", "0", "1", "1", "1", "10.0 days"],
        ["bob", "0", "0", "0", "0", "0", "1", "10.0 days"],
        ["Nobody", "0", "0", "0", "1", "1", "0", "–"],
    ]
    assert sum("owner=" in query for query in linked_figures(page, ann)) == 3


def test_the_csv_adds_its_columns_after_the_released_ones(client, ann, bob, ping):
    client.force_login(ann)
    decide(bob, ping, Choice("confirmed"), 0)
    edit_one(ann, ping, rating("low", "a lab"), 1)
    [row] = csv.DictReader(io.StringIO(client.get("/findings/export/csv/?cwe=78").content.decode("utf-8-sig")))
    released = "corpus kind state decision reason accepted_until owner stability id"
    assert list(row)[: len(COLUMNS) + 9] == [*COLUMNS, *released.split()]
    assert (row["severity"], row["scanner_severity"], row["decided_by"]) == ("low", "critical", "bob")
    assert [row["first_seen"], row["decided_at"]] == [
        moment.isoformat(timespec="seconds") for moment in (ping.first_seen, ping.decided_at)
    ]
