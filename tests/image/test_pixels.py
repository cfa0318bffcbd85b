import copy
from io import BytesIO

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from scolio.errors import UnreadableError
from scolio.image.reading import read, read_with_header
from scolio.image.syntaxes import PLUGINS, decodable_syntaxes
from tests.films import dx
from tests.image.encodings import NO_WINDOW, SAME_PICTURE, holding, picture, saved, signed, v

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def assert_shows(radiograph, grey):
    pixels = radiograph.pixels
    assert (pixels.shape, pixels.dtype) == (grey.shape, np.float32)
    assert 0 <= pixels.min() < 0.2 < 0.7 < pixels.max() <= 1
    assert np.corrcoef(pixels.ravel(), grey.ravel())[0, 1] > 0.998


@pytest.mark.parametrize("form", SAME_PICTURE)
def test_every_form_shows_the_same_picture(form, grey):
    film = SAME_PICTURE[form](grey)
    from_file = read(saved(film))
    assert_shows(from_file, grey)
    assert from_file.right_side == "left"
    assert np.array_equal(read(film).pixels, from_file.pixels)


@pytest.mark.parametrize(("implicit", "little"), [(True, True), (False, True), (False, False)])
def test_a_file_with_no_preamble_and_no_meta(implicit, little, grey):
    film, file = dx(grey), BytesIO()
    film.PixelData = v(grey).astype("<u2" if little else ">u2").tobytes()
    del film.file_meta, film.preamble
    film.save_as(file, implicit_vr=implicit, little_endian=little)
    assert_shows(read(file), grey)


def test_a_file_with_meta_and_no_preamble(grey):
    assert_shows(read(BytesIO(saved(dx(grey)).getvalue()[132:])), grey)


def test_a_data_set_needs_no_meta_and_is_left_as_it_was(grey):
    film = dx(grey)
    del film.file_meta
    before = copy.deepcopy(film)
    header, radiograph = read_with_header(film)
    assert_shows(radiograph, grey)
    assert film == before and not hasattr(film, "file_meta")
    assert header.PatientID == film.PatientID and "PixelData" not in header


def test_a_window_is_applied(grey):
    pixels = read(dx(grey, WindowCenter=1800, WindowWidth=2400)).pixels
    assert np.allclose(pixels, np.clip((v(grey) - 600.0) / 2400, 0, 1), rtol=0, atol=0.002)


@pytest.mark.parametrize("kind", ["white", "range", "signed as unsigned"])
def test_padding_is_black_and_does_not_dim_the_film(kind, grey):
    if kind == "signed as unsigned":
        film = signed(grey, **NO_WINDOW)
        values, film.BitsStored, border = film.pixel_array.copy(), 16, -30000
        film.add_new("PixelPaddingValue", "US", 65536 - 30000)
    else:
        film, values, border = holding(v(grey), bits=16, **NO_WINDOW), v(grey), 65535 - (kind == "range")
        film.add_new("PixelPaddingValue", "US", 65535)
        if kind == "range":
            film.add_new("PixelPaddingRangeLimit", "US", 65000)
    values[:, :20] = border
    film.PixelData = values.tobytes()
    assert_shows(read(film), np.where(np.arange(grey.shape[1]) < 20, grey.min(), grey))


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_all_zeros_read_as_blank(photometric):
    assert not read(holding(np.zeros((300, 100), np.uint16), photometric)).pixels.any()


def test_a_large_film_is_shrunk_and_still_maps_to_stored_pixels():
    values = np.zeros((10000, 4000), np.uint16)
    values[7000:7100, 1000:1100] = 4000
    radiograph = read(holding(values))
    assert max(radiograph.pixels.shape) == 3072 and radiograph.stored_shape == (10000, 4000)
    centre = np.argwhere(radiograph.pixels > 0.5).mean(axis=0)[::-1]
    assert radiograph.stored(centre) == pytest.approx([1049.5, 7049.5], abs=2)
    assert radiograph.spacing == pytest.approx(0.4 * 10000 / 3072)


