"""Smooth lines and text on an RGB array."""

import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from scolio.arrays import Floats, Image
from scolionode.outputs.drawing import Colour, Pen
from scolionode.outputs.label_placement import Box
from scolionode.outputs.typefaces import BOLD, REGULAR, settable

BLACK: Colour = (0, 0, 0)
PANEL: Colour = (20, 24, 30)
RULE: Colour = (58, 66, 78)
MUTED: Colour = (168, 178, 190)
WHITE: Colour = (244, 246, 248)
RED: Colour = (190, 24, 32)

_SHIFT = 4
"""OpenCV takes fractions of a pixel as this many bits."""


@dataclass(frozen=True)
class Font:
    size: int
    bold: bool = False
    file: Path | None = None
    """A site's font, in place of our own."""

    @property
    def height(self) -> int:
        """Of one line. Many scripts reach higher and lower than Latin."""
        return round((1.7 if self.file else 1.3) * self.size)

    def suited(self, text: str, site_font: Path | None) -> tuple["Font", str]:
        """This size in a font that can set the text, and as much of the text as it can."""
        file, text = settable(text, site_font, self.bold)
        return (replace(self, file=file) if file == site_font else self), text

    def width(self, text: str) -> int:
        words = self._words(text)
        return sum(_word(self, word).shape[1] for word in words) + (len(words) - 1) * self._space

    def wrap(self, text: str, width: int) -> list[str]:
        """`image right` stays on one line, or it could be read as the patient's right."""
        lines: list[str] = []
        for word in filter(None, re.split(r"(?<!image) ", text)):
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
        return np.hstack([part for word in self._words(text) for part in (space, _word(self, word))][1:])

    def _words(self, text: str) -> list[str]:
        """A line in another script is set whole, since its words may run from right to left."""
        return [text] if self.file else text.split(" ")

    @property
    def _space(self) -> int:
        return round(0.27 * self.size)


@cache
def _face(font: Font) -> ImageFont.FreeTypeFont:
    if font.file:
        return ImageFont.truetype(font.file, font.size)
    return ImageFont.truetype(BOLD if font.bold else REGULAR, font.size, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=2048)
def _word(font: Font, word: str) -> Image:
    """Rasterising is the slow part of text, and the same few hundred words make every picture."""
    face = _face(font)
    image = Pillow.new("L", (round(face.getlength(word)) + 1, font.height))
    ImageDraw.Draw(image).text((0, round((1.2 if font.file else 1.01) * font.size)), word, 255, face, anchor="ls")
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

    def polygons(self, outlines: Floats, colour: Colour) -> None:
        """(polygons, points, 2), filled."""
        for outline in np.round(outlines * 2**_SHIFT).astype(np.int32, order="C"):
            cv2.fillConvexPoly(self.pixels, outline, colour, cv2.LINE_AA, _SHIFT)

    def paste(self, x: int, y: int, grey: Image) -> None:
        self.pixels[y : y + grey.shape[0], x : x + grey.shape[1]] = grey[..., None]

    def dot(self, point: Floats, radius: int, colour: Colour) -> None:
        centre = np.round(point * 2**_SHIFT).astype(int).tolist()
        cv2.circle(self.pixels, centre, radius << _SHIFT, colour, cv2.FILLED, cv2.LINE_AA, _SHIFT)

    def stroke(self, line: Floats, pen: Pen) -> None:
        """Edged in black, to show on bright bone."""
        pieces = line[None]
        if pen.dashed:
            dashes = max(1, round(float(np.linalg.norm(line[1] - line[0])) / 22))
            along = (np.arange(dashes)[:, None] + [0, 0.6]) / (dashes - 0.4)
            pieces = line[0] + along[..., None] * (line[1] - line[0])
        self.lines(pieces, BLACK, 2 if pen.thin else 4)
        self.lines(pieces, pen.colour, 1 if pen.thin else 2)
