import pytest
from pydicom import Dataset, uid

from scolio.measurements.film import FilmReport
from scolionode.config.selection import Selection
from scolionode.dicom.selection import marks_spine, why_skipped, why_unwanted
from tests.service.parts import scrap


def region(meaning):
    item = Dataset()
    item.CodeMeaning = meaning
    return [item]


def reason(header, **rules):
    verdict = why_skipped(scrap(**{"BodyPartExamined": None} | header), Selection(**rules))
    return verdict and verdict.reason_code


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ({}, None),
        ({"Modality": None, "PatientOrientation": None, "ImageType": None, "BodyPartExamined": ""}, None),
        ({"ViewPosition": "PA", "BodyPartExamined": "TLSPINE"}, None),
        ({"BodyPartExamined": "WHOLE SPINE"}, None),
        ({"BodyPartExamined": "T_L SPINE"}, None),
        ({"BodyPartExamined": "L SPINE"}, "body-part"),
        ({"SOPClassUID": uid.ComputedRadiographyImageStorage, "Modality": "CR"}, None),
        ({"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "OT", "ImageType": ["DERIVED"]}, None),
        ({"StudyDescription": "Spine AP and lateral", "SeriesDescription": "Lateral bending right"}, None),
        ({"SeriesDescription": "Microdose AP"}, None),
        ({"BodyPartExamined": "CHEST"}, "body-part"),
        ({"BodyPartExamined": "PELVIS"}, "body-part"),
        ({"BodyPartExamined": "LSPINE", "StudyDescription": "Lumbar spine"}, "body-part"),
        ({"AnatomicRegionSequence": region("Chest")}, "body-part"),
        ({"AnatomicRegionSequence": region("Thoraco-lumbar spine")}, None),
        ({"BodyPartExamined": "LSPINE", "StudyDescription": "XR Scoliosis series"}, None),
        ({"BodyPartExamined": "CHEST", "SeriesDescription": "Whole-spine AP"}, None),
        ({"BodyPartExamined": "TSPINE", "ProtocolName": "WS Skoliose"}, None),
        ({"ViewPosition": "LL", "StudyDescription": "Scoliosis"}, None),
        ({"SeriesDescription": "SPINE LAT"}, None),
        ({"ViewPosition": "AP", "SeriesDescription": "Spine lateral curvature"}, None),
        ({"PatientOrientation": ["A", "F"]}, None),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, "localiser"),
        ({"SOPClassUID": uid.SecondaryCaptureImageStorage, "SeriesDescription": "Dose Report"}, "description"),
        ({"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "MR"}, "modality"),
        ({"SOPClassUID": uid.XRayRadiationDoseSRStorage, "Modality": "SR"}, "sop-class"),
        ({"SOPClassUID": uid.DigitalXRayImageStorageForProcessing}, "sop-class"),
        ({"SOPClassUID": uid.SecondaryCaptureImageStorage, "ManufacturerModelName": "scolionode"}, "own-result"),
    ],
)
def test_the_default_rules(header, expected):
    assert reason(header) == expected


@pytest.mark.parametrize(
    ("rules", "header", "expected"),
    [
        ({"modalities": "cr"}, {}, "modality"),
        ({"views": ["ap", "pa"]}, {"ViewPosition": "PA"}, None),
        ({"views": "AP"}, {"ViewPosition": "PA"}, "view"),
        ({"views": "LL"}, {"ViewPosition": "LL"}, None),
        ({"body_parts": []}, {"BodyPartExamined": "CHEST"}, None),
        ({"spine_descriptions": "rachis"}, {"BodyPartExamined": "LSPINE", "StudyDescription": "Rachis entier"}, None),
        ({"skip_descriptions": "part [0-9]"}, {"SeriesDescription": "Stitch part 2"}, "description"),
        ({"only_descriptions": "stitched"}, {"SeriesDescription": "Spine AP"}, "description"),
        ({"only_descriptions": "stitched"}, {"SeriesDescription": "Spine AP stitched"}, None),
        ({"body_parts": "TLSPINE"}, {"BodyPartExamined": "RACHIS"}, "body-part"),
        ({}, {"BodyPartExamined": "MUGURKAULS"}, "body-part"),
        ({"words": {"spine": "mugurkaul*"}}, {"BodyPartExamined": "MUGURKAULS"}, None),
        ({"words": {"whole_spine": "RG LONG"}}, {"BodyPartExamined": "CHEST", "ProtocolName": "rg_long 2"}, None),
        ({"sop_classes": "ComputedRadiographyImageStorage"}, {}, "sop-class"),
    ],
)
def test_a_sites_own_rules(rules, header, expected):
    assert reason(header, **rules) == expected


SPINES = (
    "WIRBELSAEULE,GWS,RACHIS,COLUMNA,COLUMNA_TOTAL,COLONNA,COLUNA,WERVELKOLOM,HELRYGG,KREGOSLUP,WHOLEBODY,FULL BODY"
)
OTHER_PARTS = "LWS,HWS,RACHIS LOMBAIRE,COLUMNA CERVICAL,COLONNA LOMBARE,LUMBAR SPINE,CSPINE,KNIE,RODILLA,THORAX"


@pytest.mark.parametrize("part", [*SPINES.split(","), *OTHER_PARTS.split(",")])
def test_a_body_part_in_a_local_language(part):
    assert reason({"BodyPartExamined": part}) == (None if part in SPINES.split(",") else "body-part")


@pytest.mark.parametrize(
    "description",
    [
        *("Ganzwirbelsäule ap", "Wirbelsäulenganzaufnahme", "Rachis entier F+P", "Télérachis", "Escoliosis"),
        *("RX COLONNA IN TOTO", "Telerradiografía de columna", "Coluna total", "Totale wervelkolom", "Сколиоз"),
        *("Cały kręgosłup", "全脊椎正面", "脊柱全长正位", "전척추 AP", "EOS full body", "EOS corps entier"),
    ],
)
def test_a_whole_spine_is_taken_by_its_description_whatever_its_body_part(description):
    assert reason({"BodyPartExamined": "CHEST", "StudyDescription": description}) is None


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ({}, False),
        ({"StudyDescription": "Knee", "SeriesDescription": "Exam Protocol"}, False),
        ({"BodyPartExamined": "WHOLEBODY"}, False),
        ({"BodyPartExamined": "TLSPINE"}, True),
        ({"BodyPartExamined": "LSPINE"}, True),
        ({"StudyDescription": "Columna lumbar"}, True),
        ({"ProtocolName": "側弯症"}, True),
        ({"ProcedureCodeSequence": region("XR scoliosis")}, True),
    ],
)
def test_what_marks_a_spine_study(header, expected):
    assert marks_spine(scrap(**{"BodyPartExamined": None} | header), Selection()) == expected


@pytest.mark.parametrize(
    ("code", "view", "told"),
    [
        ("no-spine", "frontal", False),
        ("partial-spine", None, True),
        ("partial-spine", "frontal", True),
        ("lateral", None, False),
        ("not-upright", None, True),
    ],
)
def test_which_refusals_show_a_spine(code, view, told):
    film = FilmReport(status="refused", reason_code=code, view=view)
    assert (why_unwanted(scrap(BodyPartExamined=None), film, Selection()) is None) == told
    assert why_unwanted(scrap(BodyPartExamined="SPINE"), film, Selection()) is None
