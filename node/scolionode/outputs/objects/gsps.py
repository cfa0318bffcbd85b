"""The greyscale presentation states: the picture's lines and words on each original film, in layers."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from highdicom import pr
from highdicom.color import CIELabColor
from pydicom import Dataset

from scolio.arrays import Floats
from scolio.followup.comparison import Reference
from scolio.image.values import number, text
from scolio.landmarks.spine import tilt
from scolio.measurements.film import Frame
from scolio.report.study import StudyReport
from scolionode.outputs import summary
from scolionode.outputs.drawing import drawing_of
from scolionode.outputs.film_image import FilmImage
from scolionode.outputs.objects.grey_scale import grey_transforms
from scolionode.outputs.objects.gsps_layout import Annotations, Note
from scolionode.outputs.objects.origin import Origin, plain_stand_in, spare_searches
from scolionode.outputs.wording import DISCLAIMER, NOTICE

_WHITE, _AMBER = CIELabColor(97, 0, 0), CIELabColor(85, 6, 72)
_LAYERS = {
    "OVERLAYS": ("The overlays of the film itself", _WHITE),
    "ENDPLATES": ("Every endplate", _WHITE),
    "LEVELS": ("Level names and sides", _WHITE),
    "CURVES": ("Lines and their measurements", _AMBER),
    "SUMMARY": ("Impression and cautions", _AMBER),
}
_OVERLAY_GROUPS = range(0x6000, 0x6020, 2)
_OVERLAY_ROWS, _OVERLAY_ACTIVATION_LAYER = 0x0010, 0x1001


def build_presentations(origin: Origin, report: StudyReport, images: Sequence[FilmImage]) -> list[Dataset]:
    """One series, with a state for each measured grey film of the study whose pixels are at hand."""
    films = []
    for index in [] if report.rejected else summary.ranked(report):
        image, header, frame = origin.films[index], images[index].header, report.films[index].frame
        if image and image.study_uid == origin.study_uid and header and frame and _can_be_shown(images[index]):
            films.append((index, image, frame, _appearance(header, frame)))
    content = [appearance.to_json_dict() for *_, appearance in films]
    states = []
    for place, (index, image, frame, appearance) in enumerate(films, 1):
        annotations = Annotations(drawing_of(report, index, frame), _sentences(report, index))
        overlaid = any(element.tag.group in _OVERLAY_GROUPS for element in appearance)
        state = _state(image, frame, annotations, overlaid, origin.arguments("gsps", content, place))
        state.update(appearance)
        state.ContentDescription = f"{summary.title(report, index)}. {'Reviewed' if report.review else NOTICE}"
        state.BodyPartExamined = "SPINE"
        _show_upright(state, frame, annotations.extra_rows)
        states.append(spare_searches(origin.finish(state), state.GraphicAnnotationSequence))
    return states


def _can_be_shown(source: FilmImage) -> bool:
    """A state cannot refer to a colour image, and a deleted film's grey scale is not known."""
    if source.header is None or source.radiograph is None:
        return False
    palette = text(source.header, "PhotometricInterpretation") == "PALETTE COLOR"
    return number(source.header, "SamplesPerPixel", 1) == 1 and not palette


def _appearance(header: Dataset, frame: Frame) -> Dataset:
    """A state overrides the film's grey scale and hides its overlays, which may hold the side marker."""
    appearance = grey_transforms(header, frame.negative)
    for group in _OVERLAY_GROUPS:
        if (group, _OVERLAY_ROWS) in header:
            appearance.add_new((group, _OVERLAY_ACTIVATION_LAYER), "CS", "OVERLAYS")
    return appearance


def _sentences(report: StudyReport, index: int) -> list[str]:
    if index == summary.ranked(report)[0]:
        patient = [f"{known}."] if (known := summary.age_and_sex(report)) else []
        lines = [*patient, *report.impression.splitlines(), *(f"Caution: {each}" for each in report.shown_cautions)]
    else:
        warnings = report.films[index].warnings if report.shown_cautions else ()
        lines = [f"{summary.title(report, index)}.", *(f"Caution: {warning.message}" for warning in warnings)]
    return [*lines, summary.signature(report), f"{DISCLAIMER}."]


