import pytest

from scolio.image.position import conditions, is_lateral
from tests.image.encodings import item

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def header(given):
    return item(**({"SeriesDescription": given} if isinstance(given, str) else given))[0]


@pytest.mark.parametrize(
    "given",
    [
        *({"ViewPosition": position} for position in ("LL", "RL", "LLD", "RLO", "LATERAL", "lat", "LAO")),
        {"ViewCodeSequence": item(CodeValue="399173006")},
        {"ViewCodeSequence": item(CodeValue="R-102CD")},
        {"ViewCodeSequence": item(CodeValue="X1", CodeMeaning="Left lateral")},
        {"PatientOrientation": "P\\F"},
        {"PatientOrientation": "AL\\F", "ViewPosition": "AP"},
        {"ViewPosition": "AP", "SeriesDescription": "Spine LAT"},
        {"ProtocolName": "Whole spine lateral"},
        {"ImageComments": "LAT"},
        {"SeriesDescription": "AP and LAT", "ViewPosition": "LL"},
        *("W_SPINE_LAT.", "2.Lateral", "GWS seitlich", "Rachis profil", "Lat flexion", "LAT forward bending"),
        *("AP oblique", "RAO", "Sagittal"),
    ],
    ids=str,
)
def test_views_that_are_not_frontal(given):
    assert is_lateral(header(given))


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"ViewPosition": "PA", "StudyDescription": "Scoliosis AP and LAT"},
        {"StudyDescription": "Scoliosis incl. lateral"},
        {"ViewPosition": "AP", "ProtocolName": "Spine lateral"},
        {"ViewCodeSequence": item(CodeValue="272479007"), "ImageComments": "see lateral"},
        {"ProtocolName": "Spine PA/LAT"},
        {"PatientOrientation": "LP\\F"},
        *("Lateral bending", "LAT BEND LEFT", "Bilateral", "AP & LAT", "A.P. + lat", "AP lateral flexion"),
        *("Latest", "Collateral", "Plate", "Translation", "Laterality L"),
    ],
    ids=str,
)
def test_views_that_may_be_frontal(given):
    assert not is_lateral(header(given))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("PA standing", ""),
        ("Left lateral bending", "bending"),
        ("AP_SUPINE_SIDEBEND_R", "bending supine"),
        ("Fulcrum", "bending"),
        ("PA in brace", "in-brace"),
        ("PA w/ TLSO", "in-brace"),
        ("im Korsett liegend", "supine in-brace"),
        *((words, "") for words in ("no brace", "Out of brace", "w/o brace", "brace off", "ohne Korsett")),
        *((words, "") for words in ("pre-brace", "not in brace", "non-bending", "Embrace", "Bendix")),
        ({"PatientPosition": "HFS"}, ""),
        ({"PatientOrientationCodeSequence": item(CodeValue="102538003")}, "supine"),
        ({"StudyDescription": "Scoliosis in brace"}, "in-brace"),
        ({"StudyDescription": "Scoliosis w/ brace"}, "in-brace"),
        ({"StudyDescription": "Scoliosis AP and LAT in brace"}, "in-brace"),
        ({"StudyDescription": "Scoliosis 2 views, supine"}, "supine"),
        ({"ProtocolName": "Standing PA in brace"}, "in-brace"),
        ({"StudyDescription": "Scoliosis in and out of brace"}, ""),
        ({"StudyDescription": "Scoliosis with and without brace"}, ""),
        ({"StudyDescription": "Scoliosis in brace", "SeriesDescription": "PA no brace"}, ""),
        ({"StudyDescription": "Scoliosis with bending"}, ""),
        ({"StudyDescription": "Scoliosis PA + bending"}, ""),
        ({"StudyDescription": "Spine supine and erect"}, ""),
        ({"StudyDescription": "Spine supine", "SeriesDescription": "PA erect"}, ""),
        ({"StudyDescription": "Spine bending", "SeriesDescription": "PA neutral"}, ""),
        ({"StudyDescription": "Spine bending"}, "bending"),
    ],
    ids=str,
)
def test_conditions(given, expected):
    assert conditions(header(given)) == tuple(expected.split())
