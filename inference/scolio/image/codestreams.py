"""Checks a compressed frame before a decoder sees it.

A decoder allocates what the stream claims, whatever the header said, and some fill in what is missing with grey.
"""

import struct

from pydicom import uid

from scolio.errors import UnreadableError
from scolio.image.limits import check_shape

_JPEG_FRAME_MARKERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
_J2K_START = b"\xff\x4f\xff\x51"
_END = b"\xff\xd9"


def checked(frame: bytes, syntax: uid.UID, shape: tuple[int, int, int]) -> bytes:
    """The bare codestream, if it is whole and has the header's rows, columns and samples."""
    if syntax == uid.RLELossless:
        return frame
    if syntax in uid.JPEG2000TransferSyntaxes:
        # Some writers wrap the codestream in a JP2 file.
        frame = frame[frame.index(_J2K_START) :]
        right, bottom, left, top, samples = struct.unpack_from(">4L16xH", frame, 8)
        rows, columns, data = bottom - top, right - left, 0
    else:
        data = _jpeg_frame_header(frame)
        rows, columns, samples = struct.unpack_from(">HHB", frame, data + 5)
    check_shape(rows, columns)
    if (rows, columns, samples) != shape:
        raise UnreadableError("The compressed image does not have the size that the header states.")
    if frame.rfind(_END) < data:
        raise UnreadableError("The compressed pixel data is cut short.", "truncated")
    return frame


def precision(frame: bytes, syntax: uid.UID, samples: int) -> int:
    """The bits of one sample, as a checked codestream states them."""
    if syntax == uid.RLELossless:
        return 8 * (frame[0] // samples)  # It has a segment for each byte of each sample.
    if syntax in uid.JPEG2000TransferSyntaxes:
        return (frame[42] & 0x7F) + 1
    return frame[_jpeg_frame_header(frame) + 4]


def _jpeg_frame_header(frame: bytes) -> int:
    """The offset of the marker that states the size."""
    offset = 2
    while (marker := frame[offset + 1]) not in _JPEG_FRAME_MARKERS:
        offset += 1 if marker == 0xFF else 2 + int.from_bytes(frame[offset + 2 : offset + 4])
    return offset