def _state(image: Reference, frame: Frame, drawn: Annotations, overlaid: bool, arguments: dict[str, Any]) -> Dataset:
    film = plain_stand_in(image)
    film.SamplesPerPixel = 1
    film.Rows, film.Columns = frame.stored_shape
    contents: dict[str, tuple[list[pr.GraphicObject], list[Note]]] = {
        "ENDPLATES": (_polylines(drawn.endplates), []),
        "LEVELS": ([], drawn.levels),
        "CURVES": (_polylines(drawn.lines), drawn.values),
    }
    used = ["OVERLAYS"] * overlaid + [name for name, content in contents.items() if any(content)] + ["SUMMARY"]
    layers = {name: pr.GraphicLayer(name, order, *_LAYERS[name]) for order, name in enumerate(used, 1)}
    # highdicom searches its copy of the standard for each annotation that it makes, so the others copy the first.
    first = pr.GraphicAnnotation([film], layers["SUMMARY"], text_objects=list(map(_text, drawn.summary)))
    annotations = [*(_like(first, name, *contents[name]) for name in used if name in contents), first]
    state = pr.GrayscaleSoftcopyPresentationState(
        referenced_images=[film],
        content_label="COBB_ANGLES",
        graphic_layers=list(layers.values()),
        graphic_annotations=annotations,
        **arguments,
    )
    for item in (*state.ReferencedSeriesSequence, *annotations):
        item.ReferencedImageSequence[0].ReferencedSOPClassUID = image.sop_class_uid
    return state


def _like(
    first: pr.GraphicAnnotation, layer: str, lines: list[pr.GraphicObject], notes: list[Note]
) -> pr.GraphicAnnotation:
    annotation = pr.GraphicAnnotation.__new__(pr.GraphicAnnotation)
    Dataset.__init__(annotation)
    annotation.ReferencedImageSequence, annotation.GraphicLayer = first.ReferencedImageSequence, layer
    for keyword, items in (("GraphicObjectSequence", lines), ("TextObjectSequence", list(map(_text, notes)))):
        if items:
            setattr(annotation, keyword, items)
    return annotation


def _polylines(lines: Floats) -> list[pr.GraphicObject]:
    objects = [pr.GraphicObject("POLYLINE", line, "PIXEL") for line in lines]
    for each in objects:
        # The standard has this attribute for closed lines only.
        del each.GraphicFilled
    return objects


def _text(note: Note) -> pr.TextObject:
    text = pr.TextObject(note.text.replace("\\", "/"), note.units, (0, 0, 1, 1), text_justification=note.justification)
    # highdicom wants the corners in the stored image's order. The standard wants them as shown, after any rotation.
    text.BoundingBoxTopLeftHandCorner, text.BoundingBoxBottomRightHandCorner = note.corners.tolist()
    return text


def _show_upright(state: Dataset, frame: Frame, extra_rows: float) -> None:
    """Head up and in true proportions, so that the angles look as large as they are and `image left` holds."""
    rows, columns = frame.shape
    turn = np.array(frame.to_stored)[:2, :2]
    if rotation := round(-float(tilt(turn[:, 0])) / 90) % 4 * 90:
        state.ImageRotation, state.ImageHorizontalFlip = rotation, "N"
    area = state.DisplayedAreaSelectionSequence[0]
    edges = frame.stored(np.array([[-0.5, -0.5], [columns - 0.5, rows + extra_rows - 0.5]]))
    # Half a pixel in from each edge lies the centre of a corner pixel, and those count from 1.
    corners = np.round(edges + 0.5 * np.sign(edges[::-1] - edges) + 1).astype(int)
    area.DisplayedAreaTopLeftHandCorner, area.DisplayedAreaBottomRightHandCorner = corners.tolist()
    across, down = np.abs(turn).sum(axis=1)
    area.PresentationPixelAspectRatio = list(Fraction(across / down).limit_denominator(100).as_integer_ratio())
    del area.PixelOriginInterpretation
