"""ZIP files, as a PACS's export button gives them. They are read in place, and nothing is unpacked to disk.

A file in one is named by a path that leads through it, such as `export.zip/DICOM/IM1`.
"""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, cast

from scolio.errors import UnreadableError
from scolio.image.formats import START_BYTES, format_of
from scolio.image.limits import MAX_ZIP_ENTRIES, check_bytes

_BUFFER = 2**20
"""A parser steps back a few bytes at a time, which an inflating stream could only do by starting again."""


def films_in(archive: zipfile.ZipFile) -> list[str]:
    """The names of its DICOM files or, if it has none, of its pictures. Beside DICOM, those are previews and logos."""
    kinds = {name: _kind(archive, name, entry) for name, entry in _entries(archive).items()}
    wanted = "dicom" if "dicom" in kinds.values() else "picture"
    return [name for name, kind in kinds.items() if kind in (wanted, "unreadable")]


def locate(path: Path) -> tuple[Path, str] | None:
    """The ZIP file that the path leads through, if any, and the name in it."""
    archive = next((parent for parent in path.parents if parent.exists()), None)
    return (archive, path.relative_to(archive).as_posix()) if archive and archive.is_file() else None


@contextmanager
def open_entry(archive: zipfile.ZipFile, name: str) -> Iterator[IO[bytes]]:
    if (entry := _entries(archive).get(name)) is None:
        raise UnreadableError("The ZIP file holds no file of this name.")
    check_bytes(entry.file_size)
    with _open(archive, entry) as stream:
        yield io.BufferedReader(cast(io.RawIOBase, stream), _BUFFER)


def _entries(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """Its files in order, less hidden ones. No name can lead out of a folder, and none is given twice."""
    if len(archive.infolist()) > MAX_ZIP_ENTRIES:
        raise UnreadableError(f"The ZIP file has more than {MAX_ZIP_ENTRIES:,} entries; unpack it first.", "too-large")
    entries: dict[str, zipfile.ZipInfo] = {}
    for number, entry in enumerate(sorted(archive.infolist(), key=lambda entry: entry.filename)):
        parts = [part for part in entry.filename.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        if parts and not entry.filename.endswith(("/", "\\")) and not any(part.startswith(".") for part in parts):
            name = "/".join(parts)
            entries[f"{name}-{number}" if name in entries else name] = entry
    return entries


def _open(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.flag_bits & 1:
        raise UnreadableError("The ZIP file needs a password; unpack it first.", "unsupported")
    # Python puts no bound on what one read of a bzip2 or LZMA entry unpacks.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableError("The ZIP file is compressed by another method than Deflate; unpack it.", "unsupported")
    return archive.open(entry)


def _kind(archive: zipfile.ZipFile, name: str, entry: zipfile.ZipInfo) -> str | None:
    path = PurePosixPath(name.lower())
    if path.name == "dicomdir":
        return None
    try:
        with _open(archive, entry) as stream:
            kind = format_of(stream.read(START_BYTES))
    except Exception:  # reading it as a film will say what is wrong
        return "unreadable"
    if kind == "dicom" or path.suffix == ".dcm":
        return "dicom"
    return "picture" if kind not in (None, "zip") else None
