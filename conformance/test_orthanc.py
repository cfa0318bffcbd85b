"""The main job with real parts: a real film goes into Orthanc, which routes it to the node and gets the results."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from scolionode.dicom.identity import SOP_CLASSES
from tests.films import dx
from tests.needs import program, validation_films
from tests.nodes import serve, settings
from tests.servers import free_port, listening, orthanc, wait_for

ROUTE = Path(__file__).parents[1] / "deploy/orthanc/route.lua"
FILM = "film28.jpg"
"""A validation film with a clear major curve, of 30 degrees."""
COBB_ANGLE = "285285000"


def cobb_angles(item):
    if item.get("ValueType") == "NUM" and item.ConceptNameCodeSequence[0].CodeValue == COBB_ANGLE:
        yield float(item.MeasuredValueSequence[0].NumericValue)
    for child in item.get("ContentSequence", ()):
        yield from cobb_angles(child)


def test_a_real_film_comes_back_measured(tmp_path):
    path, labels = next(each for each in validation_films("full-length") if each[0].name == FILM)
    film = dx(np.asarray(Image.open(path).convert("L")), BodyPartExamined="TLSPINE", ImagerPixelSpacing=[0.148, 0.148])
    configuration = settings(tmp_path, pacs_port := free_port())
    port = configuration["listen"]["port"]
    routing = {"DicomModalities": {"scolio": ["SCOLIO", "127.0.0.1", port]}, "LuaScripts": [str(ROUTE)]}
    with orthanc(tmp_path / "orthanc", DicomPort=pacs_port, **routing) as pacs:
        node = serve(tmp_path, configuration)
        try:
            wait_for(lambda: listening(port))
            study = pacs.store(film)["ParentStudy"]
            wait_for(lambda: len(json.loads(pacs.request(f"/studies/{study}/instances"))) == 4)
        finally:
            node.terminate()
            node.wait()
        stored = {each.SOPClassUID: each for each in pacs.instances()}
    assert set(stored) == {film.SOPClassUID, *SOP_CLASSES.values()}
    for kind, sop_class in SOP_CLASSES.items():
        stored[sop_class].save_as(tmp_path / kind)
        said = subprocess.run([program("dciodvfy"), "-new", tmp_path / kind], capture_output=True, text=True)
        assert (said.returncode, [line for line in said.stderr.splitlines() if "Error" in line]) == (0, [])
    assert max(cobb_angles(stored[SOP_CLASSES["sr"]])) == pytest.approx(labels["angles"][0], abs=5)
