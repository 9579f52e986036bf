"""Real keys at 15 a second, against a server that is 250 ms away."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone
from playwright.sync_api import expect

from flawdash.findings.decisions import Choice, decide
from flawdash.findings.models import TriageEvent
from flawdash.tickets.models import Tracker
from tests.support.accounts import PASSWORD
from tests.support.browser import log_in, read_the_finding, slow_down
from tests.support.findings import SHOP, VIEWS, rescan
from tests.support.jobs import run_jobs
from tests.support.tracker_server import TOKEN, TrackerServer

pytestmark = pytest.mark.slow

HANDLERS = "".join(f'\n\n@app.route("/{n}")\ndef calc{n}():\n    eval(request.args["e{n}"])\n' for n in range(4))
SPECIAL = {"⎋": "Escape", "⏎": "Enter", "⌫": "Backspace", "↓": "ArrowDown", "⇥": "Tab", "⇧": "Control+Enter"}


@pytest.fixture
def findings(shop):
    rescan(shop, {**SHOP, "views.py": VIEWS + HANDLERS})
    return list(shop.findings.order_by("priority", "pk"))


@pytest.fixture
def page(browse, live_server, findings, ann, bob):
    page = browse(live_server.url)
    log_in(page, "ann")
    page.goto("/findings/")
    slow_down(page)
    return page


def keys(page, text):
    for key in text:
        page.keyboard.press(SPECIAL.get(key, key), delay=65)


@contextmanager
def no_answer_yet(page):
    """However slowly a busy machine types, these keys come before the server's answer."""
    held, holding = [], True
    page.route("**/findings/**", lambda route: held.append(route) if holding else route.fallback())
    yield
    holding = False
    for route in held:
        route.fallback()


def settled_on(page, finding):
    expect(page.locator(f'#pane[aria-busy=false] [data-finding="{finding.pk}"]')).to_be_visible()


def log(findings):
    """Each event as (position in the list, summary, text)."""
    ids, events = [finding.pk for finding in findings], TriageEvent.objects.all()
    return [(ids.index(event.finding_id), event.summary, event.text) for event in events]


def test_each_key_acts_once_on_the_finding_that_was_meant(page, findings):
    reason = page.get_by_label("Reason")
    with no_answer_yet(page):
        keys(page, "cra safx⌫e ca")
    keys(page, "ll of a func")
    settled_on(page, findings[1])
    expect(reason).to_have_value("a safe call of a func")
    assert log(findings) == [(0, "confirmed it", "")]

    read_the_finding(page)
    with no_answer_yet(page):
        keys(page, "⎋ff")
    expect(page.locator("#toast")).to_contain_text("decided nothing here")
    settled_on(page, findings[2])
    expect(reason).to_have_value("")
    with no_answer_yet(page):
        keys(page, "jkjc")
    settled_on(page, findings[4])
    assert log(findings)[1:] == [(1, "marked it a false positive", "a safe call of a func"), (3, "confirmed it", "")]

    read_the_finding(page)
    with no_answer_yet(page):
        page.get_by_role("button", name="Confirm").dblclick()
    settled_on(page, findings[5])
    with no_answer_yet(page):
        keys(page, "kkkmfine⇧wbo⏎c")
    settled_on(page, findings[3])
    assert log(findings)[3:] == [
        (4, "confirmed it", ""),
        (2, "commented", "fine"),
        (2, "assigned it to bob", ""),
        (2, "confirmed it", ""),
    ]


def test_a_second_tap_that_lands_on_the_next_finding_decides_nothing(page, findings):
    page.evaluate("""() => {
        const pane = document.getElementById("pane");
        const tap = () => pane.ariaBusy === "false" && pane.querySelector("[data-key=c]").click();
        new MutationObserver(tap).observe(pane, {attributeFilter: ["aria-busy"]});
    }""")
    keys(page, "c")
    expect(page.locator("#toast")).to_contain_text("decided nothing here")
    assert log(findings) == [(0, "confirmed it", "")]


def test_typed_text_outlives_an_owner_a_move_a_conflict_and_a_session(page, findings, bob):
    until = str(timezone.localdate() + timedelta(days=7))
    fields = [page.get_by_label(name, exact=True) for name in ("Reason", "Comment", "Last day of the acceptance")]

    def all_is_there():
        settled_on(page, findings[0])
        for field, text in zip(fields, ("behind a VPN", "ask ops", until), strict=True):
            expect(field).to_have_value(text)

    fields[2].fill(until)
    keys(page, "⎋rbehind a VPN⎋mask ops⎋w↓↓")
    assert log(findings) == []
    keys(page, "⏎")
    expect(page.locator(".log")).to_contain_text("assigned it to bob")
    all_is_there()
    keys(page, "j")
    settled_on(page, findings[1])
    keys(page, "k")
    all_is_there()

    decide(bob, findings[0], Choice("confirmed"), 1)
    with no_answer_yet(page):
        keys(page, "arfor a")
    expect(page.locator("#toast")).to_contain_text("bob confirmed it while you were looking")
    keys(page, " cafe⎋j")
    settled_on(page, findings[1])
    expect(fields[0]).to_have_value("for a cafe")
    keys(page, "k")
    all_is_there()

    Session.objects.all().delete()
    keys(page, "a")
    sign_in_again(page)
    all_is_there()
    keys(page, "a")
    settled_on(page, findings[1])
    assert log(findings)[2:] == [(0, f"accepted the risk until {until}", "behind a VPN")]

    page.goto("/findings/bulk/")
    page.get_by_label("Mark as false positives").check()
    page.get_by_label("Reason").fill("test data")
    Session.objects.all().delete()
    page.get_by_role("button", name="Apply").click()
    sign_in_again(page)
    expect(page.get_by_label("Reason")).to_have_value("test data")
    expect(page.get_by_label("Mark as false positives")).to_be_checked()


def test_one_key_files_one_ticket_for_the_finding_that_was_seen_and_another_rates_it(page, findings, shop, monkeypatch):
    monkeypatch.setenv("TRACKER_TOKEN", TOKEN)
    with TrackerServer("github") as server:
        Tracker.objects.create(corpus=shop, **server.settings())
        page.reload()
        with no_answer_yet(page):
            keys(page, "ct")
        expect(page.locator("#toast")).to_contain_text("decided nothing here")
        read_the_finding(page)
        with no_answer_yet(page):
            keys(page, "ttsa cat")
        expect(page.locator("#ticket")).to_contain_text("Filing it")
        run_jobs()
        expect(page.locator("#ticket")).to_contain_text("acme/shop#1 Open")
    keys(page, "⇥⇥⏎")
    expect(page.locator(".log")).to_contain_text("set its severity")
    assert len(server.issues) == 1
    assert log(findings)[1:] == [
        (1, "asked for a ticket in acme/shop on GitHub", ""),
        (1, "set its severity to medium", "a cat"),
    ]


def test_a_double_click_makes_one_token_and_shows_it(page, ann):
    page.goto("/account/")
    page.get_by_label("Name").fill("CI")
    page.evaluate("""() => {
        const click = () => document.querySelector("main .primary").click();
        click();
        setTimeout(click, 120);
    }""")
    expect(page.locator("#secret")).to_contain_text("fd_")
    page.reload()
    expect(page.get_by_text("had already been sent")).to_be_visible()
    assert ann.api_tokens.count() == 1


def sign_in_again(page):
    expect(page.get_by_text("Your session had ended")).to_be_visible()
    page.get_by_label("Username").fill("ann")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()
    page.wait_for_load_state()
