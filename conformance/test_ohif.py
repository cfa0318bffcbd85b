"""The real OHIF viewer, in headless Chromium against Orthanc. With SCREENSHOTS=DIR, it leaves pictures there."""

import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from conformance.ohif import ohif
from tests.needs import program
from tests.outputs.cases import SEVERE, case, four_films
from tests.servers import orthanc

PATIENCE_MS = 120_000
TOOLS = "services.measurementService.getMeasurements().map(tool => [tool.toolName, tool.SOPInstanceUID])"


def screenshot(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"ohif-{name}.png")


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    """Opens a study's report and accepts its measurements."""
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

        def show(study):
            for dataset in (*(each.header for each in study.sources), *(each.dataset for each in study.built())):
                pacs.store(dataset)
            page.goto(f"{url}/viewer?StudyInstanceUIDs={study.source.StudyInstanceUID}")
            # A report that opens while the first film is still loading may be left without its lines.
            expect(page.get_by_text("W:", exact=True).first).to_be_visible()
            page.wait_for_load_state("networkidle")
            page.locator("[data-cy^=study-browser-thumbnail]", has_text="Cobb report").dblclick()
            expect(page.locator("svg.svg-layer text").first).to_be_visible()
            screenshot(page, f"report-of-{len(study.films)}")
            page.locator("[data-cy=yes-hydrate-btn]").click()
            return page

        yield show


def angles_shown(page, ours):
    """The labels of the Cobb tools on the film in view, which must show our angles."""
    labels = page.locator("svg.svg-layer text", has_text="°")
    expect(labels).to_have_text([re.compile(r"^\d+\.?\d* °$")] * len(ours))
    assert sorted(float(text.removesuffix("°")) for text in labels.all_text_contents()) == pytest.approx(
        sorted(ours), abs=0.5
    )
    return labels


def test_a_study_of_four_films_opens_with_each_angle_as_a_cobb_tool_on_its_own_film(viewer):
    study = four_films()
    study.sources[1].header.SeriesDescription = "Standing lateral"
    page, (frontal, lateral, *bent) = viewer(study), study.report().films
    page.wait_for_function(f"{TOOLS}.length > 0")
    tools = [["CobbAngle", film.uid] for film in [frontal] * 3 + [lateral] * 2 + bent]
    assert sorted(page.evaluate(TOOLS)) == sorted(tools)
    ours = {
        "PA standing": [curve.cobb for curve in frontal.curves],
        "Standing lateral": [lateral.measurement(name).value for name in ("kyphosis-t5-t12", "lordosis-l1-s1")],
    }
    for series, angles in ours.items():
        page.locator("[data-cy^=study-browser-thumbnail]", has_text=series).dblclick()
        angles_shown(page, angles)
        screenshot(page, series)


def test_a_mirrored_curve_of_over_90_degrees_shows_our_angle_and_can_be_moved(viewer):
    film = case(SEVERE, mirrored=True)
    page = viewer(film)
    labels = angles_shown(page, [curve.cobb for curve in film.film.curves])
    shown = labels.all_text_contents()
    page.locator("svg.svg-layer circle").first.hover(force=True)
    handle = page.locator("svg.svg-layer circle").first.bounding_box()
    page.mouse.down()
    page.mouse.move(handle["x"], handle["y"] + 25, steps=3)
    page.mouse.up()
    expect(labels.first).not_to_have_text(shown[0])
