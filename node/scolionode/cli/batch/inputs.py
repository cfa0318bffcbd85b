"""Which files a call means, and a name for each that no other has."""

import itertools
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

OVERLAY = ".overlay.png"

_FILM_SUFFIXES = {"", ".dcm", ".dicom", ".dic", ".ima", ".png", ".jpg", ".jpeg", ".jp2", ".tif", ".tiff", ".bmp"}
_LONGEST_NAME = 200
"""Bytes; it leaves room for a number and a suffix in a file system's 255."""


@dataclass(frozen=True)
class Input:
    path: str
    name: PurePosixPath
    """The path under the folder that it was found in, or the file's name."""
    found: bool
    """In a folder, rather than named."""

    @property
    def source(self) -> str:
        """The path as text that can be printed and saved, whatever bytes it holds."""
        return os.fsencode(self.path).decode(errors="backslashreplace")

    @property
    def shown(self) -> str:
        """The path for a terminal, which would obey the control characters in a name."""
        return self.source if self.source.isprintable() else ascii(self.source)

    @property
    def named_like_film(self) -> bool:
        """DICOM files often have no suffix, or end in a number of their UID."""
        return self.name.suffix.lower() in _FILM_SUFFIXES or self.name.suffix[1:].isdigit()


def gather(paths: Sequence[str], outputs: Collection[Path]) -> list[Input]:
    """Files in the order given, and each folder's files sorted, less hidden ones and those in `outputs`."""
    skipped = {folder.resolve() for folder in outputs}
    inputs: list[Input] = []
    for path in paths:
        if Path(path).is_dir():
            inputs += [Input(str(f), PurePosixPath(f.relative_to(path)), True) for f in _walk(Path(path), skipped)]
        else:
            inputs.append(Input(path, PurePosixPath(Path(path).name), False))
    return inputs


def _walk(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    """A folder that cannot be listed is yielded itself, and so is reported as unreadable."""
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        yield folder
        return
    above = skipped | {folder.resolve()}
    for entry in entries:
        if entry.name.startswith(".") or entry.name.endswith(OVERLAY):
            continue
        if not os.path.isdir(entry):  # noqa: PTH112 - Path.is_dir raises where access is denied
            yield entry
        elif entry.resolve() not in above:
            yield from _walk(entry, above)


class Names:
    """Hands out each name once, numbering repeats. Names that differ only in case count as the same."""

    def __init__(self, exists: Callable[[str], bool] = lambda _: False) -> None:
        self._exists = exists
        self._taken: set[str] = set()

    def claim(self, wanted: PurePosixPath) -> str:
        short = str(wanted.parent / os.fsencode(wanted.name or "input")[:_LONGEST_NAME].decode(errors="ignore"))
        numbered = itertools.chain([short], (f"{short}-{number}" for number in itertools.count(2)))
        name = next(name for name in numbered if name.casefold() not in self._taken and not self._exists(name))
        self._taken.add(name.casefold())
        return name
