"""The page in headless Chromium."""

import base64
from io import BytesIO
from unittest.mock import patch

import pytest
from PIL import Image
from playwright.sync_api import expect

from scolionode.monitoring.health import Health
from scolionode.store.errors import StoreError
from tests.films import dx
from tests.nodes import finished
from tests.web.browsing import look, signed_in
from tests.web.sites import AWAY, MARKUP, pixels

DROP = """([name, base64]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name));
  document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture
def page(browser, site):
    with signed_in(browser, site.url, "admin", own_clock=True) as opened:
        yield opened


def test_from_a_search_to_a_film_whose_header_holds_markup(page, site):
    report = site.jobs["measured"].report
    (film,) = report.films
    expect(page.get_by_role("heading", level=1)).to_have_text("Needs attention")
    look(page, "status")
    page.get_by_label("Name, ID or accession number").fill("test-a1")
    page.keyboard.press("Enter")
    row = page.locator("tr[data-link]")
    expect(row).to_have_count(1)
    expect(row).to_contain_text(MARKUP)
    expect(row).to_contain_text(f"{round(film.max_cobb)}°")
    row.get_by_text("TEST-0001").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("TEST, <i>PHANTOM</i>")
    expect(page.get_by_text(MARKUP)).to_be_visible()
    expect(page.locator(".impression")).to_have_text(report.impression, use_inner_text=True)
    expect(page.locator(".picture img")).not_to_have_js_property("naturalWidth", 0)
    expect(page.get_by_label("Angle matrix").locator("rect:has(title)")).to_have_count(len(film.vertebrae) ** 2)
    expect(page.get_by_label("PC1 curve").locator("circle")).to_have_count(len(film.vertebrae))
    look(page, "film")
    page.emulate_media(color_scheme="dark")
    look(page, "film-dark")
    page.set_viewport_size({"width": 390, "height": 800})
    look(page, "film-phone")
    page.goto("/")
    page.get_by_role("button", name="Search").click()
    page.wait_for_url("/?*")
    expect(page.locator("tr[data-link]").first).to_be_in_viewport()
    for part in (page.get_by_role("button", name="Retry"), page.locator(".pill", has_text="Measured")):
        part.first.evaluate("part => scrollTo(0, part.getBoundingClientRect().top + scrollY - 100)")
        expect(part.first).to_be_in_viewport(ratio=0.99)
    look(page, "status-phone")


def test_echo_and_retry(page, site):
    rows = page.locator("#destinations tr")
    rows.filter(has_text="PACS@").get_by_role("button", name="Echo").click()
    expect(page.get_by_role("status")).to_have_text("PACS answered.")
    rows.filter(has_text=AWAY).get_by_role("button", name="Retry").click()
    expect(page.get_by_role("status")).to_have_text("1 result was queued again.")
    page.clock.fast_forward(5000)
    expect(page.get_by_role("status")).to_have_count(0)
    assert site.audited("retry")[-1].items() >= {"user": "admin", "destination": AWAY}.items()


def test_dropping_a_file(page):
    picture = BytesIO()
    Image.fromarray(pixels()).save(picture, "PNG")
    page.get_by_role("link", name="Measure a file").click()
    page.wait_for_url("/measure")
    page.locator("input[type=file]").set_input_files({"name": "large", "mimeType": "", "buffer": bytes(2**22 + 1)})
    expect(page.locator("#problem")).to_have_text("The file is larger than the limit of 4 MB.")
    look(page, "upload")
    page.evaluate(DROP, ["phantom.png", base64.b64encode(picture.getvalue()).decode()])
    expect(page.get_by_role("heading", level=1)).to_have_text("phantom.png")
    expect(page.locator(".impression")).to_contain_text("image left")
    expect(page.locator(".picture img")).not_to_have_js_property("naturalWidth", 0)
    look(page, "uploaded")
    page.get_by_title("Enlarge").click()
    assert page.locator(".picture img").evaluate("picture => picture.width == picture.naturalWidth")


def test_the_status_page_stays_current_and_says_when_it_is_not(page, site):
    focused = page.locator("#films tr[data-link] a").first.element_handle()
    page.keyboard.press("Tab")
    focused.focus()
    finished(site.node, dx(pixels(), AccessionNumber="TEST-L6", BodyPartExamined="CHEST"))
    page.clock.fast_forward(5000)
    expect(page.get_by_text("TEST-L6")).to_be_visible()
    assert focused.evaluate("link => link == document.activeElement")
    with patch.object(Health, "of", side_effect=StoreError("Cannot use the database: it is away")):
        page.clock.fast_forward(5000)
        expect(page.get_by_role("alert")).to_contain_text("Cannot use the database: it is away.")
    page.context.set_offline(True)
    page.clock.fast_forward(5000)
    expect(page.get_by_text("The node does not answer")).to_be_visible()
    page.context.clear_cookies()
    page.context.set_offline(False)
    page.clock.fast_forward(5000)
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    look(page, "sign-in")
