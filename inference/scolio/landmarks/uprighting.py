"""Finds the spine on a picture that may be stored upside down, sideways or as a negative."""

from dataclasses import dataclass

from scolio.image.radiograph import Radiograph
from scolio.landmarks.finder import Finder
from scolio.landmarks.finding import Finding

_WIDE = 1.5
"""A picture this many times as wide as high is first tried on its side."""
_SURE = 0.9
"""The probability of a spine that a picture needs before it is measured otherwise than it was stored."""
_LUMBAR_FILLS = 0.5, 0.35
"""At one of these shares of a view's height, a lumbar film's vertebrae are as large as those of a whole spine."""


@dataclass(frozen=True, eq=False)
class Uprighted:
    radiograph: Radiograph
    """After `turns` and `negative`."""
    finding: Finding
    turns: int = 0
    negative: bool = False


def locate_upright(finder: Finder, radiograph: Radiograph) -> Uprighted:
    """The finding on the picture as it came, unless a correction clearly shows a spine and the picture does not."""

    def tried(turns: int, negative: bool) -> Uprighted:
        corrected = radiograph.corrected(turns, negative) if turns or negative else radiograph
        return Uprighted(corrected, finder.locate(corrected.pixels), turns, negative)

    if "S1" not in finder.levels:
        return tried(0, False)
    rows, columns = radiograph.pixels.shape
    failures = {}
    for turns in (1, 0) if columns > _WIDE * rows else (0, 1):
        attempt = failures[turns] = tried(turns, False)
        kind = attempt.finding.kind
        assert kind
        plain = kind.spine > 0.5 and not kind.stored_wrongly and not attempt.finding.forced
        for fill in () if turns or plain else _LUMBAR_FILLS:
            if (afar := finder.locate(radiograph.pixels, fill)).lumbar_only:
                return Uprighted(radiograph, afar)
        if kind.spine > 0.5 and kind.stored_wrongly:
            attempt = tried(turns + 2 * (kind.upside_down > 0.5), kind.negative > 0.5)
            kind = attempt.finding.kind
            assert kind
        corrected = attempt.turns or attempt.negative
        sure = kind.spine > _SURE and not attempt.finding.forced if corrected else kind.spine > 0.5
        if sure and not kind.stored_wrongly:
            return attempt
    return failures[0]
