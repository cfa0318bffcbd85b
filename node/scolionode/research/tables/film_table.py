"""The CSV of `measure`: one row for each input."""

from pydicom import Dataset

from scolio.image.values import text
from scolio.report.study import LoneFilmReport
from scolionode.research.tables.study import Row, film_cells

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
COLUMNS = (
    *_ABOUT,
    *_ATTRIBUTES,
    "curves",
    *(f"curve{number}_{key}" for number in range(1, _CURVES + 1) for key in _CURVE),
    "comparison",
    "model_version",
    "view",
    "posture",
    "instrumented_upper",
    "instrumented_lower",
)


def row_of(film: LoneFilmReport, header: Dataset | None) -> Row:
    row = film_cells(film) | {
        "max_cobb": film.max_cobb,
        "severity": film.severity,
        "reason": film.reason,
        "curves": len(film.curves) if film.max_cobb is not None else None,
        "comparison": film.comparison and film.comparison.summary,
    }
    if header is not None:
        row |= {column: text(header, keyword) for column, keyword in _ATTRIBUTES.items()}
    for number, curve in enumerate(sorted(film.curves, key=lambda curve: -curve.cobb), 1):
        row |= {f"curve{number}_{key}": getattr(curve, key) for key in _CURVE}
    return row
