"""What the SR says, read back as a receiver reads it."""

from dataclasses import replace
from io import BytesIO

import highdicom as hd
import numpy as np
import pytest
from pydicom.uid import ImplicitVRLittleEndian

from scolio.measurements.film import FilmReport
from scolio.measurements.measure_film import measure_film, measure_lines
from scolio.report.stored import FILM_JSON
from scolionode.dicom.private_block import FORMAT, PRIVATE_GROUP, ReportError, attach_record, read_study
from scolionode.outputs.objects.sr_groups import OHIF_COBB_TOOL
from scolionode.outputs.results import FilmImage, build_results
from tests.outputs.cases import (
    COMPARISON,
    REFUSAL,
    REVIEWER,
    SEVERE,
    STORAGE,
    STRAIGHT,
    WARNINGS,
    Case,
    angle_between,
    case,
    find,
    four_films,
    gsps_lines,
    lateral,
    reread,
    sr_lines,
    values,
)


def report(film, **options):
    return film.results("sr", **options)["sr"]


def groups(sr, container="Imaging Measurements"):
    return find(find(sr, container)[0], "Measurement Group")


def test_each_curve_has_its_own_group():
    film = case()
    film = film.having(measurements=tuple(replace(each, interval=3.5) for each in film.film.measurements))
    curves = groups(report(film))[:3]
    assert [values(group, "Major curve") for group in curves] == [["No"], ["Yes"], ["No"]]
    major = film.film.curves[1]
    expected = {
        "Tracking Identifier": OHIF_COBB_TOOL,
        "Cobb angle": round(major.cobb, 2),
        "Half width of the 90% interval": 3.5,
        "Vertebral Wedging Index": round(major.vwi, 2),
        "Upper end vertebra": "T5 vertebra",
        "Lower end vertebra": "T11 vertebra",
        "Apical vertebra": "T8 vertebra",
        "Finding Site": "Thoracic spine",
        "Convex side": "Right",
    }
    assert {name: values(curves[1], name)[0] for name in expected} == expected


def test_it_holds_the_whole_film_and_is_unverified():
    film = case()
    sr, vertebrae = report(film), film.film.vertebrae
    assert (sr.VerificationFlag, sr.ContentTemplateSequence[0].TemplateIdentifier) == ("UNVERIFIED", "1500")
    assert values(sr, "Severity") == ["Moderate"]
    assert values(sr, "Algorithm Parameters") == ["Model test"]
    assert values(sr, "Wedging") == [round(vertebra.wedging, 2) for vertebra in vertebrae]
    upper = values(sr, "Upper endplate angle, positive when lower on image right")
    assert upper == [round(vertebra.upper_angle, 2) for vertebra in vertebrae]
    tracking = [item.UID for item in find(sr, "Tracking Unique Identifier")]
    assert len(set(tracking)) == len(tracking) == 4 + 1 + 18
    assert any("DeviceUID" in equipment for equipment in sr.ContributingEquipmentSequence)


def test_highdicom_reads_it_as_a_measurement_report():
    film, file = case(), BytesIO()
    report(film).save_as(file)
    content = hd.sr.srread(BytesIO(file.getvalue())).content
    angles = [group.get_measurements()[0].value for group in content.get_image_measurement_groups()]
    assert angles[:3] == [round(curve.cobb, 2) for curve in film.film.curves]


@pytest.mark.parametrize("stored", STORAGE.values(), ids=STORAGE)
def test_side_and_angles_do_not_depend_on_how_the_film_is_stored(stored):
    film = case(**stored)
    sr = report(film)
    assert values(sr, "Convex side") == ["Left", "Right", "Left"]
    assert values(sr, "Side of the offset") == values(report(case()), "Side of the offset")
    assert values(sr, "Cobb angle") == pytest.approx([16.4, 31.9, 26.9], abs=0.1)
    drawn = angle_between(sr_lines(sr), film.source.ImagerPixelSpacing)
    assert drawn == pytest.approx(values(sr, "Cobb angle"), abs=0.02)


def test_lines_that_would_leave_the_film_are_cut_and_keep_their_angle():
    film = case(SEVERE)
    marks = film.film.landmarks()
    spine = replace(marks.spine, corners=marks.spine.corners - (marks.spine.corners[..., 0].min() + 10, 0))
    sr = report(replace(film, films=(measure_film(replace(marks, spine=spine), film.film.frame),)))
    lines = sr_lines(sr)
    assert 0 <= lines.min() < 1
    assert (lines <= (film.source.Columns, film.source.Rows)).all()
    assert angle_between(lines) == pytest.approx(values(sr, "Cobb angle"), abs=0.02)


