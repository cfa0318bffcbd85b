"""A first look at the headers: which inputs are films, and which films make a study."""

import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from pydicom import Dataset

from scolio.errors import UnreadableError
from scolio.followup import identity
from scolio.image.formats import peek
from scolio.image.header import check_image, read_header
from scolio.image.own_results import is_own_result
from scolio.image.patient import Filing, filing_of
from scolio.image.streams import opened
from scolio.image.values import text
from scolionode.dicom.subject import unit_of
from scolionode.research.batch.inputs import Input, gather
from scolionode.research.batch.request import Request
from scolionode.research.batch.terminal import Terminal
from scolionode.research.errors import CallError


@dataclass(frozen=True, slots=True)
class SurveyedFile:
    """An input and the little of its header that grouping needs, since an archive has many."""

    input: Input
    filing: Filing | None = None
    """None for a picture, an unreadable file, and one of our own results."""
    accession: str = ""
    xray_unit: str = ""
    own_result: bool = False

    def header(self) -> Dataset | None:
        try:
            return read_header(self.input.path) if self.filing else None
        except UnreadableError:
            return None


SurveyedStudy = tuple[SurveyedFile, ...]
"""The films of one study."""


def survey(request: Request, terminal: Terminal) -> tuple[list[SurveyedFile], int]:
    """The films, and how many other files were skipped. A named file is never skipped."""
    inputs = gather(request.paths, [folder for folder in (request.out, request.coco) if folder])
    files = []
    for each in terminal.progress(inputs, "Reading headers", "file", delay=2):
        if file := surveyed(each):
            files.append(file)
        else:
            terminal.tell(f"{each.source}: skipped, since it is not a film")
    if not files:
        raise CallError("Found no DICOM, PNG or JPEG film to measure, nor a TIFF or BMP one.")
    return files, len(inputs) - len(files)


def studies_of(files: Sequence[SurveyedFile]) -> list[SurveyedStudy]:
    """By patient and Study Instance UID, in the order of their first films. Any other film is a study of its own."""
    by_uid: dict[object, list[int]] = defaultdict(list)
    for index, file in enumerate(files):
        by_uid[(file.filing and file.filing.study_uid) or index].append(index)
    groups = (
        sorted(group)
        for indices in by_uid.values()
        for group in identity.gather(indices, lambda index: files[index].filing or Filing())
    )
    return [tuple(files[index] for index in group) for group in sorted(groups)]


def one_study(files: Sequence[SurveyedFile]) -> SurveyedStudy:
    patients = {file.filing.patient for file in files if file.filing}
    if any(identity.contradict(*pair) for pair in combinations(patients, 2)):
        raise CallError("the films are of more than one patient", "--one-study")
    return tuple(files)


def filing_of_study(study: SurveyedStudy) -> Filing:
    return identity.merged([file.filing for file in study if file.filing] or [Filing()])


def surveyed(each: Input) -> SurveyedFile | None:
    """Folders also hold notes, DICOMDIRs, reports and our own captures. A damaged film must not pass for one."""
    may_be_other = each.found and not each.named_like_film
    try:
        if may_be_other and not each.named_like_zip and _is_document(Path(each.path)):
            return None
        with opened(each.path) as stream:
            if (kind := peek(stream)) != "dicom":
                return None if may_be_other and not kind else SurveyedFile(each)
            header = read_header(stream)
    except UnreadableError as error:
        return None if may_be_other and error.code == "not-an-image" else SurveyedFile(each)
    if each.found and (is_own_result(header) or not _holds_image(header)):
        return None
    if is_own_result(header):
        return SurveyedFile(each, own_result=True)
    return SurveyedFile(each, filing_of(header), text(header, "AccessionNumber"), unit_of(header))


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
