"""Knows a file by its first bytes."""

import re
from typing import IO, Literal

Format = Literal["dicom", "png", "jpeg", "tiff", "bmp", "zip"]

START_BYTES = 132
_STARTS: dict[Format, bytes] = {
    # DICOM comes first, since its preamble may be a TIFF header. A bare data set starts with group 2 or 8.
    "dicom": rb".{128}DICM|\x02\x00|\x08\x00|\x00\x08",
    "png": rb"\x89PNG",
    "jpeg": rb"\xff\xd8\xff",
    "tiff": rb"II[*+]\x00|MM\x00[*+]",
    "bmp": rb"BM.{13}\x00\x00\x00",
    "zip": rb"PK\x03\x04|PK\x05\x06",
}


def format_of(start: bytes) -> Format | None:
    return next((name for name, pattern in _STARTS.items() if re.match(pattern, start, re.DOTALL)), None)


def peek(stream: IO[bytes]) -> Format | None:
    """The format of a stream that is at its start, where it is left."""
    start = stream.read(START_BYTES)
    stream.seek(0)
    return format_of(start)
