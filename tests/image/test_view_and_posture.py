import pytest

from scolio.image.posture import conditions, posture
from scolio.image.radiograph import StatedView
from scolio.image.view import stated_view
from tests.image.encodings import item

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def header(given):
    return item(**({"SeriesDescription": given} if isinstance(given, str) else given))[0]


VIEWS = {
    ("lateral", True): [
        *({"ViewPosition": position} for position in ("LL", "RL", "LLD", "LATERAL", "lat")),
        {"ViewCodeSequence": item(CodeValue="399173006")},
        {"ViewCodeSequence": item(CodeValue="R-102CD")},
        {"ViewCodeSequence": item(CodeValue="X1", CodeMeaning="Left lateral")},
        {"PatientOrientation": "P\\F"},
        {"PatientOrientation": "AL\\F", "ViewPosition": "AP"},
        {"PatientOrientation": "L\\F", "ViewPosition": "LL"},
        {"SeriesDescription": "AP and LAT", "ViewPosition": "LL"},
    ],
    ("oblique", True): [{"ViewPosition": "RLO"}, {"ViewPosition": "LAO"}],
    ("frontal", True): [
        {"ViewPosition": "PA", "StudyDescription": "Scoliosis AP and LAT"},
        {"ViewPosition": "AP", "ProtocolName": "Spine lateral"},
        {"ViewPosition": "AP", "SeriesDescription": "Spine lateral curvature"},
        {"ViewPosition": "AP", "SeriesDescription": "LEFT LATERAL FLEXION"},
        {"PatientOrientation": "L\\F", "SeriesDescription": "LEFT LATERAL FLEXION"},
        {"ViewCodeSequence": item(CodeValue="272479007"), "ImageComments": "see lateral"},
        {"PatientOrientation": "LP\\F"},
    ],
    ("lateral", False): [
        {"PatientOrientation": "L\\F", "SeriesDescription": "Spine LAT"},
        {"ProtocolName": "Whole spine lateral"},
        {"ImageComments": "LAT"},
        *("W_SPINE_LAT.", "2.Lateral", "GWS seitlich", "Rachis profil", "Lat flexion", "LAT forward bending"),
    ],
    ("oblique", False): ["AP oblique", "RAO"],
    ("frontal", False): ["Spine PA", {"SeriesDescription": "Spine PA", "ProtocolName": "Spine lateral"}],
    None: [
        {},
        {"StudyDescription": "Scoliosis incl. lateral"},
        {"ProtocolName": "Spine PA/LAT"},
        *("Lateral bending", "LAT BEND LEFT", "Bilateral", "AP & LAT", "A.P. + lat", "AP lateral flexion"),
        *("Latest", "Collateral", "Plate", "Translation", "Laterality L"),
    ],
}


@pytest.mark.parametrize(("given", "expected"), [(given, view) for view in VIEWS for given in VIEWS[view]], ids=str)
def test_stated_view(given, expected):
    assert stated_view(header(given)) == (expected and StatedView(*expected))


def placed(value, modifier=None):
    modifiers = {"PatientOrientationModifierCodeSequence": item(CodeValue=modifier)} if modifier else {}
    return {"PatientOrientationCodeSequence": item(CodeValue=value, **modifiers)}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"StudyDescription": "XR SCOLIOSIS W BENDING", "SeriesDescription": "PA STANDING"}, "standing"),
        ({"ProtocolName": "XR SCOLIOSIS W BENDING", "SeriesDescription": "PA"}, None),
        ({"ProtocolName": "Scoliosis bending", "SeriesDescription": "PA STANDING"}, "standing"),
        ({"StudyDescription": "Spine bending"}, None),
        ("post brace", None),
        ("PA standing post-brace", "standing"),
        ("AP traction", "traction"),
        ("AP supine traction", "traction"),
        ("PA sitting", "sitting"),
        ("PA upright, seated", "sitting"),
        ("AP semi-erect", None),
        ("PA standing in brace", "in-brace"),
        ("Supine bending in brace", "bending"),
        ("LEFT LATERAL FLEXION", "bending"),
        ({"ProtocolName": "Standing PA in brace", "SeriesDescription": "PA standing"}, "in-brace"),
        (placed("C86043"), "standing"),
        (placed("C86043", "33586001"), "sitting"),
        (placed("102538003"), "supine"),
        (placed("C86043") | {"ImageComments": "bend left"}, "bending"),
    ],
    ids=str,
)
def test_posture(given, expected):
    assert posture(header(given)) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("PA standing", ""),
        ("Left lateral bending", "bending"),
        ("AP_SUPINE_SIDEBEND_R", "bending supine"),
        ("Fulcrum", "bending"),
        ("AP traction", "traction"),
        ("post brace", ""),
        ({"StudyDescription": "XR SCOLIOSIS W BENDING", "SeriesDescription": "PA STANDING"}, ""),
        ({"StudyDescription": "XR SCOLIOSIS W BENDING", "SeriesDescription": "PA"}, ""),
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
