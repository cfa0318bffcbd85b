"""The greyscale presentation state: the capture's lines and words on the original image, in layers."""

from fractions import Fraction

import numpy as np
from highdicom import pr
from highdicom.color import CIELabColor
from pydicom import Dataset
from pydicom.uid import UID

from scolio.arrays import Floats
from scolio.followup.comparison import Comparison
from scolio.image.radiograph import Radiograph
from scolio.landmarks.spine import tilt
from scolio.measurements.assessment import Assessment
from scolionode.dicom import identity
from scolionode.outputs import wording
from scolionode.outputs.objects.encoded import Item, attach, item
from scolionode.outputs.objects.grey_scale import grey_transforms
from scolionode.outputs.objects.gsps_layout import Note, Sheet
from scolionode.outputs.objects.items import reference
from scolionode.outputs.objects.origin import Origin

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
        "LEVELS": ([], sheet.levels),
        "CURVES": (_polylines(sheet.cobb_lines), sheet.angles),
        "SUMMARY": ([], sheet.summary),
    }
    used = {name: content for name, content in contents.items() if any(content)}
    greys = grey_transforms(source)
    state = pr.GrayscaleSoftcopyPresentationState(
        referenced_images=[film],
        content_label="COBB_ANGLES",
        content_description=wording.NOTICE,
        graphic_layers=[pr.GraphicLayer(name, order, *_LAYERS[name]) for order, name in enumerate(used, 1)],
        **origin.arguments("gsps", identity.derived_uid(key, "gsps", radiograph.stored_shape, greys.to_json_dict())),
    )
    attach(state, "GraphicAnnotationSequence", [_annotation(film, name, *content) for name, content in used.items()])
    state.update(greys)
    state.BodyPartExamined = "SPINE"
    _show_upright(state, radiograph, sheet.extra_rows)
    return origin.finish(state)


def _annotation(film: Dataset, layer: str, lines: list[Item], notes: list[Note]) -> Item:
    return item(
        ReferencedImageSequence=[reference(film)],
        GraphicLayer=layer,
        GraphicObjectSequence=lines or None,
        TextObjectSequence=[_text(note) for note in notes] or None,
    )


def _polylines(points: Floats) -> list[Item]:
    return [
        item(
            GraphicAnnotationUnits="PIXEL",
            GraphicDimensions=2,
            NumberOfGraphicPoints=2,
            GraphicData=line,
            GraphicType="POLYLINE",
        )
        for line in points.reshape(-1, 2, 2)
    ]


def _text(note: Note) -> Item:
    return item(
        BoundingBoxAnnotationUnits=note.units,
        UnformattedTextValue=note.text,
        BoundingBoxTopLeftHandCorner=note.corners[0],
        BoundingBoxBottomRightHandCorner=note.corners[1],
        BoundingBoxTextHorizontalJustification=note.justification,
    )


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
