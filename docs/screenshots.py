"""Retakes the README's screenshots from a running `flawdash demo`.

FLAWDASH_ADMIN_PASSWORD=... python -m docs.screenshots http://127.0.0.1:8000
"""

import os
import sys
from pathlib import Path

from playwright.sync_api import Page

from tests.support.browser import log_in, watched_chromium

IMAGES = Path(__file__).parent / "images"


def save(page: Page, name: str, height: int = 800) -> None:
    page.set_viewport_size({"width": 1280, "height": height})
    page.wait_for_function("() => !document.querySelector('[data-figure]:not([data-drawn], details *)')")
    page.mouse.move(0, 0)
    page.screenshot(path=IMAGES / f"{name}.png")


def follow(page: Page, link: str) -> None:
    page.goto(page.get_by_role("link", name=link).first.evaluate("link => link.href"))


def main(address: str) -> None:
    with watched_chromium() as open_page:
        page = open_page(address)
        log_in(page, "admin", os.environ["FLAWDASH_ADMIN_PASSWORD"])
        page.goto("/")
        save(page, "overview")
        page.goto("/findings/?severity=high-up&family=injection")
        follow(page, "SQL Injection")
        save(page, "findings", 910)
        page.goto("/trials/")
        follow(page, "Stress trial")
        save(page, "trial", 1260)
        page.emulate_media(color_scheme="dark")
        page.goto("/unstable/")
        follow(page, "Work through them")
        save(page, "unstable")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) == 2 else sys.exit(__doc__))
