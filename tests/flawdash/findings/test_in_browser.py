from playwright.sync_api import expect

from flawdash.findings.decisions import Choice, comment, decide
from tests.support.accounts import make_user
from tests.support.browser import assert_accessible, log_in, read_the_finding
from tests.support.findings import SHOP, STORE, VIEWS, rescan, scanned_corpus

MARKUP = "<img src=x class=planted>"


def test_browse_and_triage_by_keyboard(browse, live_server, shop, ann, bob):
    first, second = shop.findings.order_by("priority", "pk")
    page = browse(live_server.url)
    log_in(page, "ann")
    heading, toast = page.locator("#pane h2"), page.locator("#toast")
    page.keyboard.type("go")
    expect(page.locator(".chart[data-drawn]")).to_be_visible()
    page.get_by_role("link", name="Start triage").click()
    page.wait_for_url("**/findings/?*")
    expect(heading).to_have_text(first.title)
    page.keyboard.press("j")
    expect(heading).to_have_text(second.title)
    assert f"/findings/{second.pk}/?severity=high-up" in page.url
    page.keyboard.press("k")
    expect(heading).to_have_text(first.title)

    page.keyboard.press("r")
    page.keyboard.type("checked the caller\n")
    page.keyboard.press("Escape")
    page.keyboard.press("f")
    expect(heading).to_have_text(second.title)
    expect(page.locator(f"#row-{first.pk}")).to_contain_text("False positive")
    expect(page.locator("#finding-count")).to_contain_text("1 of 2")
    assert [(event.summary, event.text) for event in first.events.all()] == [
        ("marked it a false positive", "checked the caller")
    ]
    page.keyboard.press("u")
    expect(toast).to_have_text("Undone.")
    expect(heading).to_have_text(first.title)

    first.refresh_from_db()
    decide(bob, first, Choice("confirmed"), first.version)
    read_the_finding(page)
    page.keyboard.press("a")
    expect(toast).to_contain_text("bob confirmed it while you were looking")
    page.keyboard.press("m")
    page.keyboard.type("Agreed")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".log")).to_contain_text("Agreed")
    page.get_by_label("Owner of this finding").click()
    page.get_by_role("option", name="bob").click()
    expect(page.locator(".log")).to_contain_text("ann assigned it to bob")

    page.get_by_role("link", name="Bulk actions").click()
    page.get_by_label("Accept the risk").check()
    page.get_by_role("button", name="Apply to 1 finding").click()
    expect(toast).to_contain_text("Changed 1 finding")
    page.get_by_role("link", name="Risk accepted").click()
    expect(heading).to_have_text(second.title)
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert download.value.path().read_text(encoding="utf-8-sig").count("Risk accepted") == 1


def test_pages_are_accessible_and_hostile_text_stays_text(browse, live_server, db):
    views = VIEWS.replace('"ping -c 1 "', f'"</code>{MARKUP}\u202e "').replace("/ping", f"/{MARKUP}")
    corpus = scanned_corpus({f"{MARKUP}.py": views, "store.py": STORE}, name=MARKUP)
    user, finding = make_user("admin"), corpus.findings.get(cwe=78)
    decide(user, finding, Choice("confirmed", MARKUP), finding.version)
    comment(user, finding, MARKUP)
    page = browse(live_server.url)
    page.goto("/login/")
    assert_accessible(page)
    log_in(page, user.username)
    address = finding.get_absolute_url()
    for path in (
        "/",
        "/findings/",
        address,
        f"{address}source/0/",
        "/findings/bulk/",
        "/findings/summary/",
        "/users/new/",
    ):
        page.goto(path)
        assert MARKUP in page.inner_text("main")
        assert "\u202e" not in page.inner_text("main")
        assert page.locator(".planted").count() == 0
        for width, scheme in ((390, "dark"), (1280, "light"), *([(390, "light"), (1280, "dark")] * (path == address))):
            page.set_viewport_size({"width": width, "height": 844})
            page.emulate_media(color_scheme=scheme)
            expect(page.locator("html")).to_have_attribute("data-theme", scheme)
            assert_accessible(page)


def test_a_phone_shows_the_list_and_then_the_finding(browse, live_server, db):
    user = make_user("triager", scanned_corpus(SHOP))
    page = browse(live_server.url, width=390)
    log_in(page, user.username)
    page.goto("/findings/")
    expect(page.locator("#pane")).to_be_hidden()
    page.get_by_role("link", name="store.py").click()
    expect(page.locator("#rows")).to_be_hidden()
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("#toast")).to_contain_text("you confirmed it")
    page.get_by_role("link", name="Back to the list").click()
    expect(page.get_by_role("link", name="store.py")).to_contain_text("Confirmed")


def test_turning_the_page_after_deciding_skips_no_finding(browse, live_server, shop, ann, monkeypatch):
    monkeypatch.setattr("flawdash.findings.listing.PAGE_SIZE", 1)
    rescan(shop, {**SHOP, "views.py": VIEWS + '\n\n@app.route("/calc")\ndef calc():\n    eval(request.args["e"])\n'})
    _, second, _ = shop.findings.order_by("priority", "pk")
    page = browse(live_server.url)
    log_in(page, "ann")
    page.goto("/findings/?decision=open")
    page.keyboard.press("c")
    expect(page.locator("#toast")).to_contain_text("you confirmed it")
    page.keyboard.press("j")
    expect(page.locator("#pane h2")).to_have_text(second.title)


def test_keys_work_the_moment_that_an_answer_is_shown(browse, live_server, shop, ann):
    _, second = shop.findings.order_by("priority", "pk")
    page = browse(live_server.url)
    log_in(page, "ann")
    page.goto("/findings/")
    page.evaluate(
        """keys => {
        window.keys = keys;
        const press = key => document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
        document.addEventListener("htmx:afterRequest", () => setTimeout(() => keys.length && press(keys.shift())));
        press(keys.shift());
    }""",
        list("jcu"),
    )
    page.wait_for_function("() => !window.keys || document.querySelector('#toast').innerText === 'Undone.'")
    assert page.evaluate("window.keys") == [], "the page was loaded again"
    assert [event.action for event in second.events.all()] == ["decided", "undone"]


def test_a_finding_that_is_not_in_the_list_can_be_edited(browse, live_server, shop, ann, ping):
    page = browse(live_server.url)
    log_in(page, "ann")
    page.goto(f"{ping.get_absolute_url()}?decision=confirmed")
    page.keyboard.press("f")
    expect(page.locator("#toast")).to_contain_text("you marked it a false positive")
    page.get_by_label("Owner of this finding").click()
    page.get_by_role("option", name="ann (me)").click()
    expect(page.locator(".log")).to_contain_text("assigned it")
    page.keyboard.press("u")
    expect(page.locator("#toast")).to_have_text("Undone.")
    expect(page.locator("#rows li")).to_have_count(0)
