import pytest
from playwright.sync_api import expect

from flawdash.findings.decisions import Choice, decide
from flawdash.findings.filters import FindingFilter
from flawdash.findings.places import gathered, places_of
from tests.support.accounts import make_user
from tests.support.browser import assert_accessible, log_in
from tests.support.findings import rescan, scanned_corpus

FETCH = """\
import requests


def fetch_{0}(token):
    return requests.get("https://{0}.example.org", auth=token, verify=False)
"""
REDIRECT = """\
from flask import Flask, redirect, request

app = Flask(__name__)


@app.route("/go")
def go():
    return redirect(request.args["to"])
"""
FILES = {f"{name}.py": FETCH.format(name) for name in ("ledger", "prices", "stock", "tax")} | {"rates.py": REDIRECT}


@pytest.fixture
def shop(db):
    return scanned_corpus(FILES)


def listed(user, **filters):
    selection = FindingFilter(filters, user=user)
    return sorted([finding.path for finding, _ in rows] for rows in gathered(selection.rows(list(selection.qs))))


def test_places_are_gathered_within_a_corpus_and_follow_the_code(shop, ann):
    places = ["ledger.py", "prices.py", "stock.py", "tax.py"]
    twin = scanned_corpus(FILES, name="twin")
    assert listed(make_user("viewer", shop, twin, name="vic")) == [places, places, ["rates.py"], ["rates.py"]]
    tax = shop.findings.get(path="tax.py")
    assert listed(ann, warning=tax.warning) == [places]
    assert places_of(ann, shop.findings.get(path="rates.py")) is None

    rescan(shop, FILES | {"ledger.py": FILES["ledger.py"].replace("False", "True")})
    tax.refresh_from_db()
    assert listed(ann, warning=tax.warning) == [places[1:]]
    assert places_of(ann, tax).total == 3


def test_the_undecided_places_are_decided_together(browse, live_server, shop, ann):
    prices = shop.findings.get(path="prices.py")
    decide(ann, prices, Choice("confirmed"), prices.version)
    page = browse(live_server.url)
    log_in(page, "ann")
    page.goto(live_server.url + shop.findings.get(path="ledger.py").get_absolute_url())
    expect(page.locator("#rows .places a")).to_have_count(3)
    page.keyboard.press("j")
    expect(page.locator("#rows [aria-current]")).to_contain_text("prices.py")
    assert_accessible(page)
    page.get_by_role("link", name="Decide on the 3 that need triage").click()
    page.get_by_label("false positive").check()
    page.get_by_role("button", name="Apply to 3 findings").click()
    expect(page.locator("#toast")).to_contain_text("Changed 3 findings")
    assert dict(shop.findings.exclude(decision="false_positive").values_list("path", "decision")) == {
        "prices.py": "confirmed",
        "rates.py": "open",
    }
