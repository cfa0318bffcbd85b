"""The main job with real parts: a study goes into Orthanc, which routes it to the node and gets the results."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from scolio.image.own_results import is_own_result
from scolio.synthetic.lateral_phantom import draw_lateral_phantom
from scolio.synthetic.phantom import draw_phantom
from scolionode.dicom.identity import ALL_KINDS
from scolionode.dicom.private_block import predecessors_of, read_study
from scolionode.store import jobs
from tests.films import dx
from tests.needs import program, validation_films
from tests.nodes import destination, running_node
from tests.outputs.cases import BENT
from tests.servers import free_port, orthanc, wait_for

ROUTE = Path(__file__).parents[1] / "deploy/orthanc/route.lua"
FILM = "film28.jpg"
"""A validation film with a clear major curve, of 30 degrees."""
COBB_ANGLE = "285285000"


def cobb_angles(item):
    if item.get("ValueType") == "NUM" and item.ConceptNameCodeSequence[0].CodeValue == COBB_ANGLE:
        yield float(item.MeasuredValueSequence[0].NumericValue)
    for child in item.get("ContentSequence", ()):
        yield from cobb_angles(child)


def test_a_real_film_comes_back_measured_and_three_late_films_supersede_that_result(tmp_path):
    path, labels = next(each for each in validation_films("full-length") if each[0].name == FILM)
    pixels = np.asarray(Image.open(path).convert("L"))
    film = dx(pixels, BodyPartExamined="TLSPINE", SeriesDescription="PA standing", ImagerPixelSpacing=[0.148, 0.148])
    study = {"StudyInstanceUID": film.StudyInstanceUID, "BodyPartExamined": "TLSPINE"}
    late = [
        dx(draw_phantom(tilts, heart="right").pixels, SeriesDescription="Bending", **study) for tilts in BENT.values()
    ]
    late.append(dx(draw_lateral_phantom().pixels, PatientOrientation=["A", "F"], **study))
    pacs_port = free_port()
    keys = {"destinations": [destination(pacs_port, results=ALL_KINDS)], "studies": {"quiet_seconds": 1}}
    with running_node(tmp_path, **keys) as node:
        routing = {"DicomModalities": {"scolio": ["SCOLIO", "127.0.0.1", node.port]}, "LuaScripts": [str(ROUTE)]}
        with orthanc(tmp_path / "orthanc", DicomPort=pacs_port, **routing) as pacs:

            def results_after(films, count):
                for each in films:
                    pacs.store(each)
                wait_for(lambda: len(jobs.listed(node.store)) == count)
                assert node.wait_idle(120)
                return list(filter(is_own_result, pacs.instances()))

            first, results = results_after([film], 1), results_after(late, 4)

    assert sorted(each.Modality for each in first) == ["DOC", "OT", "PR", "SR"]
    withdrawn = {each.SOPInstanceUID for each in first}
    assert not withdrawn & {each.SOPInstanceUID for each in results}
    assert sorted({each.SeriesInstanceUID: each.Modality for each in results}.values()) == ["DOC", "OT", "PR", "SR"]
    assert all("supersedes" in each.SeriesDescription for each in results)
    (sr,) = (each for each in results if each.Modality == "SR")
    assert {each.SOPInstanceUID for each in predecessors_of(sr)} < withdrawn
    report = read_study(sr)
    main = report.films[report.main_film]
    assert (len(report.films), main.uid) == (4, film.SOPInstanceUID)
    assert max(list(cobb_angles(sr))[: len(main.curves)]) == pytest.approx(labels["angles"][0], abs=5)
    for result in results:
        result.save_as(tmp_path / "result")
        said = subprocess.run([program("dciodvfy"), "-new", tmp_path / "result"], capture_output=True, text=True)
        assert (said.returncode, [line for line in said.stderr.splitlines() if "Error" in line]) == (0, [])
