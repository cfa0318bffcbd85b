"""A node with its editor, and a reviewer's hands in it."""

import json
import re
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache
from io import BytesIO
from unittest.mock import patch

import numpy as np
from playwright.sync_api import expect
from pydicom import dcmread
from pydicom.uid import generate_uid

from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.measure_film import measure_film
from scolio.synthetic.lateral_phantom import draw_lateral_phantom
from scolio.synthetic.phantom import draw_phantom
from scolionode.engine.stages import Stages
from scolionode.engine.tasks import Loaded
from scolionode.store import reading, worklist
from tests.films import dx
from tests.nodes import archive, destination, running_node, send
from tests.servers import Orthanc, free_port, orthanc
from tests.web.sites import PASSWORD, Site, web

_SCREEN = """async ([film, id, point]) => {
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  const group = Konva.stages.map((stage) => stage.findOne(`#${film}`)).find(Boolean);
  const box = group.getStage().container().getBoundingClientRect();
  const at = id ? group.findOne(`#${id}`).getAbsolutePosition() : group.getAbsoluteTransform().point(point);
  return [box.x + at.x, box.y + at.y];
}"""
BLANK_COLUMNS = 400
"""The quick clinic refuses films of this width, or a multiple."""
LEVELS_UNCERTAIN = FilmWarning("levels-uncertain", "The level names may be off by one.")


@cache
def frontal(rows=900):
    return draw_phantom(rows=rows, heart="right")


@cache
def lateral():
    return draw_lateral_phantom(rows=800)


def lateral_film(pixels=None):
    pixels = lateral().pixels if pixels is None else pixels
    return dx(pixels, PatientOrientation=["A", "F"], ViewPosition="LL")


def blank(rows=850, columns=BLANK_COLUMNS, **attributes):
    return dx(np.full((rows, columns), 90, np.uint8), **attributes)


@dataclass(frozen=True)
class Clinic(Site):
    """Its `pacs` takes reviewed results only."""

    orthanc: Orthanc | None

    def study(self, *films, **attributes):
        """Sends the films, or the phantom, as one study of a new patient, and returns that once it is reported."""
        uid = generate_uid()
        shared = {"StudyInstanceUID": uid, "PatientID": f"TEST-{uid[-9:]}", "AccessionNumber": f"T{uid[-12:]}"}
        for film in films or [dx(frontal().pixels)]:
            film.update(shared | attributes)
            if self.orthanc:
                self.orthanc.store(film)
            assert send(self.node.port, film).Status == 0
        assert self.node.wait_idle(240)
        return worklist.linked(self.node.store, "", film.StudyInstanceUID, 9)[-1]

    def report(self, study, number=None):
        return reading.revision(self.node.store, study.id, number).report

    def archived(self, study):
        """What Orthanc holds of the study, once the node has nothing left to send."""
        assert self.node.wait_idle(120)
        query = {"Level": "Instance", "Query": {"StudyInstanceUID": study.filing.study_uid}}
        names = json.loads(self.orthanc.request("/tools/find", json.dumps(query).encode()))
        return [dcmread(BytesIO(self.orthanc.request(f"/instances/{name}/file"))) for name in names]


@contextmanager
def running_clinic(folder):
    """With the shipped model, and Orthanc."""
    port = free_port()
    known = {"DicomModalities": {"node": ["SCOLIO", "127.0.0.1", port]}}
    with orthanc(folder / "orthanc", **known) as pacs, archive() as final:
        settings = {
            "listen": {"port": port},
            "destinations": [
                destination(pacs.dicom_port, name="PACS", results=["sr", "capture", "rejection-note"]),
                destination(final.port, name="final", results=["sr"], reviewed_only=True),
            ],
            "studies": {"quiet_seconds": 0.3},
            "web": web(),
        }
        with running_node(folder, **settings) as node:
            yield Clinic(node, final, {}, pacs)


