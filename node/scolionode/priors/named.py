"""Priors that the user names: reports of ours, or films."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from pydicom import Dataset, dcmread

from scolio.errors import UnreadableError
from scolio.followup.eligibility import objection, ruled_out
from scolio.followup.facts import StudyFacts
from scolio.followup.identity import gather
from scolio.image.header import read_header
from scolio.image.own_results import is_own_result
from scolio.image.patient import Filing, filing_of
from scolionode.dicom.private_block import ReportError, read_study
from scolionode.engine.studies import report_studies
from scolionode.engine.tasks import FilmFile, Setup, StudyFiles
from scolionode.priors.reports import SentReport, sent_report, standing


class PriorError(Exception):
    """The file cannot serve as a prior. The message is one line and names no patient."""


def load_priors(paths: Sequence[Path], setup: Setup | None) -> tuple[StudyFacts, ...]:
    """Films are measured with `setup`, those of one study together. Raises `PriorError` or `ModelError`."""
    reports, films = [], defaultdict(list)
    for path in paths:
        if setup and (filing := _filing_of_film(path)):
            films[filing.study_uid].append((filing, FilmFile(path, str(path))))
        else:
            reports.append(_report(path))
    priors = [each.facts for each in standing(reports)]
    if setup and films:
        groups = (group for study in films.values() for group in gather(study, lambda each: each[0]))
        studies = (StudyFiles(tuple(file for _, file in group)) for group in groups)
        with closing(report_studies(setup, studies)) as outcomes:
            for outcome in outcomes:
                if (film := outcome.facts.main.film).status == "failed":
                    raise PriorError(film.reason or "The film cannot be read.")
                priors.append(outcome.facts)
    return tuple(priors)


def check_prior(prior: StudyFacts, header: Dataset | None) -> None:
    """Raises `PriorError` unless the prior is the same patient's, and earlier than the film with this header."""
    if header is None:
        raise PriorError("Not compared: a PNG or JPEG names no patient and no date. Give the DICOM file.")
    if why := objection(filing_of(header), prior.filing):
        raise PriorError(f"Not compared: {why}.")
    if ruled_out(prior.main.film):
        raise PriorError("Not compared: a reviewer has ruled that report out as a prior.")


def _filing_of_film(path: Path) -> Filing | None:
    """None for a DICOM file that is no film."""
    try:
        header = read_header(path)
    except UnreadableError as error:
        raise PriorError(f"It is neither a report from scolionode nor a DICOM film. {error}") from None
    if is_own_result(header) or "Rows" not in header:
        return None
    return filing_of(header)


def _report(path: Path) -> SentReport:
    try:
        read_study(path)  # It names the cause when the file is missing, damaged or of another kind.
        return sent_report(dcmread(path, force=True))
    except ReportError as error:
        raise PriorError(str(error)) from None
