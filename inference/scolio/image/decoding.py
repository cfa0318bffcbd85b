"""From a DICOM pixel data element to one array of grey values."""

from typing import Any

import cv2
import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels import apply_color_lut, get_decoder

from scolio.arrays import Floats, Image
from scolio.errors import UnreadableError
from scolio.image.codestreams import checked, precision
from scolio.image.syntaxes import PLUGINS
from scolio.image.values import number, text

_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_ITEM_TAG = b"\xfe\xff\x00\xe0"
_LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
_SAMPLES = 500_000


def decode(header: Dataset, pixels: Dataset) -> Image:
    """(rows, columns) stored values of a monochrome image, or the brightness of a colour one."""
    syntax = header.file_meta.TransferSyntaxUID
    if syntax not in PLUGINS:
        name = syntax.name if syntax.is_valid else "given"
        raise UnreadableError(f"The transfer syntax {name} cannot be decoded; export uncompressed.", "unsupported")
    keyword = next((keyword for keyword in _KEYWORDS if keyword in pixels), None)
    if keyword is None:
        raise UnreadableError("The pixel data is missing or cut short.", "truncated")
    # The element is taken unconverted: its value needs no parsing, and its VR may be ambiguous.
    element = pixels.get_item(keyword)
    data, options = element.value or b"", _options(header)
    stored_bits = options["bits_stored"]
    if syntax.is_encapsulated:
        shape = options["rows"], options["columns"], options["samples_per_pixel"]
        # Some writers leave out the items that should wrap the stream.
        frame = checked(get_frame(data, 0, number_of_frames=1) if data[:4] == _ITEM_TAG else data, syntax, shape)
        bits = precision(frame, syntax, shape[2])
        # A transcoder that changes the depth often leaves the header as it was, so the stream decides.
        if 1 < bits <= 16 and (bits > 8) != (options["bits_allocated"] > 8):
            options["pixel_representation"] &= bits == stored_bits
            options["bits_allocated"] = 16 if bits > 8 else 8
            options["bits_stored"] = stored_bits = bits
        if syntax in _LOSSY_JPEG and bits > 8:
            array = imagecodecs.jpeg8_decode(frame)
            if options["pixel_representation"] and array.ndim == 2:
                return _stored_bits(array.view(np.int16), stored_bits, 0)
            return _grey(array) if array.ndim == 3 else array
        if syntax in (uid.JPEGLossless, uid.JPEGLosslessSV1):
            # GDCM would drop the bits above Bits Stored, which may be part of the image.
            options["bits_stored"] = min(max(stored_bits, bits), options["bits_allocated"])
        data = encapsulate([frame])
    else:
        _check_length(data, options, "<" if syntax.is_little_endian else ">")
    layout: dict[str, Any] = {
        "pixel_keyword": keyword,
        "pixel_vr": element.VR,
        "view_only": True,
        "correct_unused_bits": False,
    }
    array, found = get_decoder(syntax).as_array(
        data, index=0, raw=True, decoding_plugin=PLUGINS[syntax], **options | layout
    )
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.ndim == 3:
        return array[..., 0].copy() if str(found["photometric_interpretation"]).startswith("YBR") else _grey(array)
    if keyword == "PixelData" and syntax not in uid.JPEG2000TransferSyntaxes + uid.JPEGLSTransferSyntaxes:
        array = _stored_bits(array, stored_bits, int(number(header, "HighBit", 0)))
    if found["photometric_interpretation"] == "PALETTE COLOR":
        return _grey(apply_color_lut(np.arange(int(array.max()) + 1)[None], header))[0][array]
    return array


def _options(header: Dataset) -> dict[str, Any]:
    """pydicom's description of the pixels, with the evident value for what a header leaves out."""
    allocated, samples = int(number(header, "BitsAllocated", 0)), int(number(header, "SamplesPerPixel", 1))
    if allocated not in (1, 8, 16, 32, 64):
        raise UnreadableError(f"Pixels with {allocated} bits allocated cannot be decoded.", "unsupported")
    photometric = text(header, "PhotometricInterpretation")
    known = ("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR") if samples == 1 else ("RGB", "YBR_")
    if samples not in (1, 3) or not photometric.startswith(known):
        raise UnreadableError("Photometric Interpretation is missing, or is not one that films use.", "unsupported")
    return {
        "rows": int(number(header, "Rows", 0)),
        "columns": int(number(header, "Columns", 0)),
        "number_of_frames": 1,
        "samples_per_pixel": samples,
        "planar_configuration": int(number(header, "PlanarConfiguration", 0)),
        "photometric_interpretation": photometric,
        "bits_allocated": allocated,
        "bits_stored": min(int(number(header, "BitsStored", 0)) or allocated, allocated),
        "pixel_representation": int(number(header, "PixelRepresentation", 0)),
    }


def _check_length(data: bytes, options: dict[str, Any], byte_order: str) -> None:
    samples = 2 if options["photometric_interpretation"] == "YBR_FULL_422" else options["samples_per_pixel"]
    row = options["columns"] * samples * options["bits_allocated"] / 8
    needed = int(options["rows"] * row)
    if data[:4] == _ITEM_TAG:
        raise UnreadableError("The pixel data is compressed, but the transfer syntax does not say how.", "unsupported")
    if len(data) < needed:
        raise UnreadableError(f"The pixel data is cut short: {len(data):,} of {needed:,} bytes.", "truncated")
    # Spare bytes are padding, or else Columns is wrong, and reading on would shear the film and every angle with it.
    # At the true width, each row is most like the next.
    size = max(options["bits_allocated"] // 8, 1)
    words, width = np.frombuffer(data, f"{byte_order}u{size}", len(data) // size), max(int(row) // size, 1)
    wider = len(words) // options["rows"]
    if width < wider < len(words) and _steps(words, wider).mean() < _steps(words, width).mean():
        raise UnreadableError("The pixel data is longer than Rows and Columns allow, so its shape is unknown.")


def _stored_bits(array: Image, stored: int, high_bit: int) -> Image:
    """The values without the unused bits, which may hold an overlay, and with their sign extended."""
    spare = 8 * array.itemsize - stored
    lowest = -(1 << (stored - 1)) if array.dtype.kind == "i" else 0
    if spare <= 0 or (array.max() < lowest + (1 << stored) and (not lowest or array.min() >= lowest)):
        return array
    masked = array << (spare - min(max(high_bit + 1 - stored, 0), spare))
    masked >>= spare
    # Where Bits Stored is too low, the mask folds bright parts over into dark ones, and so makes jumps. Where the
    # spare bits are no part of the image, it only takes jumps away.
    before, after = _steps(array.ravel(), array.shape[1]), _steps(masked.ravel(), array.shape[1])
    return array if (after > before).sum() > (after != before).sum() / 4 else masked


def _steps(pixels: Image, width: int) -> Floats:
    """How much each of a sample of (n,) pixels differs from the one below it, in rows of that width."""
    every = len(pixels) // _SAMPLES | 1
    return np.abs(pixels[width::every].astype(float) - pixels[:-width:every])


def _grey(colours: Image) -> Image:
    return cv2.cvtColor(np.ascontiguousarray(colours[..., :3]), cv2.COLOR_RGB2GRAY)
