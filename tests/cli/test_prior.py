import pytest

from scolionode.pipeline.priors.named import PriorError, compare_with, load_prior
from tests.followup.visits import TILTS, measurement, stored_report


@pytest.fixture(scope="module")
def prior(tmp_path_factory):
    path = tmp_path_factory.mktemp("prior") / "report.dcm"
    stored_report("20230101", side="right", shape={"mirrored": True}).save_as(path, enforce_file_format=True)
    return load_prior(path)


def test_a_saved_report_serves_as_a_prior(prior):
    comparison = compare_with(prior, *measurement("20240301", TILTS * 1.25))
    assert comparison.curves[0].text == "T5 to T11: 32° to 40° (+8°)"
    assert comparison.possible_progression


@pytest.mark.parametrize(
    ("date", "header", "words"),
    [
        ("20240301", {"PatientID": "TEST-0002"}, "different Patient ID"),
        ("20240301", {"PatientBirthDate": "20110101"}, "different birth date"),
        ("20240301", {"IssuerOfPatientID": "NORTH"}, "different issuer"),
        ("20240301", {"PatientBirthDate": ""}, "the film has no birth date"),
        ("20220301", {}, "is of 2023-01-01, which is not before the film's 2022-03-01"),
        ("", {}, "the film has no Study Date"),
    ],
)
def test_a_wrong_prior_is_explained(prior, date, header, words):
    with pytest.raises(PriorError, match=words):
        compare_with(prior, *measurement(date, **header))


def test_a_picture_names_no_patient(prior):
    with pytest.raises(PriorError, match="PNG or JPEG"):
        compare_with(prior, None, *measurement("20240301")[1:])


def test_a_film_is_no_report(tmp_path):
    measurement("20230101")[0].save_as(tmp_path / "film.dcm", enforce_file_format=True)
    with pytest.raises(PriorError, match="not a structured report"):
        load_prior(tmp_path / "film.dcm")
