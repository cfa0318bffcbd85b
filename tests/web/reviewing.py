"""A node that reports whole studies to Orthanc, and a reviewer's hands in its editor."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from io import BytesIO

import numpy as np
from playwright.sync_api import expect
from pydicom import dcmread
from pydicom.uid import generate_uid

from scolio.synthetic.phantom import draw_phantom
from scolionode.store.worklist import Worklist
from tests.films import dx
from tests.nodes import archive, destination, running_node, send
from tests.servers import Orthanc, free_port, orthanc, wait_for
from tests.web.sites import Site, web

_SCREEN = """async ([film, id, point]) => {
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  const stage = Konva.stages[0], group = stage.findOne(`#film-${film}`);
  const box = stage.container().getBoundingClientRect();
  const at = id ? group.findOne(`#${id}`).getAbsolutePosition() : group.getAbsoluteTransform().point(point);
  return [box.x + at.x, box.y + at.y];
}"""


@cache
def frontal():
    return draw_phantom(rows=900, heart="right")


@dataclass(frozen=True)
class Clinic(Site):
    """Its `pacs` takes reviewed results only."""

    orthanc: Orthanc

    def study(self, *films, **attributes):
        """Stores the films, or the phantom, as one study of a new patient, and returns that once it is reported."""
        uid = generate_uid()
        shared = {"StudyInstanceUID": uid, "PatientID": f"TEST-{uid[-9:]}", "AccessionNumber": f"T{uid[-12:]}"}
        for film in films or [dx(frontal().pixels)]:
            film.update(shared | attributes)
            self.orthanc.store(film)
            assert send(self.node.port, film).Status == 0

        def reported():
            found = Worklist(self.node.spool).linked("", film.StudyInstanceUID, 1)
            return found and len(self.report(found[0]).films) >= max(len(films), 1) and found[0]

        return wait_for(reported)

    def report(self, study):
        return self.node.spool.report(study.id)

    def archived(self, study):
        """What Orthanc holds of the study, once the node has nothing left to send."""
        assert self.node.wait_idle(120)
        query = {"Level": "Instance", "Query": {"StudyInstanceUID": study.study_uid}}
        names = json.loads(self.orthanc.request("/tools/find", json.dumps(query).encode()))
        return [dcmread(BytesIO(self.orthanc.request(f"/instances/{name}/file"))) for name in names]


@contextmanager
def running_clinic(folder):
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
            "follow_up": {"enabled": True, "search": ["PACS"]},
            "web": web(),
        }
        with running_node(folder, **settings) as node:
            yield Clinic(node, final, {}, pacs)


class Hands:
    def __init__(self, page, study=None):
        self.page = page
        if study:
            page.goto(f"/studies/{study.id}/review")
        self.wait()

    def wait(self):
        """Until the films are on screen, and the node has answered the last change."""
        self.page.locator("#editor[data-loaded]").wait_for()
        wait_for(lambda: self.page.evaluate("sessionStorage.length") == 0)

    def screen(self, target, film=0):
        """Of a shape's id, or a point of the upright film."""
        named = isinstance(target, str)
        point = None if named else dict(zip("xy", map(float, target), strict=True))
        return np.array(self.page.evaluate(_SCREEN, [film, target if named else None, point]))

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

    def choose(self, label, option):
        field = self.page.get_by_label(label, exact=True).first
        field.select_option(label=option)
        field.blur()

    def angles(self):
        return [float(text.removesuffix("°")) for text in self.page.get_by_label("Cobb angle").all_text_contents()]

    def ends(self):
        return self.page.locator("#curves option:checked").all_text_contents()

    def approve(self):
        self.wait()
        expect(self.page.locator("#problem")).to_be_hidden()
        with self.page.expect_navigation():
            self.keys("a")
