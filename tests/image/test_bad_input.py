import json
import struct
import subprocess
import sys
import zlib
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_dataset, write_file_meta_info

from scolio.errors import UnreadableError
from scolio.image.header import read_header
from scolio.image.reading import read
from tests.films import dx
from tests.image.encodings import SAME_PICTURE, changed, encapsulated, in_syntax, picture, saved

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def code_of(source):
    with pytest.raises(UnreadableError) as raised:
        read(BytesIO(source) if isinstance(source, bytes) else source)
    assert "\n" not in str(raised.value) and "TEST" not in str(raised.value) and "Error" not in str(raised.value)
    return raised.value.code


def stream_of(film):
    return get_frame(film.PixelData, 0, number_of_frames=1)


def deflated(film, *tail, inflate=True):
    """A file labelled as deflated: the film's header, then the chunks of `tail`."""
    del film.PixelData
    start, body = DicomBytesIO(), DicomBytesIO()
    body.is_little_endian, body.is_implicit_VR = True, False
    write_file_meta_info(start, in_syntax(film, uid.DeflatedExplicitVRLittleEndian).file_meta)
    write_dataset(body, film)
    packer = zlib.compressobj(1, wbits=-15)
    data = b"".join(map(packer.compress, (body.getvalue(), *tail))) + packer.flush() if inflate else body.getvalue()
    return bytes(128) + b"DICM" + start.getvalue() + data


@pytest.mark.parametrize("form", ["no window", "deflated", "rle", "jpeg 2000", "jpeg-ls", "jpeg lossless .57"])
def test_a_file_cut_short(form, grey):
    whole = saved(SAME_PICTURE[form](grey)).getvalue()
    assert {code_of(whole[:length]) for length in (500, len(whole) // 2, len(whole) - 40)} == {"truncated"}


@pytest.mark.parametrize(
    "form", ["jpeg 2000", "htj2k", "jpeg-ls", "jpeg lossless .57", "jpeg baseline", "jpeg extended, 12 bits"]
)
def test_a_stream_cut_short_in_a_whole_file(form, grey):
    film = SAME_PICTURE[form](grey)
    stream = stream_of(film)
    assert code_of(encapsulated(film, film.file_meta.TransferSyntaxUID, stream[: len(stream) // 2])) == "truncated"


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP"])
def test_a_picture_cut_short(kind, grey):
    assert code_of(picture(grey, kind)[:3000]) == "truncated"


def test_what_is_no_single_decodable_image(grey, tmp_path):
    report = dx(grey, SOPClassUID=uid.Comprehensive3DSRStorage)
    del report.Rows, report.Columns, report.PixelData
    assert code_of(saved(report)) == code_of(b"") == code_of(b"some notes") == "not-an-image"
    assert code_of(tmp_path) == code_of(tmp_path / "absent") == "unreadable"
    assert code_of(dx(grey, NumberOfFrames=2)) == "multi-frame"
    assert code_of(encapsulated(dx(grey), uid.MPEG2MPML, bytes(100))) == "unsupported"
    assert code_of(in_syntax(SAME_PICTURE["jpeg 2000"](grey), uid.ExplicitVRLittleEndian)) == "unsupported"
    assert code_of(dx(grey, PhotometricInterpretation="")) == "unsupported"


def test_a_wrong_width_is_not_read_as_a_sheared_film(grey):
    assert code_of(dx(grey, Columns=grey.shape[1] - 1)) == "unreadable"
    assert code_of(changed(SAME_PICTURE["jpeg-ls"](grey), Rows=grey.shape[1], Columns=len(grey))) == "unreadable"


def test_a_stream_with_no_items_round_it(grey):
    film = SAME_PICTURE["jpeg lossless .57"](grey)
    whole = read(film).pixels
    assert np.array_equal(read(changed(film, PixelData=stream_of(film))).pixels, whole)


def test_a_tiff_of_several_films(grey):
    pages = [Image.fromarray(grey)]
    assert code_of(picture(grey, "TIFF", save_all=True, append_images=pages)) == "multi-frame"


def test_plain_bytes_labelled_as_deflated(grey):
    with pytest.raises(UnreadableError, match="deflated"):
        read_header(BytesIO(deflated(dx(grey), inflate=False)))


def test_damage_anywhere_in_a_header_raises_only_the_documented_error(grey):
    whole, rng = saved(SAME_PICTURE["voi lut, implicit"](grey[:40, :40])).getvalue(), np.random.default_rng(0)
    outcomes = set()
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.integers(128, 1100)] = rng.integers(256)
        try:
            outcomes.add(bool(np.isfinite(read(BytesIO(damaged)).pixels).all()))
        except UnreadableError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_a_long_private_element_is_left_out_of_the_header(grey):
    film = dx(grey)
    film.add_new(0x00091001, "OB", bytes(3 * 2**20))
    assert 0x00091001 not in read_header(saved(film)) and read(saved(film)).pixels.shape == grey.shape


CAPPED = """
import json, resource, sys, psutil
from scolio.image import dicom
from scolio.image import pictures
from scolio.image.reading import read
from scolio.errors import UnreadableError
cap = psutil.Process().memory_info().vms + 150 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        read(path)
    except UnreadableError as error:
        print(json.dumps([error.code, str(error)]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_small_files_that_claim_a_huge_size_are_refused_under_a_memory_cap(grey, tmp_path):
    def element(group, number, vr, length):
        return struct.pack("<HH2s2xL", group, number, vr, length)

    zeros, huge = [bytes(2**20)] * 200, {"Rows": 60000, "Columns": 60000}
    j2k = SAME_PICTURE["jpeg 2000"](grey)
    png, jpeg = bytearray(picture(grey, "PNG")), bytearray(picture(grey, "JPEG"))
    png[16:24] = struct.pack(">LL", 60000, 60000)
    png[29:33] = struct.pack(">L", zlib.crc32(png[12:29]))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 60000, 60000)
    lying = stream_of(j2k)[:8] + struct.pack(">LL", 60000, 60000) + stream_of(j2k)[16:]
    files = [
        png,
        jpeg,
        saved(dx(grey, **huge)).getvalue(),
        saved(changed(SAME_PICTURE["rle"](grey), **huge)).getvalue(),
        saved(encapsulated(j2k, uid.JPEG2000Lossless, lying)).getvalue(),
        saved(encapsulated(SAME_PICTURE["secondary capture"](grey), uid.JPEGBaseline8Bit, bytes(jpeg))).getvalue(),
        deflated(dx(grey, **huge), element(0x7FE0, 0x10, b"OW", 2**31), *zeros),
        deflated(dx(grey), element(0x7FE0, 0x10, b"OW", 200 * 2**20), *zeros),
        deflated(dx(grey), element(0x0029, 0x1010, b"OB", 200 * 2**20), *zeros),
        deflated(dx(grey), element(0x0040, 0x0555, b"SQ", 2**32 - 1), b"\xfe\xff\x00\xe0\0\0\0\0" * 2**21),
    ]
    paths = [tmp_path / str(index) for index in range(len(files) + 1)]
    for path, content in zip(paths, files, strict=False):
        assert len(content) < 2**20
        path.write_bytes(content)
    with paths[-1].open("wb") as sparse:
        sparse.truncate(513 * 2**20)
    printed = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, check=True).stdout
    refusals = [json.loads(line) for line in printed.splitlines()]
    assert [code for code, _ in refusals] == ["too-large"] * len(paths)
    assert not any("memory" in reason for _, reason in refusals)


def test_reading_a_header_loads_no_image_library():
    program = "import sys, scolio.image.header, scolio.image.view; sys.exit('cv2' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
