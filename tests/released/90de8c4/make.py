"""Writes the files beside it. It runs on the code of commit 90de8c4, from a checkout of that commit:

PYTHONPATH=inference:node:training:. python PATH/TO/make.py
"""

import json
import shutil
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from scolio.phantom import draw_phantom
from scolionode.pipeline.review.case import Case
from scolionode.pipeline.review.marks import Draft, Marks
from scolionode.spool.drafts import Drafts
from tests.pipeline.parts import receiving, scrap

from scolionode.cli import main
from tests.films import dx
from tests.nodes import archive, destination, finished, running_node, send
from tests.servers import free_port, wait_for

HERE = Path(__file__).parent
WHOLE = {"studies": {"quiet_seconds": 0}, "limits": {"drain_seconds": 0}}


def spine(name, **header):
    return dx(draw_phantom(rows=700).pixels, AccessionNumber=name, PatientID=f"TEST-{name}", **header)


def reported(node, film):
    job = finished(node, film)
    node.wait_idle()
    return Case.of(node.spool, node.spool.study(job.study))


def corrected(case, **notes):
    """The major curve's upper endplate is tilted further."""
    (film,) = case.report.films
    marks, major = Marks.of(film), max(film.curves, key=lambda curve: curve.cobb)
    corners, upper = np.array(marks.vertebrae), [each.level for each in film.vertebrae].index(major.upper_end)
    corners[upper, 1, 1] += 3 * np.sign(film.vertebrae[upper].upper_angle)
    moved = Marks.model_validate(dict(marks) | {"vertebrae": corners.tolist()})
    return Draft(based_on=case.report.revision, author="Test Reviewer", films={film.uid: moved}, **notes)


def make_spool(folder):
    """Each film's accession number says what became of it."""
    with archive() as pacs:
        with running_node(folder, pacs.port) as node:
            reported(node, first := scrap(AccessionNumber="ALONE"))
            reported(node, scrap(AccessionNumber="ALONE", StudyInstanceUID=first.StudyInstanceUID))
        with running_node(folder, pacs.port, **WHOLE) as node:
            case = reported(node, film := spine("SIGNED", StudyDate="20230301"))
            signed = case.approve(node, corrected(case, risser=3, comment="A test comment."))
            node.wait_idle()
            pacs.results(film, 6)["sr"].save_as(HERE / "signed.dcm", enforce_file_format=True)
            (HERE / "report.json").write_text(json.dumps(signed.to_dict()))
            case = reported(node, spine("REJECTED", StudyDate="20230301"))
            case.reject(node, Draft(based_on=1, author="Test Reviewer", comment="A test reason"))
            case = reported(node, spine("DRAFT"))
            Drafts(node.spool.database).save(case.study.id, "reviewer", 1, corrected(case, risser=1).model_dump_json())
            case = reported(node, film := spine("LATE"))
            case.approve(node, corrected(case, risser=2))
            reported(
                node, scrap(AccessionNumber="LATE-2", PatientID="TEST-LATE", StudyInstanceUID=film.StudyInstanceUID)
            )
            reported(node, film := scrap(AccessionNumber="WRONG", PatientID="TEST-WRONG"))
            film.AccessionNumber, film.PatientID = "RIGHT", "TEST-RIGHT"
            reported(node, film)
            with node.spool.database.writing() as db:  # They are large, and may expire.
                db.execute("UPDATE results SET has_file = 0")
            for path in (folder / "spool" / "results").iterdir():
                path.unlink()
        pacs.status, ris = 0xA700, {"protocol": "hl7", "name": "RIS", "host": "127.0.0.1", "port": free_port()}
        with running_node(folder, destinations=[destination(pacs.port), ris], **WHOLE) as node:
            finished(node, scrap(AccessionNumber="UNDELIVERED"))
            wait_for(lambda: (delivery := node.spool.next_delivery("PACS")) and delivery.tries)
        with running_node(folder, pacs.port, studies={}, limits={"drain_seconds": 0}) as node:
            finished(node, scrap(AccessionNumber="GATHERING"))
    with receiving(folder, studies={}) as door:
        send(door.port, scrap(AccessionNumber="WAITING"))
    assert not (folder / "spool" / "spool.sqlite-wal").exists()
    (folder / "spool" / "bell").unlink()
    with tarfile.open(HERE / "spool.tar.xz", "w:xz") as packed:
        packed.add(folder / "spool", "spool")


def make_yaml(folder):
    assert CliRunner().invoke(main, ["init", "--config", folder / "node.yaml"]).exit_code == 0
    shutil.copy(folder / "node.yaml", HERE)


for make in (make_spool, make_yaml):
    with tempfile.TemporaryDirectory() as temporary:
        make(Path(temporary))
