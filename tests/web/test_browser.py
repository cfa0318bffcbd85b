"""The page in headless Chromium. With SCREENSHOTS=DIR, it leaves pictures of what it saw there."""

import base64
import os
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from scolionode.outputs.wording import impression
from tests.films import dx
from tests.needs import program
from tests.nodes import finished
from tests.web.sites import AWAY, MARKUP, PASSWORD, pixels

_PATIENCE_MS = 120_000
DROP = """([name, base64]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name));
  document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser, site):
    """Signed in. A test fails on a dialog, a script error, a breach of the content policy or an outside request."""
    with browser.new_context(base_url=site.url, viewport={"width": 1360, "height": 850}) as context:
        context.set_default_timeout(_PATIENCE_MS)
        page, faults = context.new_page(), []
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith((site.url, "data:")) or faults.append(request.url))
        page.clock.install()
        page.goto("/")
        page.get_by_label("User name").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("/")
        yield page
        assert faults == []


def look(page, name):
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page scrolls sideways"
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def test_from_a_search_to_a_film_whose_header_holds_markup(page, site):
    assessment = site.jobs["measured"].assessment
    expect(page.get_by_role("heading", level=1)).to_have_text("Needs attention")
    look(page, "overview")
    page.get_by_label("Accession number").fill("test-a1")
    page.keyboard.press("Enter")
    row = page.locator("tr[data-link]")
    expect(row).to_have_count(1)
    expect(row).to_contain_text(MARKUP)
    expect(row).to_contain_text(f"{round(assessment.max_cobb)}°")
    row.get_by_text("TEST-0001").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("TEST, <i>PHANTOM</i>")
    expect(page.get_by_text(MARKUP)).to_be_visible()
    expect(page.locator(".impression")).to_have_text(impression(assessment), use_inner_text=True)
    expect(page.locator(".overlay img")).not_to_have_js_property("naturalWidth", 0)
    expect(page.get_by_label("Angle matrix").locator("rect:has(title)")).to_have_count(len(assessment.vertebrae) ** 2)
    expect(page.get_by_label("PC1 curve").locator("circle")).to_have_count(len(assessment.vertebrae))
    look(page, "film")
    page.emulate_media(color_scheme="dark")
    look(page, "film-dark")
    page.set_viewport_size({"width": 390, "height": 800})
    look(page, "film-phone")
    page.goto("/")
    for part in (page.get_by_role("button", name="Retry"), page.locator(".pill", has_text="Measured")):
        part.first.evaluate("part => scrollTo(0, part.getBoundingClientRect().top + scrollY - 100)")
        expect(part.first).to_be_in_viewport(ratio=0.99)
    look(page, "overview-phone")


def test_echo_and_retry(page, site):
    rows = page.locator("#destinations tr")
    rows.filter(has_text="PACS@").get_by_role("button", name="Echo").click()
    expect(page.get_by_role("status")).to_have_text("PACS answered.")
    rows.filter(has_text=AWAY).get_by_role("button", name="Retry").click()
    expect(page.get_by_role("status")).to_have_text("1 result was queued again.")
    assert site.audited("retry")[-1].items() >= {"user": "admin", "destination": AWAY}.items()


def test_dropping_a_file(page):
    picture = BytesIO()
    Image.fromarray(pixels()).save(picture, "PNG")
    page.get_by_role("link", name="Measure a file").click()
    page.wait_for_url("/measure")
    page.locator("input[type=file]").set_input_files({"name": "large", "mimeType": "", "buffer": bytes(2**22 + 1)})
    expect(page.locator("#problem")).to_have_text("The file is too large.")
    look(page, "upload")
    page.evaluate(DROP, ["phantom.png", base64.b64encode(picture.getvalue()).decode()])
    expect(page.get_by_role("heading", level=1)).to_have_text("phantom.png")
    expect(page.locator(".impression")).to_contain_text("convex to image")
    expect(page.locator(".overlay img")).not_to_have_js_property("naturalWidth", 0)
    look(page, "uploaded")


def test_the_overview_stays_current_and_says_when_it_is_not(page, site):
    finished(site.node, dx(pixels(), AccessionNumber="TEST-L6", ViewPosition="LL"))
    page.clock.fast_forward(5000)
    expect(page.get_by_text("TEST-L6")).to_be_visible()
    page.context.set_offline(True)
    page.clock.fast_forward(5000)
    expect(page.get_by_text("The node does not answer")).to_be_visible()
    page.context.clear_cookies()
    page.context.set_offline(False)
    page.clock.fast_forward(5000)
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    look(page, "sign-in")
