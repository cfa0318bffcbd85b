"""Whether a long film was joined from several exposures."""

from pydicom import Dataset

from scolio.image.descriptions import plain, words
from scolio.image.values import items, text

_STITCHED = words(r"COMPOSED|COMPOSITE|STITCH\w*|PASTED|MERGED")


def parts(header: Dataset) -> tuple[str, ...]:
    """The SOP Instance UIDs of its exposures. A film with one source is only a processed copy of it."""
    sources = {text(item, "ReferencedSOPInstanceUID") for item in items(header, "SourceImageSequence")} - {""}
    return tuple(sorted(sources)) if len(sources) > 1 else ()


def is_stitched(header: Dataset) -> bool:
    """Some units also write `STITCHING` on the exposures, which are `ORIGINAL`."""
    image_type = plain(text(header, "ImageType"))
    found = _STITCHED.search(image_type)
    exposure = found and found[0] == "STITCHING" and image_type.startswith("ORIGINAL")
    return bool(parts(header) or (found and not exposure))
