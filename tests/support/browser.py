"""Chromium for tests. A test fails if a page logs an error or asks another host for anything."""

import os
import shutil
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.accounts import PASSWORD

# Playwright waits until a click can land, so this keeps it from outrunning the page's deferred scripts.
NO_CLICKS_UNTIL_LOADED = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("* { pointer-events: none !important }");
    document.adoptedStyleSheets.push(sheet);
    addEventListener("load", () => sheet.replaceSync(""));
}"""


def find_chromium(playwright):
    on_path = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    bundled = playwright.chromium.executable_path
    return next(on_path, bundled if Path(bundled).exists() else None)


@contextmanager
def watched_chromium():
    """Yields a function that opens a page on a site, each in a session of its own."""
    from playwright.sync_api import sync_playwright

    problems = []

    def open_page(base_url, width=1280, scheme="light"):
        context = browser.new_context(base_url=base_url, viewport={"width": width, "height": 844}, color_scheme=scheme)
        context.set_default_timeout(60_000)
        context.add_init_script(NO_CLICKS_UNTIL_LOADED)
        host = urlsplit(base_url).netloc

        def refuse(route):
            problems.append(f"request to another host: {route.request.url}")
            route.abort()

        def note(message):
            if message.type == "error":
                problems.append(f"console error: {message.text} at {message.location.get('url')}")

        context.route(lambda url: urlsplit(url).netloc not in ("", host), refuse)
        context.on("console", note)
        context.on("weberror", lambda error: problems.append(f"uncaught error: {error.error}"))
        return context.new_page()

    with sync_playwright() as playwright:
        executable = find_chromium(playwright)
        if executable is None:
            pytest.skip("Chromium is not installed")
        browser = playwright.chromium.launch(executable_path=executable)
        try:
            yield open_page
        finally:
            browser.close()
    assert not problems, "\n".join(problems)


@pytest.fixture
def browse():
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    # Playwright keeps an event loop in this thread, which Django would take for asynchronous code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
    try:
        with watched_chromium() as open_page:
            yield open_page
    finally:
        del os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"]


def log_in(page, name, password=PASSWORD):
    page.goto("/login/?next=/account/")  # the lightest page
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()
    page.wait_for_load_state()


def slow_down(page, milliseconds=250):
    """Every later request takes at least this long."""
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    conditions = {"offline": False, "latency": milliseconds, "downloadThroughput": -1, "uploadThroughput": -1}
    session.send("Network.emulateNetworkConditions", conditions)


def assert_accessible(page):
    """No serious axe-core violation, and nothing that makes the page, or a phone's table, scroll sideways."""
    page.wait_for_load_state()
    if not page.evaluate("'axe' in window"):
        page.evaluate(files("axe_playwright_python").joinpath("axe.min.js").read_text(encoding="utf-8") + ";null")
    violations = page.evaluate("axe.run({resultTypes: ['violations'], preload: false}).then(r => r.violations)")
    serious = [
        f"{violation['id']}: {node['html'][:200]} {node['failureSummary']}"
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]
    assert not serious, f"{page.url}\n" + "\n".join(serious)
    overflow = page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
    assert overflow <= 0, f"{page.url} is {overflow} pixels too wide"
    page.wait_for_function(
        "() => innerWidth > 800 || "
        "[...document.querySelectorAll('.table-wrap')].every(wrap => wrap.scrollWidth <= wrap.clientWidth)"
    )


def read_the_finding(page):
    """After a decision, the next one counts only once there has been time to see its finding."""
    page.locator("#pane:not([aria-busy=true])").wait_for()
    page.evaluate("new Promise(done => setTimeout(done, 550))")
