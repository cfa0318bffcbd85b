"""A first look at the headers: which inputs are films, and which films make a study."""

import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import click
from pydicom import Dataset

from scolio.errors import UnreadableError
from scolio.followup.prior import Patient
from scolio.image.formats import peek
from scolio.image.header import check_image, read_header
from scolio.image.patient import day
from scolio.image.streams import opened
from scolio.image.values import text
from scolionode.cli.batch.inputs import Input, gather
from scolionode.cli.batch.request import Request
from scolionode.cli.batch.terminal import progress, tell
from scolionode.dicom.identity import is_own_result
from scolionode.dicom.subject import patient_of
from scolionode.spool.folding import fold


@dataclass(frozen=True, slots=True)
class Entry:
    """An input and the little of its header that grouping needs, since an archive has many."""

    input: Input
    patient: Patient | None = None
    """None for a picture, an unreadable file, and one of our own results."""
    name: str = ""
    study_uid: str = ""
    accession: str = ""
    day: date | None = None
    own_result: bool = False

    def header(self) -> Dataset | None:
        try:
            return read_header(self.input.path) if self.patient else None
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
    groups: dict[object, list[Entry]] = defaultdict(list)
    for index, entry in enumerate(entries):
        groups[(_person(entry), entry.study_uid) if entry.study_uid else index].append(entry)
    return list(map(tuple, groups.values()))


def one_study(entries: Sequence[Entry]) -> Group:
    if len({_person(entry) for entry in entries if entry.patient}) > 1:
        raise click.BadParameter("the films are of more than one patient", param_hint="--one-study")
    return tuple(entries)


def _person(entry: Entry) -> tuple[Patient | None, str]:
    return entry.patient, entry.name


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
    study = text(header, "StudyInstanceUID"), text(header, "AccessionNumber"), day(header, "StudyDate")
    return Entry(each, patient_of(header), fold(text(header, "PatientName")), *study)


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
