import itertools
from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageOps

from scolio.errors import UnreadableError
from scolio.image.reading import read
from tests.films import dx
from tests.image.encodings import item, picture, saved

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

STORED = {
    "L\\F": (lambda p: p, "left"),
    "R\\F": (lambda p: p[:, ::-1], "right"),
    "R\\H": (lambda p: p[::-1, ::-1], "left"),
    "L\\H": (lambda p: p[::-1], "right"),
    "F\\R": (lambda p: p.T[::-1], "left"),
    "F\\L": (lambda p: p.T, "right"),
    "H\\L": (lambda p: p.T[:, ::-1], "left"),
    "H\\R": (lambda p: p.T[::-1, ::-1], "right"),
}
"""How a film whose patient's left is on its right is stored under each value, and its right side once upright."""


def assert_maps_back(radiograph, stored):
    rows, columns = np.indices(radiograph.pixels.shape)
    x, y = np.rint(radiograph.stored(np.dstack([columns, rows]))).astype(int).transpose(2, 0, 1)
    assert np.corrcoef(stored[y, x].ravel(), radiograph.pixels.ravel())[0, 1] > 0.9999


@pytest.mark.parametrize("oblique", [False, True])
@pytest.mark.parametrize("value", STORED)
def test_every_frontal_orientation_is_turned_head_up_and_never_mirrored(value, oblique, grey):
    store, side = STORED[value]
    stored = np.ascontiguousarray(store(grey))
    radiograph = read(dx(stored, PatientOrientation=[letter + "A" * oblique for letter in value.split("\\")]))
    upright = read(dx(grey)).pixels
    assert (radiograph.right_side, radiograph.lateral) == (side, False)
    assert np.array_equal(radiograph.pixels, upright if side == "left" else upright[:, ::-1])
    assert_maps_back(radiograph, stored)


def test_every_other_orientation_is_not_frontal_or_says_nothing(grey):
    for pair in itertools.product("LRHFAP", repeat=2):
        if "\\".join(pair) not in STORED:
            radiograph = read(dx(grey[:20, :20], PatientOrientation=list(pair)))
            meaningless = any(set(pair) <= set(axis) for axis in ("LR", "HF", "AP"))
            assert (radiograph.right_side, radiograph.lateral) == (None, not meaningless), pair


@pytest.mark.parametrize("value", [None, "", "L", "L\\", "LE\\CD", "LEFT\\FOOT", "L\\F\\A"])
def test_an_unusable_orientation_gives_no_side(value, grey):
    radiograph = read(saved(dx(grey, PatientOrientation=value)))
    assert (radiograph.right_side, radiograph.lateral, radiograph.pixels.shape) == (None, False, grey.shape)


@pytest.mark.parametrize("value", ["H\\L", "A\\F"])
def test_an_untrusted_orientation_is_ignored(value, grey):
    radiograph = read(dx(grey, PatientOrientation=value), trust_orientation=False)
    assert (radiograph.right_side, radiograph.lateral, radiograph.pixels.shape) == (None, False, grey.shape)


