"""What a header says about the images that a film was made from: stitched from several, or copied from one."""

import re

from pydicom import Dataset, uid

from scolio.image.values import items, text

_STITCHED = re.compile(r"(?<![A-Z])(?:COMPOSED|COMPOSITE|STITCH[A-Z]*|PASTED|MERGED)(?![A-Z])")
_SCREEN = re.compile(r"SCREEN.?(?:SAVE|SHOT|CAP)|SNAPSHOT|KEY.?IMAGE")
_DIGITISED = ("DF", "SD", "SI")
"""The conversion types of a film or a sheet that was scanned."""


def parts(header: Dataset) -> tuple[str, ...]:
    """The SOP Instance UIDs of its exposures."""
    sources = _sources(header)
    return sources if len(sources) > 1 else ()


def copy_of(header: Dataset) -> str:
    """The SOP Instance UID of its one source. That may be the raw exposure, which few PACS keep."""
    sources = _sources(header)
    return sources[0] if len(sources) == 1 else ""


def is_stitched(header: Dataset) -> bool:
    """Some units also write `STITCHING` on the exposures, which are `ORIGINAL`."""
    image_type = text(header, "ImageType")
    found = _STITCHED.search(image_type)
    exposure = found and found[0] == "STITCHING" and image_type.startswith("ORIGINAL")
    return bool(parts(header) or (found and not exposure))


def is_screen_capture(header: Dataset) -> bool:
    """Many viewers mark what they save only by its SOP class, which scanners and stitching software use too."""
    if _SCREEN.search(text(header, "ImageType")):
        return True
    secondary = "Secondary Capture" in uid.UID(text(header, "SOPClassUID")).name
    return secondary and text(header, "ConversionType") not in _DIGITISED and not is_stitched(header)


def _sources(header: Dataset) -> tuple[str, ...]:
    sources = {text(item, "ReferencedSOPInstanceUID") for item in items(header, "SourceImageSequence")}
    return tuple(sorted(sources - {""}))
