"""What the three objects share: their patient, their UIDs, and when each is made."""

import pytest

from scolio.measurements.assessment import Assessment
from scolionode.dicom.identity import is_own_result
from scolionode.dicom.private_block import read_report
from scolionode.outputs import wording
from scolionode.outputs.build import build_results
from tests.outputs.cases import COMPARISON, UNTIDY, WARNINGS, case, gsps_text, values

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydicom")


def uids(results):
    return {uid for result in results.values() for uid in (result.SOPInstanceUID, result.SeriesInstanceUID)}


def test_results_join_the_films_study_in_series_of_their_own():
    film = case(IssuerOfPatientID="TEST-ISSUER")
    results = film.results()
    assert len(uids(results)) == 6
    assert not is_own_result(film.source)
    for result in results.values():
        assert is_own_result(result)
        for keyword in ("StudyInstanceUID", "PatientID", "IssuerOfPatientID", "PatientName", "AccessionNumber"):
            assert result[keyword].value == film.source[keyword].value


def test_untidy_values_are_put_in_standard_form_or_left_empty():
    expected = {
        "SpecificCharacterSet": "ISO_IR 192",
        "PatientName": "Test^Phantom=試験^模型",
        "PatientSex": "",
        "PatientBirthDate": "",
        "StudyDate": "20240301",
        "StudyTime": "101010",
        "AccessionNumber": "",
    }
    for result in case(**UNTIDY).results().values():
        assert {keyword: str(result[keyword].value) for keyword in expected} == expected


def test_the_same_film_gives_the_same_uids_and_any_change_gives_new_ones():
    film = case()
    first = uids(film.results())
    assert uids(film.results()) == first
    assert uids(film.results("sr")) < first
    changed = [
        film.having(model_version="other").results(),
        film.having(warnings=WARNINGS).results(),
        film.results(comparison=COMPARISON),
    ]
    film.source.PatientID = "TEST-0002"
    for results in [*changed, film.results()]:
        assert not uids(results) & first


def test_a_changed_report_names_its_predecessor_and_a_repeat_does_not():
    film = case()
    first, newer = film.results("sr")["sr"], film.having(model_version="newer")
    assert film.results("sr", predecessor=first)["sr"].SOPInstanceUID == first.SOPInstanceUID
    second = newer.results("sr", predecessor=first)["sr"]
    assert read_report(second).predecessors == (first.SOPInstanceUID,)
    assert newer.results("sr", predecessor=second)["sr"].SOPInstanceUID == second.SOPInstanceUID


def test_a_report_never_names_another_patients_as_its_predecessor():
    film = case()
    first = film.results("sr")["sr"]
    film.source.PatientID = "TEST-0002"
    assert read_report(film.results("sr", predecessor=first)["sr"]).predecessors == ()


def test_each_object_carries_the_condition_the_warnings_and_the_comparison():
    film = case(SeriesDescription="Left bending").having(warnings=WARNINGS)
    results = film.results(comparison=COMPARISON)
    (impression,) = values(results["sr"], "Impression")
    assert impression.startswith("Bending film. Right thoracic curve")
    assert impression.endswith(f"{WARNINGS[-1].message} {COMPARISON.summary}")
    assert results["capture"].ImageComments == impression
    assert gsps_text(results["gsps"]) == f"{impression} {wording.NOTICE}. {wording.DISCLAIMER}."


def test_only_a_measured_grey_film_gets_a_presentation_state():
    film = case()
    assert set(film.refused().results()) == {"sr", "capture"}
    film.source.SamplesPerPixel = 3
    assert set(film.results()) == {"sr", "capture"}


def test_a_film_that_could_not_be_decoded_still_gets_its_reason():
    failed = Assessment(model_version="test", status="failed", reason="The pixels are damaged.", reason_code="damaged")
    results = build_results(case().source, None, failed)
    assert values(results["sr"], "Impression") == ["Not measured. The pixels are damaged."]
    assert results["capture"].pixel_array.max() > 200


def test_a_film_without_its_uids_is_an_error():
    with pytest.raises(ValueError, match="SeriesInstanceUID"):
        case(SeriesInstanceUID=None).results()


@pytest.mark.parametrize(
    ("angle", "shown"), [(9.4, "9°"), (9.6, "9.6°"), (19.97, "19.9°"), (20.2, "20°"), (31.6, "32°")]
)
def test_rounding_never_seems_to_cross_a_limit(angle, shown):
    assert wording.largest_angle(angle) == shown
