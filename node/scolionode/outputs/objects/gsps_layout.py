"""Where the presentation state's lines and words go."""

import textwrap
from dataclasses import dataclass, replace

import numpy as np

from scolio.arrays import Floats
from scolio.followup.comparison import Comparison
from scolio.image.radiograph import Radiograph
from scolio.measurements.assessment import Assessment
from scolio.measurements.frontal import spine_of
from scolionode.outputs import wording
from scolionode.outputs.label_placement import Box, Layout, Size
from scolionode.outputs.lines import cobb_lines, convex_sides, dicom_points, endplate_lines

_PITCH = 52
"""Text is laid out as if the film were shown with its vertebrae this many pixels apart."""
_LETTER, _LINE = 10, 22
"""The width of a letter and the height of a line on such a display. Each viewer has its own font."""
_MARGIN = 12
_LONGEST_SIDE = 4000
_BREAK = "\r\n"


@dataclass(frozen=True, eq=False)
class Note:
    text: str
    corners: Floats
    """(2, 2) top left and bottom right of its box, as shown upright."""
    units: str = "PIXEL"
    justification: str = "CENTER"


class Sheet:
    """Points are in the coordinates of a presentation state."""

    def __init__(self, radiograph: Radiograph, assessment: Assessment, comparison: Comparison | None) -> None:
        spine, shape = spine_of(assessment, radiograph), radiograph.pixels.shape
        self._radiograph = radiograph
        self._scale = scale = min(_PITCH / spine.pitch, _LONGEST_SIDE / max(shape))
        self._size = (int(shape[1] * scale), int(shape[0] * scale))
        lines = np.array([cobb_lines(spine, curve, shape) for curve in assessment.curves]).reshape(-1, 2, 2, 2)
        self.endplates = dicom_points(radiograph, endplate_lines(spine, shape))
        self.cobb_lines = dicom_points(radiograph, lines)

        spine = replace(spine, corners=spine.corners * scale)
        layout = Layout(self._size, spine, lines.reshape(-1, 2, 2) * scale)
        self.levels = [
            self._note(level, layout.beside_vertebra(corners, _size(level), side))
            for level, corners, side in zip(
                spine.levels, spine.corners, convex_sides(spine, assessment.curves), strict=True
            )
        ]
        self.angles = []
        for curve, pair in zip(assessment.curves, lines, strict=True):
            text = f"{wording.degrees(curve.cobb)}{_BREAK}{curve.upper_end} to {curve.lower_end}"
            self.angles.append(self._note(text, layout.beside_curve(pair * scale, _size(text))))
        for text, right in wording.side_markers(radiograph.right_side):
            self.levels.append(self._note(text, layout.at_edge(_size(text), right)))

        sentences = [*wording.sentences(assessment, comparison), f"{wording.NOTICE}.", f"{wording.DISCLAIMER}."]
        self.summary, height = self._summary(sentences, max(layout.bottom, self._size[1] // 2))
        self.extra_rows = (height - self._size[1]) / scale
        """Upright rows to show below the film, where the summary does not fit under the spine."""

    def _note(self, text: str, box: Box) -> Note:
        corners = np.array([[box.left, box.top], [box.right, box.bottom]]) / self._scale - 0.5
        return Note(text, dicom_points(self._radiograph, corners))

    def _summary(self, sentences: list[str], below: int) -> tuple[list[Note], int]:
        """A note for each sentence, at the foot of the displayed area, and that area's height."""
        width = self._size[0]
        letters = max(24, (width - 2 * _MARGIN) // _LETTER)
        texts = [_BREAK.join(textwrap.wrap(sentence, letters)) for sentence in sentences]
        edges = np.cumsum([0, *(_size(text)[1] for text in texts)])
        height = max(self._size[1], below + int(edges[-1]) + 2 * _MARGIN)
        edges += height - _MARGIN - edges[-1]
        inset = min(_MARGIN / width, 0.1)
        return [
            Note(text, np.array([[inset, top / height], [1 - inset, bottom / height]]), "DISPLAY", "LEFT")
            for text, top, bottom in zip(texts, edges, edges[1:], strict=False)
        ], height


def _size(text: str) -> Size:
    rows = text.split(_BREAK)
    return _LETTER * (max(map(len, rows)) + 1), _LINE * len(rows)
