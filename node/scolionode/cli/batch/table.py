"""The CSV: one row for each input, safe to open in a spreadsheet."""

import csv
from typing import TextIO

from scolio.image.values import values
from scolionode.cli.batch.outcome import Outcome

_ABOUT = ("source", "status", "max_cobb", "severity", "warnings", "conditions", "reason_code", "reason")
_ATTRIBUTES = {
    "patient_id": "PatientID",
    "accession": "AccessionNumber",
    "study_date": "StudyDate",
    "series_description": "SeriesDescription",
    "sop_instance_uid": "SOPInstanceUID",
}
_CURVE = ("cobb", "uncertainty", "convexity", "region", "upper_end", "apex", "lower_end", "vwi")
_CURVES = 4
_COLUMNS = (
    *_ABOUT,
    *_ATTRIBUTES,
    "curves",
    *(f"curve{number}_{key}" for number in range(1, _CURVES + 1) for key in _CURVE),
    "comparison",
    "model_version",
)


class Table:
    """Each row is flushed, so that an interrupted run keeps what it measured."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._writer = csv.DictWriter(file, _COLUMNS, extrasaction="ignore", quoting=csv.QUOTE_NONNUMERIC)
        csv.writer(file).writerow(_COLUMNS)

    def add(self, outcome: Outcome) -> None:
        assessment = outcome.assessment
        row = assessment.to_dict() | {
            "warnings": " ".join(warning.code for warning in assessment.warnings),
            "conditions": " ".join(assessment.conditions),
            "curves": len(assessment.curves) if assessment.status == "measured" else None,
            "comparison": outcome.comparison and outcome.comparison.summary,
        }
        if (header := outcome.header) is not None:
            row |= {column: "\\".join(map(str, values(header, name))) for column, name in _ATTRIBUTES.items()}
        for number, curve in enumerate(sorted(assessment.curves, key=lambda curve: -curve.cobb), 1):
            row |= {f"curve{number}_{key}": getattr(curve, key) for key in _CURVE}
        self._writer.writerow({column: _cell(value) for column, value in row.items()})
        self._file.flush()


def _cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe.

    So does text after a semicolon, where a spreadsheet set for another locale starts a new cell.
    """
    if not isinstance(value, str):
        return value
    parts = "".join(letter if letter.isprintable() else " " for letter in value).split(";")
    return ";".join("'" * part.lstrip(' "').startswith(("=", "+", "-", "@")) + part for part in parts)
