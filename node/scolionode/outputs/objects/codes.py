"""The coded concepts of the results. Each measurement has its own. The conformance statement lists private ones."""

from pydicom.sr.coding import Code

from scolio.measurements import measurement
from scolio.measurements.measurement import PRIVATE_SCHEME


def _private(value: str, meaning: str) -> Code:
    return Code(value, PRIVATE_SCHEME, meaning)


REPORT = Code("126000", "DCM", "Imaging Measurement Report")
PROCEDURE_REPORTED = Code("121058", "DCM", "Procedure reported")
IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
ENGLISH = Code("en", "RFC5646", "English")
PERSON, DEVICE = Code("121006", "DCM", "Person"), Code("121007", "DCM", "Device")
REJECTED = Code("113001", "DCM", "Rejected for Quality Reasons")
SOURCE_OF_MEASUREMENT = Code("121112", "DCM", "Source of Measurement")
IMAGING_MEASUREMENTS = Code("126010", "DCM", "Imaging Measurements")
QUALITATIVE_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
MEASUREMENT_GROUP = Code("125007", "DCM", "Measurement Group")
TRACKING_IDENTIFIER = Code("112039", "DCM", "Tracking Identifier")
TRACKING_UID = Code("112040", "DCM", "Tracking Unique Identifier")
FINDING = Code("121071", "DCM", "Finding")
FINDING_SITE = Code("363698007", "SCT", "Finding Site")
IMPRESSION = Code("121073", "DCM", "Impression")
COMMENT = Code("121106", "DCM", "Comment")
ARTIFICIAL_INTELLIGENCE = Code("123110", "DCM", "Artificial Intelligence")
PROCESSING_EQUIPMENT = Code("109102", "DCM", "Processing Equipment")
SOURCE_IMAGE = Code("121322", "DCM", "Source image for image processing operation")
SCOLIOSIS = Code("298382003", "SCT", "Scoliosis")
SEVERITY = Code("246112005", "SCT", "Severity")
SPINE = Code("421060004", "SCT", "Spine")
YES, NO = Code("373066001", "SCT", "Yes"), Code("373067005", "SCT", "No")
DEGREES, DAYS = Code("deg", "UCUM", "degree"), Code("d", "UCUM", "day")

FURTHER_MEASUREMENTS = _private("FURTHER", "Further measurements")
UPPER_END = _private("UPPER-END", "Upper end vertebra")
LOWER_END = _private("LOWER-END", "Lower end vertebra")
APEX = _private("APEX", "Apical vertebra")
CONVEXITY = _private("CONVEXITY", "Convex side")
MAJOR = _private("MAJOR", "Major curve")
UNCERTAINTY = _private("UNCERTAINTY", "Half width of the 90% interval")
OFFSET_SIDE = _private("OFFSET-SIDE", "Side of the offset")
UPPER_TILT = _private("UPPER-TILT", "Upper endplate angle, positive when lower on image right")
LOWER_TILT = _private("LOWER-TILT", "Lower endplate angle, positive when lower on image right")
WEDGING = _private("WEDGING", "Wedging")
AT_LEAST = _private("AT-LEAST", "The true value may be larger")
PLANE = _private("PLANE", "Plane in which the length holds")
FILM = _private("FILM", "Film")
OMITTED = _private("OMITTED", "Measurements left out")
REVIEW = _private("REVIEW", "Outcome of the review")
WARNING = _private("WARNING", "Warning")
CAUTION = _private("CAUTION", "Caution")
AGE_AND_SEX = _private("AGE-SEX", "Age and sex")
INSTRUMENTED = _private("INSTRUMENTED", "Instrumented levels")
VISITS = _private("VISITS", "Angles at each visit")
VERDICT = _private("VERDICT", "Verdict of the comparison")
NOT_MEASURED = _private("NOT-MEASURED", "Reason not measured")
CONDITION = _private("CONDITION", "Film condition")
COMPARISON = _private("COMPARISON", "Comparison with the prior")
PRIOR_ANGLE = _private("PRIOR-ANGLE", "Angle on the prior film")
CURRENT_ANGLE = _private("CURRENT-ANGLE", "Angle on this film between the same vertebrae")
CHANGE = _private("CHANGE", "Change since the prior film")
TOTAL_CHANGE = _private("TOTAL-CHANGE", "Change since the first film")
CORRECTION = _private("CORRECTION", "Correction since the prior film")
INTERVAL = _private("INTERVAL", "Time since the prior film")
PROGRESSION = _private("PROGRESSION", "Possible progression")

SIDES = {
    "left": Code("7771000", "SCT", "Left"),
    "right": Code("24028007", "SCT", "Right"),
    "image-left": _private("IMAGE-LEFT", "Image left (side of the patient unknown)"),
    "image-right": _private("IMAGE-RIGHT", "Image right (side of the patient unknown)"),
}
REGIONS = {
    "cervicothoracic": Code("1217257000", "SCT", "Cervico-thoracic spine"),
    "thoracic": Code("122495006", "SCT", "Thoracic spine"),
    "thoracolumbar": Code("1217256009", "SCT", "Thoraco-lumbar spine"),
    "lumbar": Code("122496007", "SCT", "Lumbar spine"),
}
SEVERITIES = {
    "normal-mild": _private("NORMAL-MILD", "Normal to mild"),
    "moderate": Code("6736007", "SCT", "Moderate"),
    "severe": Code("24484000", "SCT", "Severe"),
}
CONDITIONS = {
    "bending": _private("BENDING", "Bending"),
    "supine": Code("40199007", "SCT", "Supine"),
    "in-brace": _private("IN-BRACE", "In brace"),
    "traction": _private("TRACTION", "In traction"),
    "sitting": _private("SITTING", "Sitting"),
}
PLANES = {
    "detector": _private("DETECTOR", "Detector plane, so magnified"),
    "patient": _private("PATIENT", "Plane of the patient"),
}
VERDICTS = {
    "approved": _private("APPROVED", "Approved"),
    "corrected": _private("CORRECTED", "Corrected"),
    "rejected": _private("WITHDRAWN", "Withdrawn"),
}
_VERTEBRAE = {
    "C7": "87391001",
    "T1": "64864005",
    "T2": "53733008",
    "T3": "1626008",
    "T4": "73071006",
    "T5": "56401006",
    "T6": "45296009",
    "T7": "62487009",
    "T8": "11068009",
    "T9": "82687006",
    "T10": "7610001",
    "T11": "12989004",
    "T12": "23215003",
    "L1": "66794005",
    "L2": "14293000",
    "L3": "36470004",
    "L4": "11994002",
    "L5": "49668003",
}


def vertebra(level: str) -> Code:
    """A spine may have levels beyond C7 to L5, such as T13 or L6."""
    meaning = f"{level} vertebra"
    return Code(_VERTEBRAE[level], "SCT", meaning) if level in _VERTEBRAE else _private(f"LEVEL-{level}", meaning)


def of(code: measurement.Code) -> Code:
    return Code(code.value, code.scheme, code.meaning)


def unit(ucum: str) -> Code:
    return {"deg": DEGREES, "%": Code("%", "UCUM", "percent")}.get(ucum) or Code(ucum, "UCUM", ucum)
