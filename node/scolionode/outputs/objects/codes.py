"""The coded concepts of the results. `conformance/statement.md` lists the private ones."""

from pydicom.sr.coding import Code

SCHEME = "99SCOLIONODE"


def _private(value: str, meaning: str) -> Code:
    return Code(value, SCHEME, meaning)


REPORT = Code("126000", "DCM", "Imaging Measurement Report")
PROCEDURE_REPORTED = Code("121058", "DCM", "Procedure reported")
IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
LANGUAGE = Code("121049", "DCM", "Language of Content Item and Descendants")
ENGLISH = Code("en", "RFC5646", "English")
OBSERVER_TYPE = Code("121005", "DCM", "Observer Type")
DEVICE = Code("121007", "DCM", "Device")
DEVICE_UID = Code("121012", "DCM", "Device Observer UID")
DEVICE_NAME = Code("121013", "DCM", "Device Observer Name")
DEVICE_MANUFACTURER = Code("121014", "DCM", "Device Observer Manufacturer")
DEVICE_MODEL = Code("121015", "DCM", "Device Observer Model Name")
ALGORITHM_NAME = Code("111001", "DCM", "Algorithm Name")
ALGORITHM_VERSION = Code("111003", "DCM", "Algorithm Version")
ALGORITHM_PARAMETERS = Code("111002", "DCM", "Algorithm Parameters")
ALGORITHM_FAMILY = Code("111000", "DCM", "Algorithm Family")
SOURCE = Code("260753009", "SCT", "Source")
SOURCE_OF_MEASUREMENT = Code("121112", "DCM", "Source of Measurement")
IMAGING_MEASUREMENTS = Code("126010", "DCM", "Imaging Measurements")
MEASUREMENT_GROUP = Code("125007", "DCM", "Measurement Group")
QUALITATIVE_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
TRACKING_IDENTIFIER = Code("112039", "DCM", "Tracking Identifier")
TRACKING_UID = Code("112040", "DCM", "Tracking Unique Identifier")
FINDING = Code("121071", "DCM", "Finding")
FINDING_SITE = Code("363698007", "SCT", "Finding Site")
IMPRESSION = Code("121073", "DCM", "Impression")
COMMENT = Code("121106", "DCM", "Comment")
ARTIFICIAL_INTELLIGENCE = Code("123110", "DCM", "Artificial Intelligence")
PROCESSING_EQUIPMENT = Code("109102", "DCM", "Processing Equipment")
SOURCE_IMAGE = Code("121322", "DCM", "Source image for image processing operation")
COBB_ANGLE = Code("285285000", "SCT", "Cobb angle")
SCOLIOSIS = Code("298382003", "SCT", "Scoliosis")
SEVERITY = Code("246112005", "SCT", "Severity")
SPINE = Code("421060004", "SCT", "Spine")
YES, NO = Code("373066001", "SCT", "Yes"), Code("373067005", "SCT", "No")
DEGREES, MILLIMETRES, DAYS = Code("deg", "UCUM", "degree"), Code("mm", "UCUM", "mm"), Code("d", "UCUM", "day")

FURTHER_MEASUREMENTS = _private("FURTHER", "Further measurements")
UPPER_END = _private("UPPER-END", "Upper end vertebra")
LOWER_END = _private("LOWER-END", "Lower end vertebra")
APEX = _private("APEX", "Apical vertebra")
CONVEXITY = _private("CONVEXITY", "Convex side")
MAJOR = _private("MAJOR", "Major curve")
VWI = _private("VWI", "Vertebral Wedging Index")
UNCERTAINTY = _private("UNCERTAINTY", "Half width of the 90% interval")
LARGEST_ANGLE = _private("LARGEST", "Largest angle")
OFFSET_SIDE = _private("OFFSET-SIDE", "Side of the offset")
UPPER_TILT = _private("UPPER-TILT", "Upper endplate angle, positive when lower on image right")
LOWER_TILT = _private("LOWER-TILT", "Lower endplate angle, positive when lower on image right")
WEDGING = _private("WEDGING", "Wedging")
WARNING = _private("WARNING", "Warning")
NOT_MEASURED = _private("NOT-MEASURED", "Reason not measured")
CONDITION = _private("CONDITION", "Film condition")
COMPARISON = _private("COMPARISON", "Comparison with the prior")
PRIOR_ANGLE = _private("PRIOR-ANGLE", "Angle on the prior film")
CURRENT_ANGLE = _private("CURRENT-ANGLE", "Angle on this film between the same vertebrae")
CHANGE = _private("CHANGE", "Change since the prior film")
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
    """A model may have levels beyond C7 to L5."""
    meaning = f"{level} vertebra"
    return Code(_VERTEBRAE[level], "SCT", meaning) if level in _VERTEBRAE else _private(f"LEVEL-{level}", meaning)


def offset(first: str, last: str) -> Code:
    return _private(f"OFFSET-{first}-{last}", f"{first}-to-{last} sideways offset at the detector plane")
