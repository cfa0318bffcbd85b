import pytest
from pydicom import uid

from scolio.image.patient import age
from scolio.image.reading import read
from tests.films import dx
from tests.image.encodings import item

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("born", "stated", "years"),
    [
        ("20140301", "", 10),
        ("2014.03.02", "009Y", 9.99),
        ("", "013Y", 13),
        ("", "018M", 1.5),
        ("19100101", "013Y", 13),
        ("19000101", "", None),
        ("20250101", "", None),
        ("", "000Y", None),
    ],
)
def test_age(born, stated, years):
    assert age(item(PatientBirthDate=born, PatientAge=stated, StudyDate="20240301")[0]) == years


def sources(*uids):
    return {"SourceImageSequence": [item(ReferencedSOPInstanceUID=uid)[0] for uid in uids]}


@pytest.mark.parametrize(
    ("attributes", "stitched", "parts"),
    [
        (sources("2.25.1"), False, ()),
        (sources("2.25.1", "2.25.2"), True, ("2.25.1", "2.25.2")),
        ({"ImageType": "DERIVED\\PRIMARY\\COMPOSED"}, True, ()),
        ({"ImageType": "ORIGINAL\\PRIMARY\\STITCHING"}, False, ()),
    ],
)
def test_stitched_films(attributes, stitched, parts, grey):
    radiograph = read(dx(grey, **attributes))
    assert (radiograph.stitched, radiograph.parts) == (stitched, parts)


CAPTURE = {"SOPClassUID": uid.SecondaryCaptureImageStorage}


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, False),
        ({"ImageType": "DERIVED\\SECONDARY\\SCREEN SAVE"}, True),
        ({"ImageType": "DERIVED\\SECONDARY\\COMPOSED\\SCREENSHOT"}, True),
        (CAPTURE, True),
        ({"SOPClassUID": uid.MultiFrameTrueColorSecondaryCaptureImageStorage, "ConversionType": "WSD"}, True),
        (CAPTURE | {"ConversionType": "DF"}, False),
        (CAPTURE | sources("2.25.1", "2.25.2"), False),
    ],
)
def test_screen_captures(attributes, expected, grey):
    assert read(dx(grey, **attributes)).screen_capture == expected


def test_a_copy_names_its_one_source(grey):
    assert [read(dx(grey, **sources(*uids))).copy_of for uids in (["2.25.1"], ["2.25.1", "2.25.2"])] == ["2.25.1", ""]
