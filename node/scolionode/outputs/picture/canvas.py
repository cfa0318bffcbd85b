"""Smooth lines and text on an RGB array."""

from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from scolio.arrays import Floats, Image
from scolionode.outputs.label_placement import Box
from scolionode.outputs.typefaces import BOLD, REGULAR

Colour = tuple[int, int, int]

BLACK: Colour = (0, 0, 0)
PANEL: Colour = (20, 24, 30)
RULE: Colour = (58, 66, 78)
MUTED: Colour = (168, 178, 190)
WHITE: Colour = (244, 246, 248)
AMBER: Colour = (255, 204, 64)
BLUE: Colour = (125, 205, 255)
"""Amber and blue stay apart in the common kinds of colour blindness. Nothing is told by colour alone."""

_SHIFT = 4
"""OpenCV takes fractions of a pixel as this many bits."""


@dataclass(frozen=True)
class Font:
    size: int
    bold: bool = False

    @property
    def height(self) -> int:
        """Of one line."""
        return round(1.3 * self.size)

    def width(self, text: str) -> int:
        return sum(_word(self, word).shape[1] for word in text.split(" ")) + text.count(" ") * self._space

    def wrap(self, text: str, width: int) -> list[str]:
        lines: list[str] = []
        for word in text.split():
            if lines and self.width(f"{lines[-1]} {word}") <= width:
                lines[-1] += f" {word}"
                continue
            while (end := len(word)) > 1 and self.width(word) > width:
                while end > 1 and self.width(word[:end]) > width:
                    end -= 1
                lines.append(word[:end])
                word = word[end:]
            lines.append(word)
        return lines

    def mask(self, text: str) -> Image:
        """(height, width) uint8 coverage."""
        space = np.zeros((self.height, self._space), np.uint8)
        return np.hstack([part for word in text.split(" ") for part in (space, _word(self, word))][1:])

    @property
    def _space(self) -> int:
        return round(0.27 * self.size)


@cache
def _face(font: Font) -> ImageFont.FreeTypeFont:
    file = BOLD if font.bold else REGULAR
    return ImageFont.truetype(file, font.size, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=2048)
def _word(font: Font, word: str) -> Image:
    """Rasterising is the slow part of text, and the same few hundred words make every capture."""
    face = _face(font)
    image = Pillow.new("L", (round(face.getlength(word)) + 1, font.height))
    ImageDraw.Draw(image).text((0, round(1.01 * font.size)), word, 255, face, anchor="ls")
    return np.asarray(image)


class Canvas:
    """Draws in place on (rows, columns, 3) uint8 pixels."""

    def __init__(self, pixels: Image) -> None:
        self.pixels = pixels

    def text(self, x: int, y: int, text: str, font: Font, colour: Colour = WHITE, align: float = 0) -> None:
        """`y` is the top of the line; `x` its left, middle or right for an `align` of 0, 0.5 or 1."""
        mask = cv2.cvtColor(font.mask(text), cv2.COLOR_GRAY2RGB)
        x -= round(align * mask.shape[1])
        area = self.pixels[y : y + mask.shape[0], x : x + mask.shape[1]]
        ink = cv2.multiply(mask, np.array([*colour, 0.0]), scale=1 / 255)
        area[:] = cv2.add(cv2.multiply(area, cv2.bitwise_not(mask), scale=1 / 255), ink)

    def fill(self, box: Box, colour: Colour) -> None:
        cv2.rectangle(self.pixels, (box.left, box.top), (box.right - 1, box.bottom - 1), colour, cv2.FILLED)

    def darken(self, box: Box) -> None:
        """A plate for a label, through which the film still shows."""
        self.pixels[box.top : box.bottom, box.left : box.right] //= 5

    def lines(self, lines: Floats, colour: Colour, thickness: int = 1) -> None:
        """(lines, points, 2) polylines."""
        fixed = np.round(np.asarray(lines) * 2**_SHIFT).astype(np.int32)
        cv2.polylines(self.pixels, list(fixed), False, colour, thickness, cv2.LINE_AA, _SHIFT)

    def dot(self, point: Floats, radius: int, colour: Colour) -> None:
        centre = np.round(point * 2**_SHIFT).astype(int).tolist()
        cv2.circle(self.pixels, centre, radius << _SHIFT, colour, cv2.FILLED, cv2.LINE_AA, _SHIFT)

    def curve_line(self, line: Floats, major: bool) -> None:
        """Solid amber for the major curve and dashed blue for another, edged in black to show on bright bone."""
        pieces = line[None]
        if not major:
            dashes = max(1, round(float(np.linalg.norm(line[1] - line[0])) / 22))
            along = (np.arange(dashes)[:, None] + [0, 0.6]) / (dashes - 0.4)
            pieces = line[0] + along[..., None] * (line[1] - line[0])
        self.lines(pieces, BLACK, 4)
        self.lines(pieces, curve_colour(major), 2)


def curve_colour(major: bool) -> Colour:
    return AMBER if major else BLUE
