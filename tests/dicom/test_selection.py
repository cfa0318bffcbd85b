import pytest
from pydicom import Dataset, uid

from scolionode.config.selection import Selection
from scolionode.dicom.selection import passed_over
from tests.service.parts import scrap


def region(meaning):
    item = Dataset()
    item.CodeMeaning = meaning
    return [item]


def reason(header, **rules):
    verdict = passed_over(scrap(**header), Selection(**rules))
    return verdict and verdict.reason_code


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ({}, None),
        ({"Modality": None, "PatientOrientation": None, "ImageType": None, "BodyPartExamined": ""}, None),
        ({"ViewPosition": "PA", "BodyPartExamined": "TLSPINE"}, None),
        ({"BodyPartExamined": "WHOLE SPINE"}, None),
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
        ({"sop_classes": "ComputedRadiographyImageStorage"}, {}, "sop-class"),
    ],
)
def test_a_sites_own_rules(rules, header, expected):
    assert reason(header, **rules) == expected
