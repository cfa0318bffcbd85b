"""A first look at the headers: which inputs are films, and which films make a study."""

import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import click
from pydicom import Dataset

from scolio.errors import UnreadableError
from scolio.followup import identity
from scolio.image.formats import peek
from scolio.image.header import check_image, read_header
from scolio.image.own_results import is_own_result
from scolio.image.patient import Filing, filing_of
from scolio.image.streams import opened
from scolio.image.values import text
from scolionode.research.batch.inputs import Input, gather
from scolionode.research.batch.request import Request
from scolionode.research.batch.terminal import progress, tell


@dataclass(frozen=True, slots=True)
class Entry:
    """An input and the little of its header that grouping needs, since an archive has many."""

    input: Input
    filing: Filing | None = None
    """None for a picture, an unreadable file, and one of our own results."""
    accession: str = ""
    own_result: bool = False

    def header(self) -> Dataset | None:
        try:
            return read_header(self.input.path) if self.filing else None
        except UnreadableError:
            return None


Group = tuple[Entry, ...]
"""The films of one study."""


def survey(request: Request) -> tuple[list[Entry], int]:
    """The films, and how many other files were passed over. A named file is never passed over."""
    inputs = gather(request.paths, [folder for folder in (request.out, request.coco) if folder])
    entries = []
    for each in progress(inputs, "Reading headers", "file", delay=2):
        if entry := _entry(each):
            entries.append(entry)
        else:
            tell(f"{each.source}: passed over, since it is not a film")
    if not entries:
        raise click.UsageError("Found no DICOM, PNG or JPEG film to measure, nor a TIFF or BMP one.")
    return entries, len(inputs) - len(entries)


def studies_of(entries: Sequence[Entry]) -> list[Group]:
    """By patient and Study Instance UID, in the order of their first films. Any other film is a study of its own."""
    by_uid: dict[object, list[int]] = defaultdict(list)
    for index, entry in enumerate(entries):
        by_uid[(entry.filing and entry.filing.study_uid) or index].append(index)
    groups = (
        sorted(group)
        for indices in by_uid.values()
        for group in identity.gather(indices, lambda index: entries[index].filing or Filing())
    )
    return [tuple(entries[index] for index in group) for group in sorted(groups)]


def one_study(entries: Sequence[Entry]) -> Group:
    patients = {entry.filing.patient for entry in entries if entry.filing}
    if any(identity.contradict(*pair) for pair in combinations(patients, 2)):
        raise click.BadParameter("the films are of more than one patient", param_hint="--one-study")
    return tuple(entries)


def filing_of_group(study: Group) -> Filing:
    return identity.merged([entry.filing for entry in study if entry.filing] or [Filing()])


def _entry(each: Input) -> Entry | None:
    """Folders also hold notes, DICOMDIRs, reports and our own captures. A damaged film must not pass for one."""
    may_be_other = each.found and not each.named_like_film
    try:
        if may_be_other and not each.named_like_zip and _is_document(Path(each.path)):
            return None
        with opened(each.path) as stream:
            if (kind := peek(stream)) != "dicom":
                return None if may_be_other and not kind else Entry(each)
            header = read_header(stream)
    except UnreadableError as error:
        return None if may_be_other and error.code == "not-an-image" else Entry(each)
    if each.found and (is_own_result(header) or not _holds_image(header)):
        return None
    if is_own_result(header):
        return Entry(each, own_result=True)
    return Entry(each, filing_of(header), text(header, "AccessionNumber"))


def _is_document(path: Path) -> bool:
    try:
        return path.is_file() and zipfile.is_zipfile(path)
    except OSError:
        return False


def _holds_image(header: Dataset) -> bool:
    try:
        check_image(header)
    except UnreadableError as error:
        return error.code != "not-an-image"
    return True