@contextmanager
def quick_clinic(folder):
    """With the phantoms' own landmarks in place of the networks'."""
    pages = web()
    pages["users"].append({"name": "nameless", "role": "reviewer", "password": PASSWORD})
    with archive() as final:
        to = [destination(final.port, results=["sr"], reviewed_only=True)]
        with patch("scolionode.service.workers.Worker", _PhantomWorker):
            node = running_node(folder, destinations=to, web=pages, studies={"quiet_seconds": 0.1})
        with node:
            yield Clinic(node, final, {}, None)


class _PhantomModel:
    version, runtime, networks = "phantom", "cpu", {}

    def __init__(self, *_):
        pass

    def report_film(self, radiograph):
        frame = Frame.of(radiograph)
        if frame.stored_shape[1] % BLANK_COLUMNS == 0:
            code = "lateral" if radiograph.lateral else "blank"
            film = FilmReport(status="refused", reason="The image is blank.", reason_code=code, frame=frame)
        elif radiograph.lateral:
            film = measure_film(lateral().landmarks, replace(frame, right_side=None))
        else:
            film = measure_film(frontal(frame.shape[0]).landmarks, frame, [LEVELS_UNCERTAIN])
        return replace(film, model_version=self.version, runtime=self.runtime)


class _PhantomWorker:
    def __init__(self, setup, *_):
        with patch("scolionode.engine.stages.Model", _PhantomModel):
            self.setup, self.stages = setup, Stages(setup)

    def load(self):
        return Loaded(_PhantomModel.version, _PhantomModel.runtime)

    def allowing(self, _):
        return nullcontext()

    def close(self):
        pass


class Hands:
    def __init__(self, page, study=None):
        self.page = page
        if study:
            page.goto(f"/studies/{study.id}/review")
        self.wait()

    def wait(self):
        """Until the films are on screen, and the node has answered the last change."""
        self.page.locator("#editor[data-loaded]:not([data-unsaved])").wait_for()

    def screen(self, target, film=0):
        """Of a shape's id, or a point of the upright film. `film` is a number, or the view of an earlier one."""
        named = isinstance(target, str)
        point = None if named else dict(zip("xy", map(float, target), strict=True))
        group = f"earlier-{film}" if isinstance(film, str) else f"film-{film}"
        return np.array(self.page.evaluate(_SCREEN, [group, target if named else None, point]))

    def click(self, target, film=0):
        self.page.mouse.click(*self.screen(target, film))

    def drag(self, start, end=None, *, by=None, film=0, release=True):
        """`by` is in screen pixels."""
        start = self.screen(start, film)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*(start + by if end is None else self.screen(end, film)), steps=2)
        if release:
            self.page.mouse.up()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def button(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def reopen(self, name):
        """For a button that loads the page anew."""
        with self.page.expect_navigation():
            self.button(name)
        self.wait()

    def field(self, label):
        return self.page.get_by_label(label, exact=True).first

    def choose(self, label, option):
        """The list keeps the focus, as after a choice with the mouse."""
        self.field(label).focus()
        self.field(label).select_option(label=option)

    def angles(self):
        return [float(text.removesuffix("°")) for text in self.page.get_by_label("Cobb angle").all_text_contents()]

    def ends(self):
        return self.page.locator("#curves option:checked").all_text_contents()

    def sees(self, part, words):
        expect(self.page.locator(f"#{part}")).to_contain_text(words)

    def press_approve(self):
        """The key counts only once the study has been on screen for half a second."""
        self.wait()
        self.page.wait_for_timeout(550)
        self.keys("a")

    def approve(self):
        self.wait()
        expect(self.page.locator("#problem")).to_be_hidden()
        self.finish(self.press_approve)

    def finish(self, signing):
        """Until the node has signed, and another study or the worklist is open."""
        here = self.page.url
        with self.page.expect_response(re.compile(r"/studies/\d+/(approve|reject)")) as answer:
            signing()
        assert answer.value.status == 200
        expect(self.page).not_to_have_url(here)
        expect(self.page.get_by_text("The last study was").last).to_be_visible()

    def reject(self, reason):
        self.keys("x")
        self.page.get_by_label("Reason").fill(reason)
        self.finish(lambda: self.keys("Enter"))
