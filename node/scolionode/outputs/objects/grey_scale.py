"""The film's grey-scale transforms, which a presentation state must repeat because it overrides the film's own."""

import numpy as np
from pydicom import Dataset
from pydicom.valuerep import format_number_as_ds

from scolio.image.values import for_frame, items, number, numbers, text, values


def grey_transforms(source: Dataset, negative: bool) -> Dataset:
    """The Modality LUT, Softcopy VOI LUT and Presentation LUT modules. Empty and invalid values are left out.

    `negative` says that the film shows bone dark when its header is obeyed.
    """
    rescale, given = for_frame(source, "PixelValueTransformationSequence"), for_frame(source, "FrameVOILUTSequence")
    greys, voi = Dataset(), Dataset()
    slope, intercept = number(rescale, "RescaleSlope", 1.0) or 1.0, number(rescale, "RescaleIntercept", 0.0)
    if table := _table(source, "ModalityLUTSequence"):
        table.ModalityLUTType = "US"
        greys.ModalityLUTSequence = [table]
    elif (slope, intercept) != (1, 0):
        greys.RescaleSlope, greys.RescaleIntercept = format_number_as_ds(slope), format_number_as_ds(intercept)
        greys.RescaleType = "US"
    centres, width = numbers(given, "WindowCenter"), number(given, "WindowWidth", 0.0)
    if table := _table(source, "VOILUTSequence"):
        voi.VOILUTSequence = [table]
    elif centres and width >= 1:
        voi.WindowCenter, voi.WindowWidth = format_number_as_ds(centres[0]), format_number_as_ds(width)
        if (function := text(given, "VOILUTFunction")) in ("SIGMOID", "LINEAR_EXACT"):
            voi.VOILUTFunction = function
    if voi:
        greys.SoftcopyVOILUTSequence = [voi]
    inverse = text(source, "PhotometricInterpretation") == "MONOCHROME1"
    inverse |= text(source, "PresentationLUTShape") == "INVERSE"
    greys.PresentationLUTShape = "IDENTITY" if inverse == negative else "INVERSE"
    return greys


def _table(source: Dataset, keyword: str) -> Dataset | None:
    """The first whole look-up table, with its VRs made explicit."""
    for item in items(source, keyword):
        descriptor, data = [int(value) for value in numbers(item, "LUTDescriptor")], values(item, "LUTData")
        if len(descriptor) != 3 or not data:
            continue
        count = descriptor[0] % 0x10000 or 0x10000
        if isinstance(words := data[0], bytes):
            word = "u1" if len(words) < 2 * count else ">u2" if source.original_encoding[1] is False else "<u2"
            entries = np.frombuffer(words, word, len(words) // np.dtype(word).itemsize)
        else:
            entries = np.array(data)
        if len(entries) >= count:
            table = Dataset()
            table.add_new("LUTDescriptor", "SS" if descriptor[1] < 0 else "US", [count % 0x10000, *descriptor[1:]])
            table.add_new("LUTData", "OW", entries[:count].astype("<u2").tobytes())
            return table
    return None
