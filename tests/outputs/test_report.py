"""What the SR says, read back as a receiver reads it."""

from dataclasses import replace
from io import BytesIO

import highdicom as hd
import numpy as np
import pytest
from pydicom.uid import ImplicitVRLittleEndian

from scolionode.dicom.private_block import PRIVATE_GROUP, ReportError, attach_record, read_report
from scolionode.outputs.build import build_results
from scolionode.outputs.objects.sr_content import OHIF_COBB_TOOL
from tests.outputs.cases import (
    COMPARISON,
    SEVERE,
    STORAGE,
    STRAIGHT,
    WARNINGS,
    angle_between,
    case,
    find,
    reread,
    sr_lines,
    values,
)


def report(film, **options):
    return film.results("sr", **options)["sr"]


def test_impression_starts_with_the_major_curve():
    assert values(report(case()), "Impression") == [
        "Right thoracic curve T5 to T11, apex T8, 32°; left thoracic curve T1 to T5, apex T3, 16°; "
        "left lumbar curve T11 to L4, apex L2, 27°."
    ]


def test_each_curve_has_its_own_group():
    film = case()
    film = film.having(curves=tuple(replace(curve, uncertainty=3.5) for curve in film.assessment.curves))
    groups = find(find(report(film), "Imaging Measurements")[0], "Measurement Group")
    assert [values(group, "Major curve") for group in groups] == [["No"], ["Yes"], ["No"]]
    major = film.assessment.curves[1]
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
    assert {name: values(groups[1], name)[0] for name in expected} == expected


def test_it_holds_the_whole_film_and_is_unverified():
    film = case()
    sr, vertebrae = report(film), film.assessment.vertebrae
    assert (sr.VerificationFlag, sr.ContentTemplateSequence[0].TemplateIdentifier) == ("UNVERIFIED", "1500")
    assert values(sr, "Severity") == ["Moderate"]
    assert values(sr, "Algorithm Parameters") == ["Model test"]
    assert values(sr, "Wedging") == [round(vertebra.wedging, 2) for vertebra in vertebrae]
    upper = values(sr, "Upper endplate angle, positive when lower on image right")
    assert upper == [round(vertebra.upper_angle, 2) for vertebra in vertebrae]
    tracking = [item.UID for item in find(sr, "Tracking Unique Identifier")]
    assert len(set(tracking)) == len(tracking) == 3 + 1 + 17
    assert any("DeviceUID" in equipment for equipment in sr.ContributingEquipmentSequence)


def test_highdicom_reads_it_as_a_measurement_report():
    film, file = case(), BytesIO()
    report(film).save_as(file)
    content = hd.sr.srread(BytesIO(file.getvalue())).content
    angles = [group.get_measurements()[0].value for group in content.get_image_measurement_groups()]
    assert angles == [round(curve.cobb, 2) for curve in film.assessment.curves]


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
    left = min(x for vertebra in film.assessment.vertebrae for x, _ in vertebra.corners) + 10
    moved = [replace(v, corners=tuple((x - left, y) for x, y in v.corners)) for v in film.assessment.vertebrae]
    sr = report(film.having(vertebrae=tuple(moved)))
    lines = sr_lines(sr)
    assert 0 <= lines.min() < 1
    assert (lines <= (film.source.Columns, film.source.Rows)).all()
    assert angle_between(lines) == pytest.approx(values(sr, "Cobb angle"), abs=0.02)


@pytest.mark.parametrize("stored", [{}, {"mirrored": True}])
def test_an_unknown_side_is_never_given_as_the_patients(stored):
    sr = report(case(**stored, PatientOrientation=None, ViewPosition="AP"))
    side = "right" if stored else "left"
    assert values(sr, "Convex side")[1] == f"Image {side} (side of the patient unknown)"
    assert values(sr, "Side of the offset")[0].startswith("Image ")
    (impression,) = values(sr, "Impression")
    assert impression.startswith(f"Thoracic curve T5 to T11, convex to image {side}, apex T8, 32°")
    assert "The patient's side is unknown" in impression


def test_the_offset_needs_a_spacing():
    name, film = "T1-to-L5 sideways offset at the detector plane", case()
    first, last = (np.mean(film.assessment.vertebrae[end].corners, axis=0)[0] for end in (0, -1))
    sr = report(film)
    assert values(sr, name) == pytest.approx([0.8 * abs(first - last)], abs=0.1)
    assert values(sr, "Side of the offset") == ["Left" if first > last else "Right"]
    assert values(report(case(ImagerPixelSpacing=None)), name) == []


def test_a_straight_spine_has_no_cobb_angle():
    sr = report(case(STRAIGHT))
    assert values(sr, "Impression") == ["No curve of 10° or more."]
    assert values(sr, "Cobb angle") == values(sr, "Finding") == []
    assert values(sr, "Largest angle") == [pytest.approx(4.25, abs=0.1)]


def test_a_refusal_says_why_and_has_no_number():
    sr = report(case().refused())
    assert values(sr, "Impression") == ["Not measured. The film does not show the whole thoracic and lumbar spine."]
    assert values(sr, "Reason not measured")[0].endswith("(partial-spine)")
    assert values(sr, "Algorithm Name") == ["scolionode"]
    assert "NumericValue" not in {element.keyword for element in sr.iterall()}


def test_warnings_reach_the_impression_and_each_curves_label():
    sr = report(case().having(warnings=WARNINGS))
    assert all(f"Warning: {doubt.message}" in values(sr, "Impression")[0] for doubt in WARNINGS)
    assert len(values(sr, "Warning")) == 2
    assert all("Warning" in label for label in values(find(sr, "Imaging Measurements")[0], "Comment"))


def test_a_comparison_gives_each_change_and_names_the_prior():
    sr = report(case(), comparison=COMPARISON)
    assert "Possible progression against the automated measurement of 2023-03-01" in values(sr, "Impression")[0]
    assert values(sr, "Change since the prior film") == [8, 2]
    assert values(sr, "Time since the prior film") == [366, 366]
    assert values(sr, "Possible progression") == ["Yes"]
    assert sr.PertinentOtherEvidenceSequence[0].StudyInstanceUID == COMPARISON.prior.study_uid


def test_it_reads_back_whole_after_a_pacs_has_made_it_implicit():
    film = case(narrow=True).having(warnings=WARNINGS)
    sr = report(film)
    sr.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    back = read_report(reread(sr))
    assert (back.assessment, back.source_uid) == (film.assessment, film.source.SOPInstanceUID)
    assert back.spine.angles[:, 0] == pytest.approx([v.upper_angle for v in film.assessment.vertebrae], abs=0.01)


def test_it_can_be_read_and_saved_in_implicit_vr_straight_from_memory():
    film = case()
    sr = build_results(film.source, film.radiograph, film.assessment, ["sr"])["sr"]
    sr.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    assert values(reread(sr), "Impression") == values(sr, "Impression") == values(report(film), "Impression")


def test_what_is_not_a_readable_report_gets_a_reason(tmp_path):
    film = case()
    newer, stripped = report(film), report(film)
    attach_record(newer, {"format": 2})
    del stripped[PRIVATE_GROUP << 16 : (PRIVATE_GROUP + 1) << 16]
    inputs = [(film.source, "not a structured"), (newer, "upgrade"), (stripped, "removed"), (tmp_path / "x", "opened")]
    for given, cause in inputs:
        with pytest.raises(ReportError, match=cause):
            read_report(given)
