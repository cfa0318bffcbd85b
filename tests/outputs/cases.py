"""Films with known spines, and their results, made without the network."""

import warnings
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from io import BytesIO

import cv2
import numpy as np
from pydicom import Dataset, dcmread
from pydicom.uid import Comprehensive3DSRStorage

from scolio.followup.comparison import Comparison, CurveChange, Reference, Visit
from scolio.image.radiograph import Radiograph
from scolio.image.reading import read
from scolio.landmarks.spine import Spine
from scolio.measurements.assessment import Assessment, Doubt
from scolio.measurements.doubts import REASONS
from scolio.measurements.frontal import assess_spine
from scolio.phantom import draw_phantom
from scolionode.outputs.build import build_results
from tests.films import dx

DOUBLE_CURVE = (0, 3, 7, 12, 16, 12, 5, -2, -8, -13, -16, -12, -5, 2, 8, 11, 6)
SEVERE = (0, 10, 25, 42, 52, 45, 25, 0, -25, -45, -52, -42, -25, -5, 10, 15, 8)
STRAIGHT = (0, 1, 2, 2, 1, 0, -1, -2, -2, -1, 0, 0, 1, 1, 0, 0, 0)
WARNINGS = (
    Doubt("levels-uncertain", "The level names may be off by one."),
    Doubt("metal", "Metal lies over the spine and may hide endplates."),
)
COMPARISON = Comparison(
    prior=Reference("2.25.11", "2.25.12", Comprehensive3DSRStorage, "2.25.13"),
    prior_date=date(2023, 3, 1),
    interval_days=366,
    curves=(
        CurveChange(
            upper_end="T5",
            lower_end="T11",
            curve=1,
            prior_cobb=24.0,
            cobb=32.0,
            change=8.0,
            uncertainty=4.0,
            possible_progression=True,
            history=(Visit(date(2021, 9, 1), 17, True), Visit(date(2023, 3, 1), 24), Visit(date(2024, 3, 1), 32)),
        ),
        CurveChange(
            upper_end="T11",
            lower_end="L4",
            curve=2,
            prior_cobb=25.0,
            cobb=27.0,
            change=2.0,
            history=(Visit(date(2023, 3, 1), 25), Visit(date(2024, 3, 1), 27)),
        ),
    ),
)
UNTIDY = {
    "SpecificCharacterSet": ["", "ISO 2022 IR 87"],
    "PatientName": "Test^Phantom=試験^模型",
    "PatientSex": "U",
    "PatientBirthDate": "00000000",
    "StudyDate": "2024.03.01",
    "StudyTime": "10:10:10",
    "StudyID": None,
    "AccessionNumber": "TEST-ACCESSION-TOO-LONG",
    "ReferringPhysicianName": None,
    "PatientAge": "14",
    "StudyDescription": "Whole spine\\standing\t" + "x" * 70,
    "ImagerPixelSpacing": None,
    "PatientOrientation": None,
    "RescaleSlope": "",
    "RescaleIntercept": "",
}
STORAGE = {
    "plain": {},
    "mirrored": {"mirrored": True},
    "non-square": {"narrow": True},
    "upside-down": {"turns": 2},
    "sideways-mirrored-non-square": {"turns": 1, "mirrored": True, "narrow": True},
    "sideways-negative": {"turns": 3, "negative": True},
}


@dataclass(frozen=True)
class Case:
    source: Dataset
    radiograph: Radiograph
    assessment: Assessment

    def results(self, *kinds, **options):
        """As a receiver reads them."""
        built = build_results(self.source, self.radiograph, self.assessment, *([kinds] if kinds else []), **options)
        return {kind: reread(result) for kind, result in built.items()}

    def having(self, **changes):
        return replace(self, assessment=replace(self.assessment, **changes))

    def refused(self, code="partial-spine"):
        refusal = Assessment(model_version="test", status="refused", reason=REASONS[code], reason_code=code)
        return replace(self, assessment=replace(refusal, conditions=self.assessment.conditions))


