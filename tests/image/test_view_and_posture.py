import tomllib
from importlib.resources import files
from typing import get_args

import pytest

from scolio.image.posture import conditions, posture
from scolio.image.radiograph import StatedView
from scolio.image.view import stated_view
from scolio.image.vocabulary import Meaning, Vocabulary, plain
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
        *("全脊椎側面", "脊柱全长侧位", "전척추 측면", "Kręgosłup boczne"),
    ],
    ("oblique", False): ["AP oblique", "RAO"],
    ("frontal", False): ["Spine PA", {"SeriesDescription": "Spine PA", "ProtocolName": "Spine lateral"}],
    None: [
        {},
        {"StudyDescription": "Scoliosis incl. lateral"},
        {"ProtocolName": "Spine PA/LAT"},
        *("Lateral bending", "LAT BEND LEFT", "Bilateral", "AP & LAT", "A.P. + lat", "AP lateral flexion"),
        *("Latest", "Collateral", "Plate", "Translation", "Laterality L"),
        *("Inclinación lateral derecha", "Flessione laterale", "脊柱正侧位", "脊柱侧弯", "右側屈"),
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
        ("AP ORTOS. Sede Norte", None),
        ("AP tras retirada del corsé", None),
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


LANGUAGES = {
    "in-brace": "Columna total AP con corsé; AP CON CORSE; c/corsé; com colete; no colete; con busto; in corsetto; avec"
    " corset; Korsettaufnahme; im Chêneau-Korsett; met brace; med korsett; korsetissa; w gorsecie; v korzetu; fűzőben;"
    " korseli; με κηδεμόνα; в корсете; 全脊椎立位装具あり; ｺﾙｾｯﾄ装着; 佩戴支具正位; 보조기 착용; brace(+)",
    "bending": "inclinación derecha; inclinação; inclinazione dx; Seitneigung li; inclinaison D; sidoböjning; úklon;"
    " przechylenie; sivutaivutus; наклон вправо; 右側屈; 左侧屈位; 脊柱侧弯位; 측굴; Bendingaufnahme",
    "supine": "decúbito supino; deitado; clinostatismo; im Liegen; couché; liggend; liggande; maaten; na leżąco;"
    " vleže; fekvő; yatarak; лёжа; 臥位; 仰卧位; 앙와위",
    "sitting": "sentado; en sedestación; seduta; im Sitzen; assis; zittend; sittande; istuen; na siedząco; vsedě;"
    " oturarak; сидя; 座位; 坐位正位; 좌위",
    "standing": "de pie sin corsé; bipedestación s/corsé; em pé sem colete; ortostatismo senza busto; debout hors"
    " corset; stehend ohne Cheneau-Korsett; stehend o. Korsett; staand zonder brace; stående utan korsett; seisten"
    " ilman korsettia; na stojąco bez gorsetu; álló fűző nélkül; ayakta korsesiz; стоя без корсета; 立位装具なし;"
    " 立位 装具(-); 立位無装具; 站立位未佩戴支具; 脊柱侧弯站立位; 기립 보조기 미착용; brace off standing;"
    " standing without Boston brace; standing no TLSO brace; de pie sin el corsé de Boston",
}


@pytest.mark.parametrize(
    ("words", "expected"), [(words, posture) for posture, texts in LANGUAGES.items() for words in texts.split("; ")]
)
def test_a_posture_in_other_languages(words, expected):
    assert posture(header(words)) == expected


def test_a_study_in_another_language_speaks_for_its_films_only_when_they_are_all_alike():
    assert conditions(header({"StudyDescription": "Columna total con corsé"})) == ("in-brace",)
    assert conditions(header({"StudyDescription": "Columna total con y sin corsé"})) == ()
    assert conditions(header({"StudyDescription": "Columna total con inclinaciones"})) == ()


def test_a_site_adds_words_and_overrules_shipped_ones():
    own = Vocabulary({"brace": ["Įtvar*", "KRS"], "without": ["be"], "other": ["tutore"]})
    postures = [posture(header(words), own) for words in ("su įtvaru", "AP_KRS2", "be įtvaro", "tutore", "brace")]
    assert postures == ["in-brace", "in-brace", None, None, "in-brace"]


def test_each_shipped_word_is_read_with_its_own_meaning():
    vocabulary = Vocabulary()
    for language in tomllib.loads(files("scolio.image").joinpath("vocabulary.toml").read_text("utf-8")).values():
        assert set(language) <= set(get_args(Meaning))
        for meaning in set(language) - {"between", "unbraced"}:
            assert all(vocabulary.read(plain(term).replace("*", "")).says(meaning) for term in language[meaning])
