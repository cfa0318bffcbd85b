"""What the objects share: their patient, their UIDs, and when each is made."""

from dataclasses import replace

import pytest
from pydicom.uid import (
    MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    SecondaryCaptureImageStorage,
    XRayRadiofluoroscopicImageStorage,
)

from scolio.followup.comparison import Reference
from scolio.image.own_results import is_own_result
from scolio.measurements.film import FilmReport
from scolionode.dicom.identity import derived_uid, is_own_description
from scolionode.dicom.private_block import predecessors_of, read_study
from scolionode.dicom.short_header import parsed, short_header_of
from scolionode.outputs.results import FilmImage, build_rejection_note, build_results
from scolionode.outputs.wording import DISCLAIMER, NOTICE
from tests.outputs.cases import COMPARISON, UNTIDY, WARNINGS, Case, case, four_films, gsps_text, lateral, reread, values

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydicom")


def uids(results):
    return {uid for each in results for uid in (each.dataset.SOPInstanceUID, each.dataset.SeriesInstanceUID)}


def predecessors(sr):
    return [earlier.SOPInstanceUID for earlier in predecessors_of(sr)]


def test_a_study_gets_three_series_in_its_own_study():
    study = four_films(IssuerOfPatientID="TEST-ISSUER")
    results = study.built()
    assert [each.kind for each in results] == ["sr", "capture"] + ["gsps"] * 4
    assert len({each.reference.series_uid for each in results}) == 3
    assert [each.dataset.InstanceNumber for each in results] == [1, 1, 1, 2, 3, 4]
    shown = [each.dataset.ReferencedSeriesSequence[0].ReferencedImageSequence[0] for each in results[2:]]
    assert [item.ReferencedSOPInstanceUID for item in shown] == [film.uid for film in study.films]
    assert not is_own_result(study.source)
    for result in results:
        assert is_own_result(result.dataset)
        for keyword in ("StudyInstanceUID", "PatientID", "IssuerOfPatientID", "PatientName", "AccessionNumber"):
            assert result.dataset[keyword].value == study.source[keyword].value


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


def test_a_rebuild_from_the_stored_report_gives_the_same_uids():
    film = case().having(source="/films/TEST^PHANTOM.dcm")
    first = film.built(comparison=COMPARISON, verdict="approved")
    stored = read_study(first[0].dataset)
    assert stored.films[0].source is None
    assert uids(build_results(stored, film.sources)) == uids(first)
    assert uids(build_results(stored, film.sources, ["gsps"])) < uids(first)


def test_any_change_gives_new_uids_and_so_does_a_change_back():
    film = case()
    sets = [film.built(), film.having(warnings=WARNINGS).built(revision=2), film.built(revision=3)]
    film.source.PatientID = "TEST-0002"
    sets.append(film.built())
    assert len(set().union(*map(uids, sets))) == 6 * len(sets)


def test_a_later_revision_says_that_it_supersedes_and_names_its_predecessor():
    film = case()
    first = film.results("sr")["sr"]
    assert first.SeriesDescription == "Cobb report (automated)"
    second = film.results(revision=2, predecessor=parsed(short_header_of(first)))
    assert second["capture"].SeriesDescription == "Cobb overview (automated, revision 2, supersedes earlier)"
    assert all(is_own_description(result.SeriesDescription, kind) for kind, result in second.items())
    assert predecessors(second["sr"]) == [first.SOPInstanceUID]
    film.source.PatientID = "TEST-0002"
    assert predecessors(film.results("sr", revision=2, predecessor=first)["sr"]) == []


def test_films_of_two_patients_never_share_a_result():
    with pytest.raises(ValueError, match="different patients"):
        (case() + lateral(PatientID="TEST-0002")).built()


def test_each_object_carries_the_impression_and_the_whole_comparison():
    film = case(SeriesDescription="PA supine").having(warnings=WARNINGS)
    results, impression = film.results(comparison=COMPARISON), film.report(COMPARISON).impression
    assert values(results["sr"], "Impression") == [results["capture"].ImageComments]
    assert results["capture"].ImageComments.splitlines() == impression.splitlines()
    assert values(results["sr"], "Comparison with the prior") == [" ".join(COMPARISON.sentences)]
    said = gsps_text(results["gsps"])
    assert all(text in said for text in [*impression.splitlines(), *film.report().cautions, NOTICE, DISCLAIMER])


def test_only_a_measured_grey_film_that_is_at_hand_gets_a_presentation_state():
    film = case()
    assert set(film.refused().results()) == {"sr", "capture"}
    assert set(Case((FilmImage(film.source, None),), film.films).results()) == {"sr", "capture"}
    film.source.SamplesPerPixel = 3
    assert set(film.results("gsps")) == set()


@pytest.mark.parametrize(
    "sop_class", [MultiFrameGrayscaleWordSecondaryCaptureImageStorage, XRayRadiofluoroscopicImageStorage, "2.25.7"]
)
def test_a_single_frame_of_any_class_gets_every_result(sop_class):
    results = case(SOPClassUID=sop_class, NumberOfFrames=1).results()
    assert set(results) == {"sr", "capture", "gsps"}
    for result in results.values():
        assert {each.value for each in result.iterall() if each.keyword == "ReferencedSOPClassUID"} == {sop_class}


def test_a_film_that_could_not_be_decoded_still_gets_its_reason():
    failed = FilmReport(status="failed", reason="The pixels are damaged.", reason_code="damaged")
    results = Case((FilmImage(case().source, None),), (failed,)).results()
    assert values(results["sr"], "Impression") == ["Not measured. The pixels are damaged."]
    assert results["capture"].pixel_array.max() > 200


def test_a_film_without_its_uids_is_an_error():
    with pytest.raises(ValueError, match="SeriesInstanceUID"):
        case(SeriesInstanceUID=None).results()


def test_a_picture_file_among_dicom_films_is_reported_and_not_referred_to():
    study = case() + lateral()
    results = replace(study, sources=(FilmImage(None, study.radiograph), study.sources[1])).built()
    assert [each.kind for each in results] == ["sr", "capture", "gsps"]
    assert len(values(results[0].dataset, "Cobb angle")) == 3
    referred = {each.value for each in results[0].dataset.iterall() if each.keyword == "ReferencedSOPInstanceUID"}
    assert referred == {study.films[1].uid}


def test_a_rejection_note_lists_our_results_and_never_a_film():
    film = case(SOPClassUID=SecondaryCaptureImageStorage)
    results = film.built()
    study, heading = film.source.StudyInstanceUID, parsed(short_header_of(results[0].dataset))
    released = Reference(study, derived_uid("2.25.5", "series"), SecondaryCaptureImageStorage, "2.25.5")
    superseded = [each.reference for each in results] + [released]
    note = reread(build_rejection_note(heading, superseded).dataset)
    assert (note.ConceptNameCodeSequence[0].CodeValue, note.PatientID) == ("113001", film.source.PatientID)
    listed = {each.value for each in note.iterall() if each.keyword == "ReferencedSOPInstanceUID"}
    assert listed == {each.sop_instance_uid for each in superseded}
    assert is_own_result(note)
    assert build_rejection_note(heading, superseded[::-1]).dataset.SOPInstanceUID == note.SOPInstanceUID

    its_film = Reference(study, film.source.SeriesInstanceUID, film.source.SOPClassUID, film.source.SOPInstanceUID)
    for wrong in ([*superseded, its_film], [replace(released, study_uid="2.25.6")], []):
        with pytest.raises(ValueError, match="result"):
            build_rejection_note(heading, wrong)
