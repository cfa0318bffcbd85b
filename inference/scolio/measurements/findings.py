"""Results that are a vertebra or a class: those for planning a fusion, a wedged vertebra, and the SRS-Schwab class."""

from collections.abc import Iterator

import numpy as np

from scolio.measurements.catalogue import text_finding
from scolio.measurements.curves import THRESHOLD, last_thoracic
from scolio.measurements.film import FilmReport
from scolio.measurements.measurement import TextFinding
from scolio.measurements.words import rounded

ADULT = 18
"""Years of age."""

_BISECTS = 0.1
"""The share of a vertebra's width within which a line runs through its middle."""
_WEDGED = 15.0
_SCHWAB_CURVE = 30.0
_SCHWAB_MODIFIERS = {"pi-ll": ("PI-LL", 10, 20), "sva": ("SVA", 40, 95), "pelvic-tilt": ("PT", 20, 30)}
"""Each one's name in the class, and the least and the greatest value of its grade `+`."""


def planning_vertebrae(film: FilmReport) -> Iterator[TextFinding]:
    """The stable and the last touched vertebra, by the central sacral vertical line of an unoperated, upright spine."""
    major = film.major
    if not major or major.cobb < THRESHOLD or not film.upright or film.has_metal or "s1-left" not in film.points:
        return
    landmarks = film.landmarks()
    levels, line = landmarks.spine.levels, (landmarks.points["s1-left"][0] + landmarks.points["s1-right"][0]) / 2
    across = landmarks.spine.corners[..., 0] - line
    widths = np.linalg.norm(landmarks.spine.corners[:, 1::2] - landmarks.spine.corners[:, ::2], axis=-1).mean(axis=1)
    bisected = np.abs(across.mean(axis=1)) <= _BISECTS * widths
    touched = (across.min(axis=1) <= 0) & (across.max(axis=1) >= 0)
    below_ribs = [level == last_thoracic(levels) or level[0] == "L" for level in levels]
    for name, fits, first in (
        ("stable-vertebra", bisected, levels.index(major.lower_end)),
        ("last-touched-vertebra", touched & below_ribs, levels.index(major.apex) + 1),
    ):
        if fits[first:].any():
            yield text_finding(name, levels[first + int(fits[first:].argmax())])


def wedged_vertebra(film: FilmReport) -> TextFinding | None:
    """The most wedged of those that are wedged by 15°, and by twice as much as each neighbour. Not under metal."""
    wedging = [round(vertebra.wedging, 2) for vertebra in film.vertebrae]
    found = [
        (angle, vertebra.level)
        for index, (angle, vertebra) in enumerate(zip(wedging, film.vertebrae, strict=True))
        if angle >= max([_WEDGED, *(2 * wedging[n] for n in (index - 1, index + 1) if 0 <= n < len(wedging))])
        and not film.under_metal(vertebra.level)
    ]
    if not found:
        return None
    angle, level = max(found)
    return text_finding("wedged-vertebra", level, f"{level} is wedged by {rounded(angle)}°.")


def srs_schwab(frontal: FilmReport, lateral: FilmReport | None) -> TextFinding | None:
    """Such as `L, PI-LL +, SVA 0, PT +`. A modifier that was not measured is left out."""
    if not (frontal.upright and frontal.whole) or frontal.max_cobb is None:
        return None
    lower = {curve.region in ("thoracolumbar", "lumbar") for curve in frontal.curves if curve.cobb > _SCHWAB_CURVE}
    kind = "D" if len(lower) == 2 else "N" if not lower else "L" if True in lower else "T"
    parts, reasons, missing = [kind], [f"Curve type {kind}, counting curves over 30°."], []
    for name, (short, low, high) in _SCHWAB_MODIFIERS.items():
        if lateral and lateral.upright and (found := lateral.measurement(name)):
            parts.append(f"{short} {'0' if found.value < low else '+' if found.value <= high else '++'}")
            reasons.append(f"{found.label} is {found.text}.")
        else:
            missing.append(short)
    if missing:
        reasons.append(f"Not graded, for want of a standing lateral film's measurement: {', '.join(missing)}.")
    return text_finding("srs-schwab", ", ".join(parts), *reasons)
