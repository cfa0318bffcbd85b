"""How large an input may be. The limits lie far above real films, and are checked before anything is decoded."""

from pydicom import Dataset

from scolio.errors import UnreadableError
from scolio.image.values import number

MAX_PIXELS = 120_000_000
MAX_BYTES = 512 * 2**20
"""Of a file, and of its decoded pixels."""
MAX_ZIP_ENTRIES = 10_000


def decoded_bytes(header: Dataset) -> int:
    """The size that the header claims for one decoded frame."""
    size = number(header, "BitsAllocated", 16) / 8 * number(header, "SamplesPerPixel", 1)
    return int(size * number(header, "Rows", 0) * number(header, "Columns", 0))


def check_pixels(header: Dataset) -> None:
    """Raise `UnreadableError` if the header claims an image past the limits."""
    check_shape(int(number(header, "Rows", 0)), int(number(header, "Columns", 0)))
    check_bytes(decoded_bytes(header), "The decoded image")


def check_shape(rows: int, columns: int) -> None:
    if rows * columns > MAX_PIXELS:
        raise UnreadableError(
            f"The image has {rows:,} by {columns:,} pixels; the limit is {MAX_PIXELS // 10**6} megapixels.", "too-large"
        )


def check_bytes(size: int, what: str = "The file") -> None:
    if size > MAX_BYTES:
        raise UnreadableError(f"{what} is larger than the limit of {MAX_BYTES >> 20} MB.", "too-large")