def test_a_caller_may_ask_for_more_detail():
    assert read(holding(np.zeros((4000, 100), np.uint16)), longest=8192).pixels.shape == (4000, 100)


def test_every_syntax_is_offered():
    assert set(PLUGINS) == set(decodable_syntaxes())
    assert decodable_syntaxes()[0] == uid.ExplicitVRLittleEndian


PICTURES = {
    "png": lambda g: picture(g, "PNG"),
    "png of 16 bits": lambda g: picture(g.astype(np.uint16) * 257, "PNG"),
    "png of 12 bits in 16": lambda g: picture(v(g), "PNG"),
    "png rgb": lambda g: picture(np.dstack([g] * 3), "PNG"),
    "png rgba": lambda g: picture(np.dstack([g, g, g, np.full_like(g, 255)]), "PNG"),
    "png drawn in alpha": lambda g: picture(np.dstack([np.full_like(g, 255), g]), "PNG"),
    "png palette": lambda g: picture(Image.fromarray(np.dstack([g] * 3)).quantize(200), "PNG"),
    "tiff": lambda g: picture(g, "TIFF"),
    "tiff of 12 bits, lzw": lambda g: picture(v(g), "TIFF", compression="tiff_lzw"),
    "tiff, big endian": lambda g: picture(v(g).astype(">u2"), "TIFF"),
    "tiff, white is zero": lambda g: picture(4095 - v(g), "TIFF", tiffinfo={262: 0}),
    "tiff of floats": lambda g: picture(g / np.float32(255), "TIFF"),
    "tiff rgb": lambda g: picture(np.dstack([g] * 3), "TIFF", compression="packbits"),
    "bmp": lambda g: picture(g, "BMP"),
    "bmp rgb": lambda g: picture(np.dstack([g] * 3), "BMP"),
    "jpeg": lambda g: picture(g, "JPEG", quality=95),
    "jpeg rgb, progressive": lambda g: picture(np.dstack([g] * 3), "JPEG", quality=95, progressive=True),
    "jpeg cmyk": lambda g: picture(Image.fromarray(g).convert("CMYK"), "JPEG", quality=95),
}


@pytest.mark.parametrize("form", PICTURES)
def test_pictures_are_known_by_content(form, grey, tmp_path):
    (path := tmp_path / "film.dcm").write_bytes(PICTURES[form](grey))
    header, radiograph = read_with_header(path)
    assert_shows(radiograph, grey)
    assert (header, radiograph.right_side, radiograph.spacing) == (None, None, None)


DEEP_COLOUR = {
    "rgb png": lambda x: imagecodecs.png_encode(np.dstack([x] * 3)),
    "rgba png": lambda x: imagecodecs.png_encode(np.dstack([x, x, x, np.full_like(x, 65535)])),
    "grey and alpha png": lambda x: imagecodecs.png_encode(np.dstack([x, np.full_like(x, x.max())])),
    "rgb tiff": lambda x: imagecodecs.tiff_encode(np.dstack([x] * 3), photometric="rgb", compression="lzw"),
    "rgb tiff in planes": lambda x: imagecodecs.tiff_encode(np.stack([x] * 3), photometric="rgb", planarconfig=2),
}


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("form", DEEP_COLOUR)
def test_a_colour_picture_of_16_bits_is_read_as_the_grey_one(form, bits, grey):
    values = grey.astype(np.uint16) << (bits - 8)
    plain = read(BytesIO(picture(values, "PNG")))
    assert np.array_equal(read(BytesIO(DEEP_COLOUR[form](values))).pixels, plain.pixels)


def test_a_colour_png_of_16_bits_that_is_cut_short_is_not_read(grey):
    whole = DEEP_COLOUR["rgb png"](v(grey))
    with pytest.raises(UnreadableError, match="cut short"):
        read(BytesIO(whole[: len(whole) // 2]))
