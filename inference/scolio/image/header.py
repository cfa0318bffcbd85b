"""Parses a DICOM file in two bounded steps: the header, and the pixel data only once its size is known.

`pydicom.dcmread` inflates a whole file before it looks at it, and allocates whatever length an element claims.
"""

import os
from typing import IO, Any

from pydicom import Dataset, uid
from pydicom.dataelem import RawDataElement
from pydicom.dataset import FileMetaDataset
from pydicom.filereader import read_dataset

from scolio.errors import UnreadableError
from scolio.image.formats import peek
from scolio.image.limits import MAX_BYTES, check_pixels, decoded_bytes
from scolio.image.streams import Budgeted, File, Inflating, opened
from scolio.image.values import number, text

PIXEL_GROUP = 0x7FE00000
_PIXEL_DATA = 0x7FE00010
_LARGEST_ELEMENT = 2 * 2**20
"""Longer header elements, such as overlays and private blobs, are left out. The longest table takes 128 kB."""


def is_dicom(stream: IO[bytes]) -> bool:
    """Whether the stream starts as a DICOM file does, or as a data set with no preamble."""
    return peek(stream) == "dicom"


def read_header(file: File) -> Dataset:
    """Everything before the pixel data, with a transfer syntax in its `file_meta`. Raises `UnreadableError`."""
    with opened(file) as stream:
        return _header(stream)[0]


def parse(stream: IO[bytes]) -> tuple[Dataset, Dataset]:
    """The header, and the elements of the pixel data's group."""
    header, body = _header(stream)
    check_image(header)
    # Twice the size, because compression can lengthen noise.
    body.allowance += min(2 * decoded_bytes(header), MAX_BYTES)
    implicit, little = header.original_encoding
    return header, read_dataset(body, bool(implicit), bool(little), stop_when=lambda tag, *_: tag > _PIXEL_DATA)


def check_image(header: Dataset) -> None:
    """Raise `UnreadableError` unless the header describes one frame of a size within the limits."""
    if not (number(header, "Rows", 0) and number(header, "Columns", 0)):
        kind = uid.UID(text(header, "SOPClassUID") or text(header.file_meta, "MediaStorageSOPClassUID"))
        if "Image Storage" in kind.name:
            raise UnreadableError("The file ends before its image: it is cut short.", "truncated")
        raise UnreadableError("The DICOM object holds no image.", "not-an-image")
    if (frames := number(header, "NumberOfFrames", 1)) > 1:
        raise UnreadableError(f"The image has {frames:.0f} frames; only single films are measured.", "multi-frame")
    check_pixels(header)


def _header(stream: IO[bytes]) -> tuple[Dataset, Any]:
    if not is_dicom(stream):
        raise UnreadableError("The file is not DICOM.", "not-an-image")
    if stream.read(132)[128:] != b"DICM":
        stream.seek(0)
    body: Any = Budgeted(stream)
    meta = FileMetaDataset(read_dataset(body, False, True, stop_when=lambda tag, *_: tag.group != 2))
    if not meta.get("TransferSyntaxUID"):
        meta.TransferSyntaxUID = _evident_syntax(stream)
    syntax = meta.TransferSyntaxUID
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        body = Inflating(stream)
    header = read_dataset(
        body,
        syntax == uid.ImplicitVRLittleEndian,
        syntax != uid.ExplicitVRBigEndian,
        stop_when=lambda tag, *_: tag >= PIXEL_GROUP,
        defer_size=_LARGEST_ELEMENT,
    )
    for tag, element in list(header.items()):
        if isinstance(element, RawDataElement) and element.value is None and element.length:
            del header[tag]
    header.file_meta = meta
    return header, body


def _evident_syntax(stream: IO[bytes]) -> uid.UID:
    """The encoding of the first element, for a file that names none."""
    first = stream.read(6)
    stream.seek(-len(first), os.SEEK_CUR)
    if not (first[4:].isalpha() and first[4:].isupper()):
        return uid.ImplicitVRLittleEndian
    return uid.ExplicitVRBigEndian if first[:2] == b"\x00\x08" else uid.ExplicitVRLittleEndian
