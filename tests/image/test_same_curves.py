"""Forms that change the pixels a little, through the shipped model. `test_pixels` shows that the others do not."""

import cv2
import numpy as np
import pytest

import scolio
from tests.films import dx, phantom
from tests.image.encodings import SAME_PICTURE


def major(film):
    return next(curve for curve in scolio.measure(film).curves if curve.major)


def halved(grey):
    return cv2.resize(grey, None, fx=0.5, fy=1, interpolation=cv2.INTER_AREA)


FORMS = {
    "mirrored": lambda g: dx(g[:, ::-1], PatientOrientation="R\\F"),
    "turned": lambda g: dx(np.ascontiguousarray(np.rot90(g)), PatientOrientation="F\\R"),
    "half the columns": lambda g: dx(halved(g), ImagerPixelSpacing=[0.4, 0.8]),
    "10,000 rows": lambda g: dx(cv2.resize(g, None, fx=10000 / len(g), fy=10000 / len(g))),
    "pixel aspect ratio": lambda g: dx(halved(g), ImagerPixelSpacing=None, PixelAspectRatio=[1, 2]),
    **{name: SAME_PICTURE[name] for name in ("monochrome1", "ybr 422 jpeg", "voi lut", "for processing, linear")},
}


@pytest.fixture(scope="module")
def base():
    return major(dx())


@pytest.mark.parametrize("form", FORMS)
def test_the_major_curve_is_the_base_films(form, base):
    curve = major(FORMS[form](phantom().pixels))
    assert curve.cobb == pytest.approx(base.cobb, abs=1.5)
    assert curve.convexity == base.convexity == "right"


def test_all_zeros_get_a_reason():
    film = scolio.measure(dx(np.zeros((900, 300), np.uint8)))
    assert (film.status, film.reason_code, film.max_cobb) == ("refused", "blank", None)
