"""Headless Chromium. With SCREENSHOTS=DIR, tests leave pictures of what they saw there."""

import os
from contextlib import contextmanager
from pathlib import Path

from tests.web.sites import PASSWORD

PATIENCE_MS = 120_000


def sign_in(page, user):
    page.get_by_label("User name").fill(user)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()


@contextmanager
def signed_in(browser, url, user, *, own_clock=False):
    """A page. A test fails on a dialog, a script error, a breach of the content policy or an outside request."""
    options = {"viewport": {"width": 1440, "height": 900}, "permissions": ["clipboard-read", "clipboard-write"]}
    with browser.new_context(base_url=url, **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, faults = context.new_page(), []
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: (faults.append(error), print(error.stack)))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith((url, "data:")) or faults.append(request.url))
        if own_clock:
            page.clock.install()
        page.goto("/")
        sign_in(page, user)
        yield page
        assert faults == []


def look(page, name):
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page scrolls sideways"
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)
