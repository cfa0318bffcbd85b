"""The pipeline as the commands use it."""

from contextlib import closing
from io import BytesIO

import psutil
import pytest
from PIL import Image
from pydicom import dcmread

from scolio.errors import ModelError
from scolionode.dicom.identity import KINDS
from scolionode.engine.studies import report_studies
from scolionode.engine.tasks import FilmFile, Outputs, Setup, StudyFiles
from tests.films import dx, phantom
from tests.service.parts import saved, scrap


@pytest.mark.usefixtures("poison")
def test_outcomes_come_in_order_and_a_crash_costs_one_film(tmp_path):
    film, before = dx(), psutil.Process().children()
    Image.fromarray(phantom().pixels).save(picture := tmp_path / "picture.png")
    paths = [saved(film, tmp_path / "film.dcm"), saved(scrap(ImageComments="POISON CRASH"), tmp_path / "bad.dcm")]
    studies = [
        StudyFiles((FilmFile(path, path.name),), outputs=Outputs(KINDS, picture=True)) for path in [*paths, picture]
    ]
    with closing(report_studies(Setup(runtime="cpu", threads=1), studies, workers=2)) as outcomes:
        dicom, crashed, drawn = outcomes
    assert [(each.report.films[0].source, each.report.films[0].status) for each in (dicom, crashed, drawn)] == [
        ("film.dcm", "measured"),
        ("bad.dcm", "failed"),
        ("picture.png", "measured"),
    ]
    assert {each.kind: dcmread(BytesIO(each.content)).PatientID for each in dicom.results} == dict.fromkeys(
        KINDS, film.PatientID
    )
    assert (drawn.results, drawn.headers, Image.open(BytesIO(drawn.picture)).format) == ((), (None,), "PNG")
    assert psutil.Process().children() == before


def test_a_model_that_does_not_load_is_the_callers_error(tmp_path):
    with pytest.raises(ModelError, match="no-model"):
        list(report_studies(Setup(tmp_path / "no-model"), [StudyFiles((FilmFile(tmp_path),))]))
