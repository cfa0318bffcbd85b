"""The real OHIF viewer, in headless Chromium against Orthanc. With SCREENSHOTS=DIR, it leaves pictures there."""

import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from conformance.ohif import ohif
from tests.needs import program
from tests.outputs.cases import SEVERE, case
from tests.servers import orthanc

PATIENCE_MS = 120_000
TOOLS = "services.measurementService.getMeasurements().map(tool => tool.toolName)"
FILMS = {"plain": {}, "mirrored and over 90 degrees": {"tilts": SEVERE, "mirrored": True}}


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    """Opens a film's report and accepts its measurements."""
    expect.set_options(timeout=PATIENCE_MS)
    with (
        orthanc(tmp_path_factory.mktemp("orthanc"), dicomweb=True) as pacs,
        ohif(pacs) as url,
        sync_playwright() as playwright,
    ):
        software_graphics = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=software_graphics)
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(PATIENCE_MS)
        page.add_init_script("""localStorage.setItem("shownTours", '["basicViewerTour"]')""")

        def show(film):
            for dataset in (film.source, *film.results().values()):
                pacs.store(dataset)
            page.goto(f"{url}/viewer?StudyInstanceUIDs={film.source.StudyInstanceUID}")
            page.locator("[data-cy^=study-browser-thumbnail]", has_text="Cobb report").dblclick()
            page.locator("[data-cy=yes-hydrate-btn]").click()
            return page

        yield show


@pytest.mark.parametrize("name", FILMS)
def test_each_curve_becomes_a_cobb_tool_that_shows_our_angle_and_can_be_moved(viewer, name):
    film = case(**FILMS[name])
    ours, page = [curve.cobb for curve in film.film.curves], viewer(film)
    labels = page.locator("svg.svg-layer text", has_text="°")
    expect(labels).to_have_text([re.compile(r"^\d+\.?\d* °$")] * len(ours))
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"ohif-{name}.png")
    shown = labels.all_text_contents()
    assert page.evaluate(TOOLS) == ["CobbAngle"] * len(ours)
    assert [float(text.removesuffix("°")) for text in shown] == pytest.approx(ours, abs=0.5)

    page.locator("svg.svg-layer circle").first.hover(force=True)
    handle = page.locator("svg.svg-layer circle").first.bounding_box()
    page.mouse.down()
    page.mouse.move(handle["x"], handle["y"] + 25, steps=3)
    page.mouse.up()
    expect(labels.first).not_to_have_text(shown[0])
