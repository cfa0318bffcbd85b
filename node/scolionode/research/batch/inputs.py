"""Which files a call means, and a name for each that no other has."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from scolio.image.streams import unpacked

OVERLAY = ".overlay.png"

_FILM_SUFFIXES = {"", ".dcm", ".dicom", ".dic", ".ima", ".png", ".jpg", ".jpeg", ".jp2", ".tif", ".tiff", ".bmp"}


@dataclass(frozen=True, slots=True)
class Input:
    path: str
    name: PurePosixPath
    """The path under the folder that it was found in, or the file's name."""
    found: bool
    """In a folder or a ZIP file, rather than named."""

    @property
    def source(self) -> str:
        """The path as text that can be printed and saved, whatever bytes it holds."""
        return os.fsencode(self.path).decode(errors="backslashreplace")

    @property
    def named_like_film(self) -> bool:
        """DICOM files often have no suffix, or end in a number of their UID."""
        return self.name.suffix.lower() in _FILM_SUFFIXES or self.name.suffix[1:].isdigit()

    @property
    def named_like_zip(self) -> bool:
        return self.name.suffix.lower() == ".zip"


def gather(paths: Sequence[str], outputs: Collection[Path]) -> list[Input]:
    """Files in the order given, and each folder's files sorted, less hidden ones and those in `outputs`."""
    inputs: list[Input] = []
    for path in paths:
        if Path(path).is_dir():
            files = _walk(Path(path), Path(path).resolve(), {folder.resolve() for folder in outputs})
            inputs += [Input(str(file), PurePosixPath(file.relative_to(path)), True) for file in files]
        else:
            inputs.append(Input(path, PurePosixPath(Path(path).name), False))
    return [film for each in inputs for film in _in_zip(each)]


def _walk(folder: Path, root: Path, seen: set[Path]) -> Iterator[Path]:
    """Each folder once, however many links lead to it. One that cannot be listed is yielded, to be reported."""
    seen.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        yield folder
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name.endswith(OVERLAY):
            continue
        if not os.path.isdir(entry):  # noqa: PTH112 - Path.is_dir raises where access is denied
            yield entry
        elif (real := entry.resolve()) not in seen and not (entry.is_symlink() and _is_reached(real, root)):
            yield from _walk(entry, root, seen)


def _is_reached(folder: Path, root: Path) -> bool:
    """Whether the walk comes to a folder under its own name."""
    return folder.is_relative_to(root) and not any(part.startswith(".") for part in folder.relative_to(root).parts)


def _in_zip(each: Input) -> list[Input]:
    """In a folder, only a file so named is opened as a ZIP: office documents are ZIP files with pictures too."""
    paths = [each.path] if each.found and not each.named_like_zip else unpacked(each.path)
    if paths == [each.path]:
        return [each]
    return [Input(path, each.name.with_suffix("") / path.removeprefix(f"{each.path}/"), True) for path in paths]
