"""From stored values to brightness from 0 to 1, bone bright: the grey-scale pipeline of PS3.3 C.11.

The pipeline runs once over the levels that a film holds, not over its pixels.
"""

import cv2
import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_windowing

from scolio.arrays import Floats, Image
from scolio.image.values import for_frame, items, number, numbers, text, values

_MOST_CLIPPED = 0.6
"""A window or VOI LUT that flattens a larger share of a film was not made for it, and is ignored."""
_OUTLIERS = 0.0005
"""The share of pixels at each end, such as markers and dead pixels, that does not set the range of a bare film."""
_STRIP = 64


def brightness(stored: Image, header: Dataset, padding: Image | None = None) -> Floats:
    """(rows, columns) float32. Pixels under the mask `padding` are black, and have no say in the range."""
    levels, index = _levels(stored)
    counted = None if padding is None else (~padding).view(np.uint8)
    counts = cv2.calcHist([index], [0], counted, [len(levels)], [0, len(levels)]).ravel().astype(np.int64)
    table = _table(levels, counts, header).astype(np.float32)
    pixels = np.empty(stored.shape, np.float32)
    # NumPy widens indices to 8 bytes each; in strips, they stay in the cache.
    for top in range(0, len(index), _STRIP):
        table.take(index[top : top + _STRIP], out=pixels[top : top + _STRIP], mode="clip")
    if padding is not None:
        pixels[padding] = 0
    return pixels


def padding_range(header: Dataset, dtype: np.dtype) -> tuple[int, int] | None:
    """The stored values that are no part of the image. Writers mix up US and SS, so the pixels' type decides."""
    ends = numbers(header, "PixelPaddingValue")[:1]
    if not ends or dtype.kind == "f" or not text(header, "PhotometricInterpretation").startswith("MONOCHROME"):
        return None
    ends += numbers(header, "PixelPaddingRangeLimit")[:1]
    typed = np.array(ends, np.int64).astype(np.int16 if dtype.kind == "i" else np.uint16)
    return int(typed.min()), int(typed.max())


def _levels(stored: Image) -> tuple[Floats, Image]:
    """Rising values, and each pixel's index into them."""
    low, high = stored.min(), stored.max()
    if stored.dtype.kind != "f":
        return np.arange(int(low), int(high) + 1, dtype=float), (stored - low).view(f"u{stored.itemsize}")
    scale = 0xFFFF / (float(high - low) or 1)
    return np.linspace(float(low), float(high), 0x10000), np.rint((stored - low) * scale).astype(np.uint16)


def _table(levels: Floats, counts: Image, header: Dataset) -> Floats:
    """The brightness of each level, given how many pixels have it."""
    photometric = text(header, "PhotometricInterpretation")
    inverse = photometric == "MONOCHROME1" or text(header, "PresentationLUTShape") == "INVERSE"
    if not photometric.startswith("MONOCHROME"):
        return _stretched(levels, counts, 0)
    raw = text(header, "PresentationIntentType") == "FOR PROCESSING"
    if raw and (sign := number(header, "PixelIntensityRelationshipSign", 0)):
        inverse = sign > 0
    if raw and text(header, "PixelIntensityRelationship") == "LIN":
        # Thickness is the logarithm of the dose, and shown films follow thickness.
        dose = levels - min(levels[0], 0) if inverse else 2 ** number(header, "BitsStored", 16) - 1 - levels
        return _stretched(-np.log1p(np.maximum(dose, 0)), counts, _OUTLIERS)
    table = levels if raw else _modality(levels, header)
    shown = None if raw else _values_of_interest(table, header)
    if shown is not None and _clipped(shown, counts) <= _MOST_CLIPPED:
        table = _stretched(shown, counts, 0)
    else:
        table = _stretched(table, counts, _OUTLIERS if len(levels) > 256 else 0)
    if not raw and (lut := _lut(header, "PresentationLUTSequence")):
        return _stretched(lut[1][np.rint(table * (len(lut[1]) - 1)).astype(int)], counts, 0)
    return 1 - table if inverse and table.any() else table


def _modality(levels: Floats, header: Dataset) -> Floats:
    if lut := _lut(header, "ModalityLUTSequence"):
        return _looked_up(levels, *lut)
    rescale = for_frame(header, "PixelValueTransformationSequence")
    return levels * (number(rescale, "RescaleSlope", 1) or 1) + number(rescale, "RescaleIntercept", 0)


def _values_of_interest(table: Floats, header: Dataset) -> Floats | None:
    """The values through the first usable VOI LUT, or else the first window."""
    given = for_frame(header, "FrameVOILUTSequence")
    if lut := _lut(given, "VOILUTSequence", header):
        return _looked_up(table, *lut)
    centres, width = numbers(given, "WindowCenter"), number(given, "WindowWidth", 0)
    if not centres or width <= 0:
        return None
    function = text(given, "VOILUTFunction")
    if function not in ("SIGMOID", "LINEAR_EXACT"):
        function = "LINEAR" if width > 1 else "LINEAR_EXACT"
    window = Dataset()
    window.PhotometricInterpretation, window.BitsStored, window.PixelRepresentation = "MONOCHROME2", 16, 0
    window.WindowCenter, window.WindowWidth, window.VOILUTFunction = f"{centres[0]:.8g}", f"{width:.8g}", function
    with np.errstate(over="ignore"):
        return np.rint(apply_windowing(table, window))


def _lut(holder: Dataset, sequence: str, header: Dataset | None = None) -> tuple[int, Floats] | None:
    """The first value mapped and the entries of the first item that has both.

    pydicom's own look-up wraps around on an 8-bit table with more than 256 entries.
    """
    big = (header or holder).file_meta.TransferSyntaxUID.is_little_endian is False
    for item in items(holder, sequence):
        descriptor, data = numbers(item, "LUTDescriptor"), values(item, "LUTData")
        if len(descriptor) != 3 or not data:
            continue
        count = int(descriptor[0]) % 0x10000 or 0x10000
        if isinstance(words := data[0], bytes):
            packed = descriptor[2] <= 8 and len(words) <= count + 1
            entries = np.frombuffer(words, "u1" if packed else ">u2" if big else "<u2")
        else:
            entries = np.array(data) % 0x10000
        if len(entries) >= count > 1:
            return int(descriptor[1]), entries[:count].astype(float)
    return None


def _looked_up(table: Floats, first: int, entries: Floats) -> Floats:
    # A negative first value is often written as unsigned.
    first -= 0x10000 * (first >= 0x8000 and first > table.max())
    return entries[np.clip(np.rint(table) - first, 0, len(entries) - 1).astype(int)]


def _clipped(shown: Floats, counts: Image) -> float:
    """The share of pixels that become black or white, of those that were neither."""
    present = np.flatnonzero(counts)[1:-1]
    flat = (shown[present] == shown.min()) | (shown[present] == shown.max())
    return float(counts[present][flat].sum() / counts[present].sum()) if len(present) else float(np.ptp(shown) == 0)


def _stretched(table: Floats, counts: Image, outliers: float) -> Floats:
    """The table scaled so that the film's pixels span 0 to 1; all 0 for a blank film."""
    low, high = table.min(), table.max()
    if counts.any():
        ends = np.quantile(table, [outliers, 1 - outliers], weights=counts, method="inverted_cdf")
        low, high = ends if ends[0] < ends[1] else (low, high)
    return np.clip((table - low) / (high - low or 1), 0, 1)
