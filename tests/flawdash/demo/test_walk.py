"""The real `flawdash demo`, walked in Chromium. It is one test, since filling the dashboard is most of its cost."""

import re
import sys

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, log_in
from tests.support.servers import wait_for
from tests.support.site import Site
from tests.support.stored_trials import jargon_in

CHARTS = ("causes", "time")


@pytest.fixture
def demo(browse, tmp_path):
    """Its address and the password that it printed. It asks for `browse` first, to skip early without Chromium."""
    with Site(tmp_path / "home", FLAWDASH_WORKERS="2", FLAWDASH_ADMIN_PASSWORD="") as site:
        server = site.spawn(sys.executable, "-P", "-m", "flawdash", "demo", "--port", "0")
        wait_for(lambda: "Ctrl-C stops it" in site.log() or server.poll() is not None, "the demo", seconds=500)
        said = re.search(r"ready at (\S+)\nUser: admin\nPassword: (\S+)\n", site.log())
        assert said and site.query("SELECT DISTINCT state FROM queue_run") == [("done",)]
        yield said.groups()


def test_from_login_through_findings_charts_the_unstable_queue_and_an_upgrade(demo, browse, tmp_path):
    address, password = demo
    wait_for(lambda: httpx.get(f"{address}healthz", timeout=60, trust_env=False).is_success, "/healthz")
    page = browse(address)
    log_in(page, "admin", password)
    read_a_finding(page)
    read_a_trial(page)
    open_its_export(page, tmp_path / "report.html")
    repeat_and_pin(page)
    compare_and_promote(page)
    on_a_dark_phone(page)


def go_to(page, name):
    page.get_by_role("banner").get_by_role("link", name=name).click()


def read_a_finding(page):
    page.goto("/findings/?q=workload")
    page.get_by_role("link", name="SQL Injection").first.click()
    expect(page.get_by_role("main")).to_contain_text("cursor.execute(statement")
    expect(page.get_by_role("main")).to_contain_text("20 of 20 repeats")


def read_a_trial(page):
    go_to(page, "Trials")
    page.set_viewport_size({"width": 1280, "height": 800})
    page.locator("tbody th a").first.click()
    expect(page.locator(".lede")).to_contain_text("With no improvement, it changed its verdict on")
    expect(page.get_by_role("row", name="+ Flow summary")).to_be_in_viewport()
    assert page.locator("#chart-causes .terms li").count() >= 2 and not jargon_in(page.content())
    for key in CHARTS:
        card = page.locator(f"#chart-{key}")
        expect(card.locator("[data-drawn] :is(.point, .hm image)").first).to_be_attached()
        card.locator("summary").click()
        expect(card.get_by_role("row").nth(1)).to_be_visible()
    assert_accessible(page)

    bars = page.locator("#chart-causes .point path").all()
    max(bars, key=lambda bar: bar.bounding_box()["width"]).click(force=True)  # a transparent layer takes the click
    page.wait_for_url(re.compile(r"/samples/\?arm=\d&cause="))
    assert_accessible(page)
    page.go_back()


def open_its_export(page, file):
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Report as HTML").click()
    download.value.save_as(file)
    page.goto(file.as_uri())
    for key in CHARTS:
        expect(page.locator(f"#chart-{key} [data-drawn]")).to_be_visible()


def repeat_and_pin(page):
    page.goto("/unstable/")
    waiting = page.locator("tbody tr").count()
    assert_accessible(page)
    page.get_by_role("link", name="Work through them").click()
    for heading in ("Cause: ", "Both answers", "What the judge was shown"):
        expect(page.get_by_role("heading", name=heading)).to_be_visible()

    page.get_by_label("More repeats").fill("7")
    page.get_by_role("button", name="Repeat", exact=True).click()
    expect(page.get_by_text(re.compile(r"flagged in \d of 7"))).to_be_visible()
    assert_accessible(page)

    page.wait_for_load_state()  # keys need the page's scripts
    page.get_by_label("Reason").fill("The flow is real.")
    page.keyboard.press("Escape")
    page.keyboard.press("c")
    expect(page.get_by_text("is pinned as flawed")).to_be_visible()
    expect(page.get_by_text(f"1 of {waiting - 1}", exact=True)).to_be_visible()


def compare_and_promote(page):
    go_to(page, "Compare")
    expect(page.get_by_role("heading", name="Keep builtin.")).to_be_in_viewport()
    page.get_by_text("Intervals and tests").click()
    expect(page.locator("#chart-consistency [data-drawn]")).to_be_visible()
    expect(page.locator("#differing tbody tr").first).to_contain_text("Lost, confirmed")
    assert_accessible(page)

    page.get_by_role("link", name="Upgrades").click()
    page.get_by_role("link", name="builtin/local").click()
    expect(page.locator("#lost")).to_contain_text("products_named")
    assert_accessible(page)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Promote").click()
    page.get_by_role("button", name="Roll back").click()
    expect(page.get_by_text("use builtin again")).to_be_visible()


def on_a_dark_phone(page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.emulate_media(color_scheme="dark")
    for address in ("/trials/new/", "/trials/1/", "/trials/1/samples/0/", "/unstable/", "/compare/"):
        page.goto(address)
        expect(page.locator("[data-figure]:not([data-drawn], details *)")).to_have_count(0)
        assert_accessible(page)