@pytest.mark.parametrize("stored", [{}, {"mirrored": True}])
def test_an_unknown_side_is_never_given_as_the_patients(stored):
    sr = report(case(**stored, PatientOrientation=None, ViewPosition="AP"))
    side = "right" if stored else "left"
    assert values(sr, "Convex side")[1] == f"Image {side} (side of the patient unknown)"
    assert {side.split()[0] for side in values(sr, "Side of the offset")} == {"Image"}
    (impression,) = values(sr, "Impression")
    assert f"convex to image {side}, 32°" in impression
    assert values(sr, "Caution") == ["The patient's side is unknown."]


def test_the_offset_needs_a_spacing():
    name, film = "T1-to-L5 sideways offset at the detector plane", case()
    first, last = (np.mean(film.film.vertebrae[end].corners, axis=0)[0] for end in (1, -1))
    sr = report(film)
    assert values(sr, name) == pytest.approx([0.8 * abs(first - last)], abs=0.1)
    assert values(sr, "Side of the offset")[-1] == ("Left" if first > last else "Right")
    assert values(report(case(ImagerPixelSpacing=None)), name) == []


def test_a_straight_spine_has_no_cobb_angle():
    sr = report(case(STRAIGHT))
    assert values(sr, "Impression")[0].startswith("No scoliosis")
    assert values(sr, "Cobb angle") == values(sr, "Finding") == []
    assert values(sr, "Largest angle") == [pytest.approx(4.25, abs=0.1)]


def test_a_refusal_says_why_and_has_no_number():
    sr = report(case().refused())
    assert values(sr, "Impression") == [f"Not measured. {REFUSAL}"]
    assert values(sr, "Reason not measured")[0].endswith("(partial-spine)")
    assert values(sr, "Algorithm Name") == ["scolionode"]
    assert "NumericValue" not in {element.keyword for element in sr.iterall()}


def test_warnings_reach_the_cautions_and_each_curves_label_until_it_is_signed():
    sr, signed = (report(case().having(warnings=WARNINGS), verdict=verdict) for verdict in (None, "approved"))
    assert values(sr, "Caution") == [warning.message for warning in WARNINGS]
    assert values(signed, "Caution") == values(signed, "Warning") == []
    assert not any("Caution" in text for text in values(signed, "Comment"))
    assert len(values(sr, "Warning")) == 2
    assert all("Caution" in label for label in values(find(sr, "Imaging Measurements")[0], "Comment"))


def test_a_comparison_gives_each_change_and_names_the_prior():
    sr = report(case(), comparison=COMPARISON)
    assert COMPARISON.summary in values(sr, "Impression")[0]
    assert values(sr, "Change since the prior film") == [8, 2]
    assert values(sr, "Change since the first film") == [15]
    assert values(sr, "Time since the prior film") == [366, 366]
    assert values(sr, "Possible progression") == ["Yes"]
    assert sr.PertinentOtherEvidenceSequence[0].StudyInstanceUID == COMPARISON.prior.study_uid


def test_a_study_has_every_measurement_with_its_lines_on_its_own_film():
    study = four_films()
    sr, whole = report(study), study.report()
    everything = [*(each for film in whole.films for each in film.measurements), *whole.measurements]
    for each in everything:
        assert round(abs(each.value), 2) in map(abs, values(sr, each.code.meaning)), each.name
    assert values(sr, "Suggested Lenke type") == [whole.findings[0].text]

    uids = [film.uid for film in whole.films]
    drawn = [
        (uids.index(find(group, "Source")[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID), group)
        for group in groups(sr)
    ]
    assert [index for index, _ in drawn] == sorted(index for index, _ in drawn)
    assert {index for index, group in drawn if values(group, "Kyphosis from T5 to T12")} == {1}
    assert {index for index, group in drawn if values(group, "Film condition") == ["Bending"]} == {2, 3}
    assert {index for index, group in drawn if values(group, "Finding") or values(group, "Major curve")} == {0}
    bent = [value for index, group in drawn if index > 1 for value in values(group, "Cobb angle")]
    assert sorted(bent) == sorted(round(each.basis.value, 2) for each in whole.measurements)


def test_a_curve_that_runs_off_the_film_may_be_larger_and_what_is_missing_has_its_reason():
    sr = report(case(levels=slice(6, None)))
    assert "at least" in values(sr, "Impression")[0]
    assert [values(group, "The true value may be larger") for group in groups(sr)] == [["Yes"], []]
    assert values(sr, "Coronal balance, positive to the right") == []
    assert "Coronal balance" in values(sr, "Measurements left out")[0]


def test_levels_beyond_the_usual_ones_get_private_codes():
    film = case()
    marks = film.film.landmarks()
    levels = (*marks.spine.levels[2:13], "T13", *marks.spine.levels[13:], "L6")
    sr = report(
        replace(film, films=(measure_film(replace(marks, spine=replace(marks.spine, levels=levels)), film.film.frame),))
    )
    sites = {item.ConceptCodeSequence[0].CodeValue for item in find(sr, "Finding Site")}
    assert {"LEVEL-T13", "LEVEL-L6"} <= sites


def test_a_skipped_part_and_a_refused_film_are_named_beside_the_result():
    skipped = FilmReport(status="skipped", reason="It is a part.", reason_code="part-of-whole")
    sr = report(case() + lateral().refused("no-spine") + Case((FilmImage(case().source),), (skipped,)))
    assert [text.split()[-1] for text in values(sr, "Reason not measured")] == ["(no-spine)", "(part-of-whole)"]
    assert len(sr.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence) == 3


def test_a_reviewed_report_is_verified_and_final_and_names_the_reviewer():
    film = case(InstitutionName="Test Hospital")
    first = report(film)
    sr = report(film, verdict="corrected", comment="Counted from the sacrum.", predecessor=first)
    assert (sr.CompletionFlag, sr.VerificationFlag, sr.PreliminaryFlag) == ("COMPLETE", "VERIFIED", "FINAL")
    (observer,) = sr.VerifyingObserverSequence
    assert (observer.VerifyingObserverName.family_name, observer.VerifyingOrganization) == (
        REVIEWER.name,
        "Test Hospital",
    )
    assert observer.VerificationDateTime == "20240302093000+0000"
    assert sr.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].SeriesInstanceUID == first.SeriesInstanceUID
    assert sr.SeriesDescription == "Cobb report (reviewed, revision 2, supersedes earlier)"
    assert values(sr, "Outcome of the review") == ["Corrected"]
    assert "Counted from the sacrum." in values(sr, "Comment")
    assert not any("for review" in text for text in values(sr, "Comment"))


