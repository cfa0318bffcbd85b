"""The greyscale presentation state: the capture's lines and words on the original image, in layers."""

from fractions import Fraction

import numpy as np
from highdicom import pr
from highdicom.color import CIELabColor
from pydicom import Dataset
from pydicom.uid import UID

from scolio.arrays import Floats
from scolio.assessment import Assessment
from scolio.radiograph import Radiograph
from scolio.spine import tilt
from scolionode.followup.comparison import Comparison
from scolionode.results import identity, wording
from scolionode.results.objects.greys import grey_transforms
from scolionode.results.objects.items import settled
from scolionode.results.objects.origin import Origin
from scolionode.results.objects.sheet import Note, Sheet

_LAYERS = {
    "ENDPLATES": ("Every endplate", CIELabColor(97, 0, 0)),
    "LEVELS": ("Level names and sides", CIELabColor(97, 0, 0)),
    "CURVES": ("Cobb lines and angles", CIELabColor(85, 6, 72)),
    "SUMMARY": ("Impression and warnings", CIELabColor(85, 6, 72)),
}


def build_presentation(
    origin: Origin,
    key: UID,
    source: Dataset,
    radiograph: Radiograph,
    assessment: Assessment,
    comparison: Comparison | None,
) -> Dataset:
    film = Dataset(dict(origin.film.items()))
    film.SamplesPerPixel = 1
    film.Rows, film.Columns = radiograph.stored_shape
    sheet = Sheet(radiograph, assessment, comparison)
    contents = {
        "ENDPLATES": (_polylines(sheet.endplates), []),
        "LEVELS": ([], [_text(note) for note in sheet.levels]),
        "CURVES": (_polylines(sheet.cobb_lines), [_text(note) for note in sheet.angles]),
        "SUMMARY": ([], [_text(note) for note in sheet.summary]),
    }
    layers, annotations = [], []
    for order, (name, (graphics, texts)) in enumerate(contents.items(), 1):
        if graphics or texts:
            layers.append(pr.GraphicLayer(name, order, *_LAYERS[name]))
            annotations.append(pr.GraphicAnnotation([film], layers[-1], graphic_objects=graphics, text_objects=texts))
    greys = grey_transforms(source)
    state = pr.GrayscaleSoftcopyPresentationState(
        referenced_images=[film],
        content_label="COBB_ANGLES",
        content_description=wording.NOTICE,
        graphic_layers=layers,
        graphic_annotations=annotations,
        **origin.arguments("gsps", identity.derived_uid(key, "gsps", radiograph.stored_shape, greys.to_json_dict())),
    )
    state.update(greys)
    state.BodyPartExamined = "SPINE"
    _show_upright(state, radiograph, sheet.extra_rows)
    return origin.finish(state)


def _polylines(points: Floats) -> list[pr.GraphicObject]:
    return [settled(pr.GraphicObject("POLYLINE", line, "PIXEL")) for line in points.reshape(-1, 2, 2)]


def _text(note: Note) -> pr.TextObject:
    # highdicom takes only the box of an image that is shown as stored; a turned one has its corners the other way.
    text = pr.TextObject(note.text, note.units, (0, 0, 1, 1), text_justification=note.justification)
    text.BoundingBoxTopLeftHandCorner, text.BoundingBoxBottomRightHandCorner = note.corners.tolist()
    return settled(text)


def _show_upright(state: Dataset, radiograph: Radiograph, extra_rows: float) -> None:
    """Head up and in true proportions, so that the angles look as large as they are and `image left` holds."""
    rows, columns = radiograph.pixels.shape
    turn = radiograph.to_stored[:2, :2]
    if rotation := round(-float(tilt(turn[:, 0])) / 90) % 4 * 90:
        state.ImageRotation, state.ImageHorizontalFlip = rotation, "N"
    area = state.DisplayedAreaSelectionSequence[0]
    edges = radiograph.stored(np.array([[-0.5, -0.5], [columns - 0.5, rows + extra_rows - 0.5]]))
    # Half a pixel in from each edge lies the centre of a corner pixel, and those count from 1.
    corners = np.round(edges + 0.5 * np.sign(edges[::-1] - edges) + 1).astype(int)
    area.DisplayedAreaTopLeftHandCorner, area.DisplayedAreaBottomRightHandCorner = corners.tolist()
    across, down = np.abs(turn).sum(axis=1)
    area.PresentationPixelAspectRatio = list(Fraction(across / down).limit_denominator(100).as_integer_ratio())
    del area.PixelOriginInterpretation
