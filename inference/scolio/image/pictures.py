"""PNG, JPEG, TIFF and BMP files, shown as a picture viewer shows them."""

import math
from typing import IO

import cv2
import imagecodecs
import numpy as np
from PIL import BmpImagePlugin, ExifTags, ImageFile, JpegImagePlugin, PngImagePlugin, TiffImagePlugin
from pydicom import Dataset

from scolio.arrays import Image
from scolio.errors import UnreadableError
from scolio.image.formats import peek
from scolio.image.framing import Framing
from scolio.image.limits import check_bytes, check_shape
from scolio.image.radiograph import Radiograph
from scolio.image.spacing import check_aspect
from scolio.image.tone import brightness

# `PIL.Image.open` would apply a pixel limit of its own, which is lower than ours and set for the whole process.
_READERS: dict[str | None, type[ImageFile.ImageFile]] = {
    "png": PngImagePlugin.PngImageFile,
    "jpeg": JpegImagePlugin.JpegImageFile,
    "tiff": TiffImagePlugin.TiffImageFile,
    "bmp": BmpImagePlugin.BmpImageFile,
}
_EXIF = {2: (0, True), 3: (2, False), 4: (2, True), 5: (1, True), 6: (3, False), 7: (3, True), 8: (1, False)}
"""Quarter turns and mirroring for each value of the orientation tag."""
_Tag = ExifTags.Base


def read_picture(stream: IO[bytes], longest: int) -> Radiograph:
    if (reader := _READERS.get(peek(stream))) is None:
        reason = "The file is not DICOM, PNG, JPEG, TIFF or BMP." if stream.read(1) else "The file is empty."
        raise UnreadableError(reason, "not-an-image")
    picture = reader(stream)
    check_shape(picture.height, picture.width)
    aspect, negative = _tiff_layout(picture) if isinstance(picture, TiffImagePlugin.TiffImageFile) else (1.0, False)
    stored = _deep_grey(picture, stream) if _has_deep_colour(picture) else _grey(picture)
    # Pillow turns a TIFF as it loads it, and drops the tag.
    turns, mirrored = _EXIF.get(picture.getexif().get(_Tag.Orientation, 1), (0, False))
    aspect = 1 / aspect if turns % 2 else aspect
    framing = Framing((stored.shape[0], stored.shape[1]), aspect, turns, mirrored, longest)
    shrunk = framing.shrunk(stored)
    if shrunk.dtype == np.uint8:
        pixels = np.divide(shrunk, 255, dtype=np.float32)
    else:
        # A 16-bit picture rarely uses more than 12 of its bits, so it is stretched.
        pixels = brightness(shrunk, Dataset())
        pixels = 1 - pixels if negative else pixels
    return Radiograph(framing.upright(pixels), framing.to_stored, framing.stored)


def _tiff_layout(picture: TiffImagePlugin.TiffImageFile) -> tuple[float, bool]:
    """A pixel's width over its height, and whether 0 is white, which Pillow obeys only up to 8 bits."""
    if picture.is_animated:
        picture.seek(1)
        thumbnail = picture.tag_v2.get(_Tag.NewSubfileType, 0) & 1
        picture.seek(0)
        if not thumbnail:
            raise UnreadableError("The TIFF file has several pages; only single films are measured.", "multi-frame")
    tags = picture.tag_v2
    check_shape(tags.get(_Tag.TileLength, 0), tags.get(_Tag.TileWidth, 0))
    across, down = (float(tags.get(tag, 0)) for tag in (_Tag.XResolution, _Tag.YResolution))
    if tags.get(_Tag.Orientation, 1) > 4:
        across, down = down, across
    aspect = down / across if 0 < across * down < math.inf else 1.0
    check_aspect(aspect)
    return aspect, tags.get(_Tag.PhotometricInterpretation) == 0


def _grey(picture: ImageFile.ImageFile) -> Image:
    """What is transparent is black."""
    picture.draft("L", None)
    try:
        picture.load()
    except (OSError, ValueError):
        raise UnreadableError("The picture is cut short or damaged.", "truncated") from None
    if picture.mode.startswith(("I", "F")):
        deep = np.asarray(picture)
        return deep.astype(deep.dtype.newbyteorder("="), copy=False)
    if picture.has_transparency_data:
        grey, alpha = picture.convert("LA").split()
        return cv2.multiply(np.asarray(grey), np.asarray(alpha), scale=1 / 255)
    return np.asarray(picture if picture.mode == "L" else picture.convert("L"))


def _has_deep_colour(picture: ImageFile.ImageFile) -> bool:
    """Of 16 bits with colour or transparency, Pillow keeps the upper 8, which may be nearly empty."""
    if picture.mode.startswith(("I", "F")):
        return False
    if isinstance(picture, TiffImagePlugin.TiffImageFile):
        return max(picture.tag_v2.get(_Tag.BitsPerSample, (8,))) > 8
    return picture.format == "PNG" and ";16" in str(picture.tile[0].args)


def _deep_grey(picture: ImageFile.ImageFile, stream: IO[bytes]) -> Image:
    check_bytes(2 * len(picture.getbands()) * picture.height * picture.width, "The decoded image")
    tags = picture.tag_v2 if isinstance(picture, TiffImagePlugin.TiffImageFile) else None
    stream.seek(0)
    try:
        samples = (imagecodecs.png_decode if tags is None else imagecodecs.tiff_decode)(stream.read())
    except (imagecodecs.PngError, imagecodecs.TiffError):
        raise UnreadableError("The picture is cut short or damaged.", "truncated") from None
    if tags and tags.get(_Tag.PlanarConfiguration) == 2:
        samples = np.moveaxis(samples, 0, -1)
    grey = samples[..., 0] if samples.shape[2] < 3 else cv2.cvtColor(samples[..., :3].copy(), cv2.COLOR_RGB2GRAY)
    if not picture.has_transparency_data or samples.shape[2] == 3:
        return np.ascontiguousarray(grey)
    # An opaque pixel's alpha may have as few bits as its colours.
    return cv2.multiply(grey.copy(), samples[..., -1].copy(), scale=1 / (int(samples[..., -1].max()) or 1))