def test_a_rejected_report_says_why_and_has_no_number_or_line():
    results = case().results(verdict="rejected", comment="Wrong levels.", comparison=COMPARISON)
    assert set(results) == {"sr", "capture"}
    assert values(results["sr"], "Impression") == ["The automated result is withdrawn: Wrong levels."]
    assert not {"NumericValue", "GraphicData"} & {element.keyword for element in results["sr"].iterall()}
    assert values(results["sr"], "Comparison with the prior") == values(results["sr"], "Severity") == []
    assert read_study(results["sr"]).rejected


def test_a_film_measured_by_hand_has_its_two_lines_in_every_object():
    film = case()
    by_hand = measure_lines(film.film.frame, np.array([[100.0, 300], [200, 330]]), np.array([[100.0, 600], [200, 570]]))
    results = replace(film, films=(by_hand,)).results(verdict="corrected")
    (angle,) = find(results["sr"], "Largest angle")
    points = np.reshape(angle.ContentSequence[0].GraphicData, (2, 2, 2))
    assert angle_between(points) == pytest.approx(values(results["sr"], "Largest angle")[0], abs=0.02)
    assert gsps_lines(results["gsps"]) == pytest.approx(points)


def test_it_reads_back_whole_after_a_pacs_has_made_it_implicit():
    film = case(narrow=True).having(warnings=WARNINGS)
    sr = report(film)
    sr.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    assert read_study(reread(sr)) == film.report()


def test_a_report_of_the_first_format_still_reads():
    film = case(narrow=True, turns=1).having(warnings=WARNINGS)
    sr, frame = report(film), film.film.frame
    keys = ("model_version", "status", "warnings", "vertebrae", "curves", "max_cobb", "severity", "conditions")
    assessment = FILM_JSON.dump_python(film.film, mode="json", include=set(keys))
    kept = {"to_stored": frame.to_stored, "right_side": frame.right_side, "spacing": frame.spacing}
    attach_record(sr, {"format": 1, "assessment": assessment | {"schema_version": 1}, **kept})
    (back,) = read_study(reread(sr)).films
    assert [getattr(back, key) for key in keys] == [getattr(film.film, key) for key in keys]
    assert back.uid == film.source.SOPInstanceUID
    assert back.landmarks().spine.angles[:, 0] == pytest.approx([v.upper_angle for v in back.vertebrae], abs=0.01)


def test_it_can_be_read_and_saved_in_implicit_vr_straight_from_memory():
    film = case()
    sr = build_results(film.report(), film.sources, ["sr"])[0].dataset
    sr.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    assert values(reread(sr), "Impression") == values(sr, "Impression") == values(report(film), "Impression")


def test_what_is_not_a_readable_report_gets_a_reason(tmp_path):
    film = case()
    newer, stripped = report(film), report(film)
    attach_record(newer, {"format": FORMAT + 1})
    del stripped[PRIVATE_GROUP << 16 : (PRIVATE_GROUP + 1) << 16]
    inputs = [(film.source, "not a structured"), (newer, "upgrade"), (stripped, "removed"), (tmp_path / "x", "opened")]
    for given, cause in inputs:
        with pytest.raises(ReportError, match=cause):
            read_study(given)