@pytest.mark.parametrize(
    ("attributes", "spacing"),
    [
        ({"ImagerPixelSpacing": [0.4, 0.8]}, 0.4),
        ({"ImagerPixelSpacing": [0.4, 0.8], "PixelAspectRatio": [1, 1]}, 0.4),
        ({"ImagerPixelSpacing": [0.4, 0.8], "PixelSpacing": [0.3, 0.6], "PixelAspectRatio": [1, 2]}, 0.4),
        ({"PixelSpacing": [0.3, 0.6]}, 0.3),
        ({"ImagerPixelSpacing": [0, 0], "NominalScannedPixelSpacing": [0.2, 0.4]}, 0.2),
        ({"ImagerPixelSpacing": None, "PixelSpacing": [0.3, 0.6], "PixelSpacingCalibrationType": "GEOMETRY"}, None),
        ({"ImagerPixelSpacing": None, "PixelAspectRatio": [1, 2]}, None),
        ({"SharedFunctionalGroupsSequence": item(PixelMeasuresSequence=item(PixelSpacing=[0.3, 0.6]))}, 0.3),
    ],
)
def test_oblong_pixels_are_shown_in_true_proportions(attributes, spacing, grey):
    half = grey[:, : grey.shape[1] // 2 * 2 : 2]
    radiograph = read(saved(dx(half, **attributes)))
    assert radiograph.pixels.shape == (len(half), 2 * half.shape[1])
    assert radiograph.spacing == pytest.approx(spacing)
    assert radiograph.stored(np.array([20.5, 7])) == pytest.approx([10, 7])


def test_oblong_pixels_on_a_turned_film(grey):
    stored = np.ascontiguousarray(grey[::2].T[::-1])
    radiograph = read(dx(stored, PatientOrientation="F\\R", ImagerPixelSpacing=[0.4, 0.8]))
    assert radiograph.pixels.shape == grey.shape and radiograph.spacing == pytest.approx(0.4)


@pytest.mark.parametrize("written", [b"0,4\\0,8", b"0.4 0.8", b"0.4,0.8", b".4 x .8"])
def test_spacing_as_it_is_really_written(written, grey):
    file = saved(dx(grey, ImagerPixelSpacing=[0.4, 0.8])).getvalue().replace(b"0.4\\0.8", written)
    assert read(BytesIO(file)).pixels.shape[1] == 2 * grey.shape[1]


@pytest.mark.parametrize("vr", ["UT", "LT", "LO", "OB", "UN"])
def test_spacing_and_orientation_under_a_wrong_vr(vr, grey):
    film = dx(grey)
    for keyword, value in (("ImagerPixelSpacing", "0.4\\0.8 "), ("PatientOrientation", "R\\F ")):
        film.add_new(keyword, vr, value.encode() if vr in ("OB", "UN") else value)
    radiograph = read(saved(film))
    assert (radiograph.pixels.shape[1], radiograph.right_side) == (2 * grey.shape[1], "right")


@pytest.mark.parametrize(
    ("attributes", "detector", "patient"),
    [
        ({}, 0.4, None),
        ({"PixelSpacing": [0.4, 0.4]}, 0.4, None),
        ({"PixelSpacing": [0.32, 0.32]}, 0.4, 0.32),
        (
            {"PixelSpacing": [0.3, 0.3], "PixelSpacingCalibrationType": "FIDUCIAL", "ImagerPixelSpacing": None},
            None,
            0.3,
        ),
        ({"EstimatedRadiographicMagnificationFactor": 1.25}, 0.4, 0.32),
        ({"EstimatedRadiographicMagnificationFactor": 1.25, "PixelSpacing": [0.3, 0.3]}, 0.4, 0.3),
        *(({"EstimatedRadiographicMagnificationFactor": factor}, 0.4, None) for factor in (0, 1, 115)),
        ({"PixelSpacing": [0.8, 0.8]}, None, None),
        *(({"ImagerPixelSpacing": [size, size]}, None, None) for size in ("1e300", "1e-300", "400")),
    ],
    ids=str,
)
def test_the_plane_that_a_spacing_holds_for(attributes, detector, patient, grey):
    radiograph = read(dx(grey, **attributes))
    assert (radiograph.spacing, radiograph.patient_spacing) == pytest.approx((detector, patient))


@pytest.mark.parametrize("attributes", [{"PixelAspectRatio": [1, 2]}, {"ImagerPixelSpacing": [0.4, 400]}])
def test_unknown_proportions_give_no_picture(attributes, grey):
    with pytest.raises(UnreadableError, match=r"contradicts|cannot be"):
        read(dx(grey, **attributes))


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("tag", range(1, 9))
def test_a_picture_is_shown_as_a_viewer_shows_it(tag, kind, grey):
    exif = Image.Exif()
    exif[0x0112] = tag
    file = picture(grey, kind, exif=exif)
    radiograph = read(BytesIO(file))
    assert np.array_equal(np.rint(radiograph.pixels * 255), ImageOps.exif_transpose(Image.open(BytesIO(file))))
    assert_maps_back(radiograph, np.asarray(Image.open(BytesIO(file))))


@pytest.mark.parametrize("tag", [1, 3, 6])
def test_a_tiff_is_shown_upright_in_true_proportions(tag, grey):
    stored = np.ascontiguousarray(np.rot90(grey[::2], {1: 0, 3: 2, 6: 1}[tag]))
    file = picture(stored, "TIFF", tiffinfo={0x0112: tag}, dpi=(150, 300) if tag == 6 else (300, 150))
    assert np.corrcoef(read(BytesIO(file)).pixels.ravel(), grey.ravel())[0, 1] > 0.95
