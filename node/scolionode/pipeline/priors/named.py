"""A comparison with a report that the user names."""

from pathlib import Path

from pydicom import Dataset

from scolio.followup.comparison import Comparison
from scolio.followup.eligibility import objection
from scolio.followup.prior import Report
from scolio.followup.rule import compare
from scolio.image.radiograph import Radiograph
from scolio.measurements.assessment import Assessment
from scolionode.dicom.private_block import ReportError, read_report, report_of


class PriorError(Exception):
    """The report cannot serve as a prior. The message is one line and names no patient."""


def load_prior(path: Path) -> Report:
    try:
        return read_report(path)
    except ReportError as error:
        raise PriorError(str(error)) from None


def compare_with(
    prior: Report, header: Dataset | None, radiograph: Radiograph, assessment: Assessment
) -> Comparison | None:
    """None when the film is not measured. Raises `PriorError` unless the prior is the same patient's, and earlier."""
    if header is None:
        raise PriorError("Not compared: a PNG or JPEG names no patient and no date. Give the DICOM file.")
    today = report_of(header, radiograph, assessment)
    if why := objection(today, prior):
        raise PriorError(f"Not compared: {why}.")
    return compare(today, [prior])
