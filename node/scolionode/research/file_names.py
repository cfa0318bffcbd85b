"""Names for output files, since none is ever overwritten."""

import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from scolionode.research.errors import CallError

_LONGEST_NAME = 200
"""Bytes; it leaves room for a number and a suffix in a file system's 255."""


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


def numbered(path: Path) -> Iterator[Path]:
    """The path, then the same with -2, -3 and so on before its suffix."""
    return itertools.chain([path], (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2)))


def unused(path: Path) -> Path:
    return next(each for each in numbered(path) if not each.exists())


def new_file(path: Path, option: str) -> Path:
    """A name that the user gave is not changed."""
    if path.exists():
        raise CallError("the file exists; give a new name", option)
    return path


def save_page(page: str, path: Path) -> Path:
    """Under the first free name."""
    path = unused(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, "utf-8")
    return path
