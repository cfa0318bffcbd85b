"""Priors that the user names: reports of ours, or films."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from pydicom import Dataset, dcmread

from scolio.errors import UnreadableError
from scolio.followup.eligibility import objection
from scolio.followup.prior import DatedFilm
from scolio.image.header import read_header
from scolio.image.values import text
from scolio.measurements.film import FilmReport
from scolio.study import assemble
from scolionode.dicom.identity import is_own_result
from scolionode.dicom.private_block import ReportError, read_study
from scolionode.pipeline.priors.records import dated_film, prior_in
from scolionode.pipeline.studies import report_studies
from scolionode.pipeline.tasks import Film, Setup, Study


class PriorError(Exception):
    """The file cannot serve as a prior. The message is one line and names no patient."""


def load_priors(paths: Sequence[Path], setup: Setup | None) -> tuple[DatedFilm, ...]:
    """Films are measured with `setup`, those of one study together. Raises `PriorError` or `ModelError`."""
    priors: list[DatedFilm] = []
    studies: dict[tuple[str, ...], list[Film]] = {}
    for path in paths:
        if setup and (study := _study_of_film(path)):
            studies.setdefault(study, []).append(Film(path))
        else:
            priors.append(_report(path))
    if setup and studies:
        with closing(report_studies(setup, (Study(tuple(films)) for films in studies.values()))) as outcomes:
            for outcome in outcomes:
                main = outcome.report.main_film or 0
                film, header = outcome.report.films[main], outcome.headers[main]
                if film.status == "failed" or header is None:
                    raise PriorError(film.reason or "The film cannot be read.")
                priors.append(dated_film(outcome.report, header))
    return tuple(priors)


def check_prior(prior: DatedFilm, header: Dataset | None) -> None:
    """Raises `PriorError` unless the prior is the same patient's, and earlier than the film with this header."""
    if header is None:
        raise PriorError("Not compared: a PNG or JPEG names no patient and no date. Give the DICOM file.")
    unmeasured = assemble([FilmReport(status="skipped", uid=text(header, "SOPInstanceUID"))], "")
    if why := objection(dated_film(unmeasured, header), prior):
        raise PriorError(f"Not compared: {why}.")
    if prior.rejected or prior.film.never_prior:
        raise PriorError("Not compared: a reviewer has ruled that report out as a prior.")


def _study_of_film(path: Path) -> tuple[str, ...] | None:
    """None for a DICOM file that is no film."""
    try:
        header = read_header(path)
    except UnreadableError as error:
        raise PriorError(f"It is neither a report from scolionode nor a DICOM film. {error}") from None
    if is_own_result(header) or "Rows" not in header:
        return None
    return tuple(text(header, keyword) for keyword in ("PatientID", "IssuerOfPatientID", "StudyInstanceUID"))


def _report(path: Path) -> DatedFilm:
    try:
        read_study(path)  # It names the cause when the file is missing, damaged or of another kind.
        return prior_in(dcmread(path, force=True))
    except ReportError as error:
        raise PriorError(str(error)) from None
