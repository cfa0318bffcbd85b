"""Where the presentation state's lines and words go."""

import textwrap
from dataclasses import dataclass, replace

import numpy as np

from scolio.arrays import Floats
from scolionode.outputs.drawing import Drawing, dicom_points
from scolionode.outputs.label_placement import Box, Layout, Size

_PITCH = 52
"""Text is laid out as if the film were shown with its vertebrae this many pixels apart."""
_LETTER, _LINE = 10, 22
"""The width of a letter and the height of a line on such a display. Each viewer has its own font."""
_MARGIN = 12
_LONGEST_SIDE = 4000
_LONGEST_NOTE = 320
"""Letters. A note holds 1,024 bytes."""
_BREAK = "\r\n"


@dataclass(frozen=True, eq=False)
class Note:
    text: str
    corners: Floats
    """(2, 2) top left and bottom right of its box, as shown upright."""
    units: str = "PIXEL"
    justification: str = "CENTER"


class Annotations:
    """Points are in the coordinates of a presentation state."""

    def __init__(self, drawing: Drawing, sentences: list[str]) -> None:
        self._frame = frame = drawing.frame
        spine, shape = drawing.spine, frame.shape
        self._scale = scale = min(_PITCH / (spine.pitch if spine else shape[0] / 27), _LONGEST_SIDE / max(shape))
        self._size = (max(1, int(shape[1] * scale)), max(1, int(shape[0] * scale)))
        lines = np.array([line for mark in drawing.marks for line in mark.lines]).reshape(-1, 2, 2)
        self.endplates = dicom_points(frame, frame.stored(drawing.endplates))
        self.lines = dicom_points(frame, frame.stored(lines))

        spine = spine and replace(spine, corners=spine.corners * scale)
        layout = Layout(self._size, spine, lines * scale)
        self.levels = [
            self._note(level, layout.beside_vertebra(corners, _size(level), side))
            for level, corners, side in (
                zip(spine.levels, spine.corners, drawing.label_sides, strict=True) if spine else ()
            )
        ]
        self.values = []
        for mark in drawing.marks:
            text = f"{mark.value}{_BREAK}{mark.caption}"
            self.values.append(self._note(text, layout.beside_lines(mark.lines * scale, _size(text))))
        for place, text in enumerate(drawing.corner_texts):
            self.levels.append(self._note(text, layout.at_edge(_size(text), right=place == 1)))

        self.summary, height = self._summary(sentences, max(layout.bottom, self._size[1] // 2))
        self.extra_rows = (height - self._size[1]) / scale
        """Upright rows to show below the film, where the summary does not fit under the spine."""

    def _note(self, text: str, box: Box) -> Note:
        corners = np.array([[box.left, box.top], [box.right, box.bottom]]) / self._scale - 0.5
        return Note(text, dicom_points(self._frame, self._frame.stored(corners)))

    def _summary(self, sentences: list[str], below: int) -> tuple[list[Note], int]:
        """A note for each sentence, at the foot of the displayed area, and that area's height."""
        width = self._size[0]
        letters = max(24, (width - 2 * _MARGIN) // _LETTER)
        pieces = (piece for sentence in sentences for piece in textwrap.wrap(sentence, _LONGEST_NOTE))
        texts = [_BREAK.join(textwrap.wrap(piece, letters)) for piece in pieces]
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
