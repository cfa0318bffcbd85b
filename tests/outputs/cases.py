"""Films with known spines, and their results, made without the network."""

import warnings
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import cache
from io import BytesIO

import cv2
import numpy as np
from pydicom import dcmread
from pydicom.pixels import pack_bits
from pydicom.uid import Comprehensive3DSRStorage

from scolio.followup.comparison import Comparison, CurveChange, DatedAngle, Reference
from scolio.followup.comparison_words import worded
from scolio.image.reading import read
from scolio.landmarks.landmarks import Landmarks
from scolio.landmarks.spine import Spine
from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.measure_film import measure_film
from scolio.report.assembly import assemble
from scolio.report.study import Author, Review
from scolio.synthetic.lateral_phantom import draw_lateral_phantom
from scolio.synthetic.phantom import draw_phantom
from scolionode.dicom.identity import KINDS
from scolionode.outputs.results import FilmImage, build_results
from tests.films import dx

REFUSAL = "The film does not show enough of the spine."
DOUBLE_CURVE = (0, 3, 7, 12, 16, 12, 5, -2, -8, -13, -16, -12, -5, 2, 8, 11, 6)
SEVERE = (0, 10, 25, 42, 52, 45, 25, 0, -25, -45, -52, -42, -25, -5, 10, 15, 8)
STRAIGHT = (0, 1, 2, 2, 1, 0, -1, -2, -2, -1, 0, 0, 1, 1, 0, 0, 0)
WARNINGS = (
    FilmWarning("levels-uncertain", "The level names may be off by one."),
    FilmWarning("metal", "Metal lies over the spine and may hide endplates."),
)
COMPARISON = worded(
    Comparison(
        prior=Reference("2.25.11", "2.25.12", Comprehensive3DSRStorage, "2.25.13"),
        prior_date=date(2023, 3, 1),
        interval_days=366,
        first_date=date(2021, 9, 1),
        curves=(
            CurveChange(
                name="thoracic",
                upper_end="T5",
                lower_end="T11",
                curve=1,
                prior_cobb=24.0,
                cobb=32.0,
                change=8.0,
                uncertainty=4.0,
                verdict="progression",
                first_cobb=17.0,
                total_change=15.0,
                possible_progression=True,
                history=(
                    DatedAngle(date(2021, 9, 1), 17, True, 17),
                    DatedAngle(date(2023, 3, 1), 24, False, 24),
                    DatedAngle(date(2024, 3, 1), 32, False, 32),
                ),
            ),
            CurveChange(
                name="lumbar",
                upper_end="T11",
                lower_end="L4",
                curve=2,
                prior_cobb=25.0,
                cobb=27.0,
                change=2.0,
                history=(DatedAngle(date(2023, 3, 1), 25, False, 25), DatedAngle(date(2024, 3, 1), 27, False, 27)),
            ),
        ),
    )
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


BENT = {
    "right": (-31, -29, -25, -20, -15, -15, -17, -19, -21, -24, -27, -25, -19, -11, -3, 2, 2),
    "left": (29, 29, 29, 30, 34, 30, 22, 14, 7, 2, -1, -1, 1, 3, 6, 7, 3),
}
"""`DOUBLE_CURVE` bent to each side of the patient."""
REVIEWER = Author("person", "Tést Рецензент")
REVIEWED_AT = datetime(2024, 3, 2, 9, 30, tzinfo=UTC)


@dataclass(frozen=True)
class Case:
    """A study. Its first film is the one that `source`, `radiograph` and `film` mean."""

    sources: tuple[FilmImage, ...]
    films: tuple[FilmReport, ...]

    @property
    def source(self):
        return self.sources[0].header

    @property
    def radiograph(self):
        return self.sources[0].radiograph

    @property
    def film(self):
        return self.films[0]

    def report(self, comparison=None, verdict=None, comment="", **options):
        if verdict:
            options = {"author": REVIEWER, "review": Review(verdict, REVIEWED_AT, comment), "revision": 2} | options
        return assemble(self.films, "test", comparison, **options)

    def built(self, *kinds, predecessor=None, station="", font=None, **options):
        """Every result, as a receiver reads it."""
        given = {"predecessor": predecessor, "station": station, "font": font}
        results = build_results(self.report(**options), self.sources, kinds or KINDS, **given)
        return [replace(result, dataset=reread(result.dataset)) for result in results]

    def results(self, *kinds, **options):
        """The first of each kind."""
        return {result.kind: result.dataset for result in reversed(self.built(*kinds, **options))}

    def having(self, **changes):
        return replace(self, films=(replace(self.film, **changes), *self.films[1:]))

    def refused(self, code="partial-spine"):
        refusal = FilmReport(status="refused", reason=REFUSAL, reason_code=code, frame=self.film.frame)
        return replace(self, films=(refusal, *self.films[1:]))

    def __add__(self, other):
        for source in other.sources:
            source.header.StudyInstanceUID = self.source.StudyInstanceUID
        return Case(self.sources + other.sources, self.films + other.films)


def reread(dataset, **options):
    file = BytesIO()
    dataset.save_as(file, enforce_file_format=True, **options)
    return dcmread(BytesIO(file.getvalue()))


@cache
def drawn(tilts=DOUBLE_CURVE):
    return draw_phantom(tilts, rows=900, heart="right")


def case(
    tilts=DOUBLE_CURVE, *, mirrored=False, turns=0, narrow=False, negative=False, levels=slice(None), **attributes
):
    """A phantom whose major curve is convex to the patient's right, stored as asked, with a header that says so.

    `turns` are quarter turns anticlockwise. `narrow` halves the columns. `levels` are those of C7 to L5 that are found.
    """
    pixels, marks = drawn(tilts).pixels, drawn(tilts).landmarks
    corners = np.array([*marks.spine.corners, [marks.points["s1-left"], marks.points["s1-right"]] * 2])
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
    corners = radiograph.upright(corners)
    spine = Spine(marks.spine.levels[levels], corners[:-1][levels])
    points = {"s1-left": corners[-1, 0], "s1-right": corners[-1, 1]} if "L5" in spine.levels else {}
    return _measured(source, radiograph, Landmarks("frontal", spine, points))


def lateral(front="right", hips=True, **attributes):
    phantom = _lateral_phantom(front)
    header = {"PatientOrientation": ["A" if front == "right" else "P", "F"], "ImagerPixelSpacing": [0.8, 0.8]}
    source = reread(dx(phantom.pixels, **header | attributes))
    points = {name: point for name, point in phantom.landmarks.points.items() if hips or name != "hip-axis"}
    return _measured(source, read(source), replace(phantom.landmarks, points=points))


def four_films(**attributes):
    """A standing frontal film, a lateral one, and a bending film to each side."""
    study = case(SeriesDescription="PA standing", **attributes) + lateral(SeriesDescription="Standing", **attributes)
    return sum((case(tilts, SeriesDescription="Bending", **attributes) for tilts in BENT.values()), study)


def with_overlay(source):
    """Gives a film an overlay that is a block in its top left corner, as a side marker may be."""
    plane = np.zeros((source.Rows, source.Columns), np.uint8)
    plane[10:40, 10:30] = 1
    attributes = [(0x10, "US", source.Rows), (0x11, "US", source.Columns), (0x40, "CS", "G"), (0x50, "SS", [1, 1])]
    for element, vr, value in [*attributes, (0x100, "US", 1), (0x102, "US", 0), (0x3000, "OW", pack_bits(plane))]:
        source.add_new((0x6002, element), vr, value)


@cache
def _lateral_phantom(front):
    return draw_lateral_phantom(rows=900, front=front)


def _measured(source, radiograph, landmarks):
    film = measure_film(landmarks, Frame.of(radiograph), posture=radiograph.posture)
    film = replace(film, uid=str(source.get("SOPInstanceUID")), conditions=radiograph.conditions)
    return Case((FilmImage(source, radiograph),), (film,))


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
