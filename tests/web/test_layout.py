"""Every page but the editor, in Chromium at the width of a desk and of a phone."""

from contextlib import closing
from functools import partial
from unittest.mock import patch

import pytest
from playwright.sync_api import expect

from scolio.landmarks.landmarks import Landmarks
from scolionode.transport.access import identify
from scolionode.transport.peers import Answer
from tests.service.drawn import film
from tests.service.rig import rigs
from tests.web.browsing import look, signed_in
from tests.web.desk import Desk, visit
from tests.web.sites import web

# What lies outside the screen or its card. A table that is folded away may scroll.
CUT_OFF = """() => [...document.querySelectorAll("main :is(a, button, td, p, li, h1, .pill, .curve, .trend text)")]
  .filter((part) => {
    const own = part.getBoundingClientRect();
    const frame = (part.parentElement.closest(".card") ?? document.body).getBoundingClientRect();
    return own.width && !part.closest("details") && (own.left < frame.left - 1 || own.right > frame.right + 1);
  }).map((part) => part.textContent)"""


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """A patient who is followed through a brace and surgery, and a little of all that can go wrong."""
    with rigs(real=True) as make, closing(Desk(make(tmp_path_factory.mktemp("clinic"), web=web()))) as desk:
        rig, child = desk.rig, {"PatientSex": "F", "PatientName": "TEST^FOLLOWED", "StationName": "ROOM 1"}
        visits = [visit(2021, 24, **child), visit(2022, 15, SeriesDescription="AP in brace", **child)]
        rig.receive(visit(2021, view="lateral", **child)), rig.receive(visit(2023, view="lateral", **child))
        for each in (*visits, visit(2023, 52, **child)):
            rig.send(each)
        with patch("tests.service.drawn.Landmarks", partial(Landmarks, instrumented=("T3", "L2"))):
            rig.send(visit(2024, 20, **child))
        rig.approve(visits[0], risser=0)
        rig.send(moved := film(PatientID="TEST-0002", PatientName="TEST^WRONG"))
        rig.send(moved, PatientID="TEST-0003", PatientName="TEST^RIGHT")
        rig.approve(moved, angle=28)
        rig.send(film(BodyPartExamined="CHEST", PatientID="TEST-0004"))
        rig.ris.take = lambda _: Answer("it answered AE", peer_words="No order has this number")
        rig.send(film(71, PatientID="TEST-0005", PatientName="TEST-WITH-A-LONG-DOUBLE-NAME^FIRST^SECOND"))
        rig.workers.journal.rejected(identify(rig.config, "ROUTER", "SCOLIO", "10.0.0.9"))
        yield desk


@pytest.mark.parametrize("width", [1440, 390])
def test_every_page_fits_the_screen(browser, clinic, width):
    pages = {"status": "/", "worklist": "/worklist", "all": "/worklist?all", "visits": "/studies/1/visits"}
    pages |= {"report": "/studies/2", "fused": "/studies/4", "withdrawn": "/studies/5", "film": "/jobs/10"}
    pages |= {"misfiled": "/jobs/7", "skipped": "/jobs/9", "quality": "/quality", "upload": "/measure"}
    pages |= {"linked": "/link?accession=TEST-A1", "missing": "/nowhere"}
    with signed_in(browser, clinic.url, "admin") as page:
        page.set_viewport_size({"width": width, "height": 844})
        for name, path in pages.items():
            assert page.goto(path).ok == (name != "missing")
            look(page, f"{name}-{width}")
            assert (name, page.evaluate(CUT_OFF)) == (name, [])
            assert page.locator("main").bounding_box()["width"] == min(width, 1280)

        page.goto(pages["visits"])
        labels = [each.bounding_box() for each in page.locator(".trend text:visible").all()]
        assert len(labels) > 10 and min(box["height"] for box in labels) >= 12
        page.goto(pages["report"])
        expect(page.locator(".verdict")).to_be_in_viewport()
        page.goto("/")
        page.get_by_role("button", name="Copy").click()
        assert page.evaluate("navigator.clipboard.readText()").startswith('  - ae_title: "ROUTER"\n    addresses')
