"""The CSV of `measure`: one row for each input."""

from pydicom import Dataset

from scolio.followup.comparison import Comparison
from scolio.image.values import text
from scolio.measurements.assessment import Assessment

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
)


def row_of(assessment: Assessment, header: Dataset | None, comparison: Comparison | None) -> dict[str, object]:
    row = assessment.to_dict() | {
        "warnings": " ".join(warning.code for warning in assessment.warnings),
        "conditions": " ".join(assessment.conditions),
        "curves": len(assessment.curves) if assessment.status == "measured" else None,
        "comparison": comparison and comparison.summary,
    }
    if header is not None:
        row |= {column: text(header, keyword) for column, keyword in _ATTRIBUTES.items()}
    for number, curve in enumerate(sorted(assessment.curves, key=lambda curve: -curve.cobb), 1):
        row |= {f"curve{number}_{key}": getattr(curve, key) for key in _CURVE}
    return row