def reread(dataset, **options):
    file = BytesIO()
    dataset.save_as(file, enforce_file_format=True, **options)
    return dcmread(BytesIO(file.getvalue()))


@cache
def drawn(tilts=DOUBLE_CURVE):
    return draw_phantom(tilts, rows=900)


def case(tilts=DOUBLE_CURVE, *, mirrored=False, turns=0, narrow=False, negative=False, **attributes):
    """A phantom whose major curve is convex to the patient's right, stored as asked, with a header that says so.

    `turns` are quarter turns anticlockwise. `narrow` halves the columns.
    """
    pixels, corners = drawn(tilts).pixels, drawn(tilts).spine.corners.copy()
    orientation, spacing = ["L", "F"], [0.8, 0.8]
    if narrow:
        size = (pixels.shape[1] // 2, pixels.shape[0])
        spacing[1] = round(0.8 * pixels.shape[1] / size[0], 6)
        corners[..., 0] = (corners[..., 0] + 0.5) * size[0] / pixels.shape[1] - 0.5
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    if mirrored:
        pixels, corners, orientation = pixels[:, ::-1], corners[:, [1, 0, 3, 2]], ["R", "F"]
        corners[..., 0] = pixels.shape[1] - 1 - corners[..., 0]
    for _ in range(turns):
        corners = np.stack([corners[..., 1], pixels.shape[1] - 1 - corners[..., 0]], axis=-1)
        pixels, spacing = np.rot90(pixels), spacing[::-1]
        orientation = [orientation[1], dict(zip("LRHF", "RLFH", strict=True))[orientation[0]]]
    header = {"PatientOrientation": orientation, "ImagerPixelSpacing": spacing}
    if negative:
        pixels, header["PhotometricInterpretation"] = 255 - pixels, "MONOCHROME1"
    with warnings.catch_warnings(action="ignore"):  # pydicom warns of each untidy value.
        source = reread(dx(np.ascontiguousarray(pixels), **header | attributes))
    radiograph = read(source)
    spine = Spine(drawn(tilts).spine.levels, radiograph.upright(corners))
    return Case(source, radiograph, assess_spine(spine, radiograph, "test"))


def find(item, meaning):
    """Every content item below `item` whose concept has this meaning."""
    found = []
    for child in item.get("ContentSequence", ()):
        found += [child] * (child.ConceptNameCodeSequence[0].CodeMeaning == meaning) + find(child, meaning)
    return found


def values(item, meaning):
    """Their numbers, texts or code meanings."""
    return [
        float(found.MeasuredValueSequence[0].NumericValue)
        if found.ValueType == "NUM"
        else found.get("TextValue") or found.ConceptCodeSequence[0].CodeMeaning
        for found in find(item, meaning)
    ]


def sr_lines(sr):
    """(curves, 2, 2, 2) points of the Cobb angles."""
    return np.array([angle.ContentSequence[0].GraphicData for angle in find(sr, "Cobb angle")]).reshape(-1, 2, 2, 2)


def angle_between(lines, spacing=(1, 1)):
    """Degrees between (..., 2, 2, 2) pairs of lines, given the spacing of rows and of columns."""
    along = (lines[..., 1, :] - lines[..., 0, :]) * np.array(spacing, float)[::-1] @ [1, 1j]
    return np.abs(np.angle(along[..., 0] / along[..., 1], deg=True))


def layer(gsps, name):
    return next(annotation for annotation in gsps.GraphicAnnotationSequence if annotation.GraphicLayer == name)


def gsps_lines(gsps, name="CURVES"):
    """(lines, 2, 2) points."""
    return np.array([line.GraphicData for line in layer(gsps, name).GraphicObjectSequence]).reshape(-1, 2, 2)


def gsps_text(gsps, name="SUMMARY"):
    return " ".join(" ".join(text.UnformattedTextValue.split()) for text in layer(gsps, name).TextObjectSequence)
