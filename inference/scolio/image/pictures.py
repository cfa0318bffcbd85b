"""PNG and JPEG files, shown as a picture viewer shows them."""

from typing import IO

import cv2
import numpy as np
from PIL import ExifTags, ImageFile, JpegImagePlugin, PngImagePlugin
from pydicom import Dataset

from scolio.arrays import Image
from scolio.errors import UnreadableError
from scolio.image.framing import Framing
from scolio.image.limits import check_shape
from scolio.image.radiograph import Radiograph
from scolio.image.tone import brightness

# `PIL.Image.open` would apply a pixel limit of its own, which is lower than ours and set for the whole process.
_FORMATS = {b"\x89PNG": PngImagePlugin.PngImageFile, b"\xff\xd8\xff": JpegImagePlugin.JpegImageFile}
_EXIF = {2: (0, True), 3: (2, False), 4: (2, True), 5: (1, True), 6: (3, False), 7: (3, True), 8: (1, False)}
"""Quarter turns and mirroring for each value of the orientation tag."""


def read_picture(stream: IO[bytes]) -> Radiograph:
    start = stream.read(4)
    stream.seek(0)
    kind = next((kind for magic, kind in _FORMATS.items() if start.startswith(magic)), None)
    if kind is None:
        raise UnreadableError("The file is not DICOM, PNG or JPEG." if start else "The file is empty.", "not-an-image")
    picture = kind(stream)
    check_shape(picture.height, picture.width)
    stored = _grey(picture)
    turns, mirrored = _EXIF.get(picture.getexif().get(ExifTags.Base.Orientation, 1), (0, False))
    framing = Framing((picture.height, picture.width), 1.0, turns, mirrored)
    shrunk = framing.shrunk(stored)
    # A 16-bit picture rarely uses more than 12 of its bits, so it is stretched.
    pixels = np.divide(shrunk, 255, dtype=np.float32) if shrunk.dtype == np.uint8 else brightness(shrunk, Dataset())
    return Radiograph(framing.upright(pixels), framing.to_stored, framing.stored)


def _grey(picture: ImageFile.ImageFile) -> Image:
    """What is transparent is black."""
    picture.draft("L", None)
    try:
        picture.load()
    except OSError:
        raise UnreadableError("The picture is cut short or damaged.", "truncated") from None
    if picture.mode == "I;16":
        return np.asarray(picture)
    if picture.has_transparency_data:
        grey, alpha = picture.convert("LA").split()
        return cv2.multiply(np.asarray(grey), np.asarray(alpha), scale=1 / 255)
    return np.asarray(picture if picture.mode == "L" else picture.convert("L"))
