import pytest

from scolio.followup.facts import facts_of
from scolio.report.assembly import derive
from scolio.synthetic.phantom import draw_phantom
from scolionode.engine.tasks import Setup
from scolionode.priors.named import PriorError, check_prior, load_priors
from tests.films import dx
from tests.followup.visits import TILTS, measurement, stored_report


@pytest.fixture(scope="module")
def prior(tmp_path_factory):
    path = tmp_path_factory.mktemp("prior") / "report.dcm"
    stored_report("20230101", side="right", shape={"mirrored": True}).save_as(path, enforce_file_format=True)
    return load_priors([path], None)[0]


def compared(prior, tilts):
    header, _, film = measurement("20240301", tilts)
    check_prior(prior, header)
    return derive(facts_of([film], [header]), [prior]).comparison


def test_a_saved_report_serves_as_a_prior(prior):
    comparison = compared(prior, TILTS * 1.25)
    assert comparison.curves[0].text == "T5 to T11: 32° to 40° (+8°)"
    assert comparison.possible_progression


def test_a_film_serves_as_a_prior(tmp_path):
    film = dx(draw_phantom(TILTS, rows=900, heart="right").pixels, StudyDate="20230101")
    film.save_as(tmp_path / "film.dcm", enforce_file_format=True)
    comparison = compared(*load_priors([tmp_path / "film.dcm"], Setup()), TILTS * 1.5)
    assert comparison.possible_progression and comparison.prior.sop_instance_uid == film.SOPInstanceUID


@pytest.mark.parametrize(
    ("date", "header", "words"),
    [
        ("20240301", {"PatientID": "TEST-0002"}, "Patient IDs differ"),
        ("20240301", {"PatientBirthDate": "20110101"}, "birth dates differ"),
        ("20240301", {"IssuerOfPatientID": "NORTH", "PatientBirthDate": ""}, "only one has an issuer"),
        ("20240301", {"PatientBirthDate": "", "PatientName": ""}, "neither the name nor the birth date"),
        ("20220301", {}, "is of 2023-01-01, which is not before the film's 2022-03-01"),
        ("", {}, "the film has no Study Date"),
    ],
)
def test_a_wrong_prior_is_explained(prior, date, header, words):
    with pytest.raises(PriorError, match=words):
        check_prior(prior, measurement(date, **header)[0])


def test_a_picture_names_no_patient(prior):
    with pytest.raises(PriorError, match="PNG or JPEG"):
        check_prior(prior, None)


def test_a_file_that_is_neither_a_report_nor_a_dicom_film(tmp_path):
    (tmp_path / "film.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    with pytest.raises(PriorError, match="neither"):
        load_priors([tmp_path / "film.png"], Setup())
