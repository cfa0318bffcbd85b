"""One film's errors against its labels. Pure geometry; angles are in degrees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scolio.arrays import Floats
from scolio.landmarks.spine import C7_TO_L5, Spine, midpoints
from scolio.measurements.curves import Span, angle_matrix, apex, find_curves, region, wedging_index
from scolio.measurements.film import FilmReport
from scoliotrain.evaluate.challenge import three_curves

ANGLE_WARNINGS = ("metal", "endplate-unclear", "angle-unstable", "curve-cut-off")


@dataclass(frozen=True)
class Angles:
    """What one spine measures, labelled or found."""

    max_cobb: float
    challenge: tuple[float, ...]
    """The three AASCE angles, the major one first."""
    thoracic: float | None
    """The largest curve with its apex above T12."""
    lumbar: float | None
    """The largest curve with its apex at T12 or below."""
    vwi: float | None
    """Of the largest curve."""
    curves: int


@dataclass(frozen=True)
class Errors:
    """How a found spine departs from its labels."""

    endplate_angle: float
    """The mean over the endplates of the same name."""
    midpoint_distance: float
    """The mean over the endplates' middles, as a share of the film's height."""
    corner_distance: float
    """The mean over the corners, as a share of the film's height."""
    thoracic_corner_distance: float
    lumbar_corner_distance: float
    levels_off: bool
    curves_detected: int
    """Labelled curves that were found, with both ends within one level."""
    curves_false: int
    """Found curves that match no labelled one."""
    whole: bool = True
    """All of T1 to L5 were found, so `measure` gives a result too."""
    c7_and_s1: bool = False


@dataclass(frozen=True)
class Score:
    """`found` and `errors` are None when the film was not measured."""

    labels: Angles
    found: Angles | None = None
    errors: Errors | None = None
    warnings: tuple[str, ...] = ()
    reason_code: str | None = None
    uncertainty: float | None = None
    """Half the width of the major curve's 90% interval."""

    @property
    def miss(self) -> float | None:
        """The reported `max_cobb` less the labels' largest angle."""
        return None if self.found is None else self.found.max_cobb - self.labels.max_cobb

    @property
    def warned(self) -> bool:
        """Whether a warning doubts the angles, which those about level names and sides do not."""
        return any(code in ANGLE_WARNINGS for code in self.warnings)


def score(labels: Spine, found: Spine | None, rows: int, film: FilmReport | None = None) -> Score:
    """Score a spine, or its absence, on an upright film of `rows` rows. The report adds warnings and intervals."""
    result = Score(replace(_angles(labels, rows), max_cobb=largest_angle(labels)))
    shared = [level for level in labels.levels if found and level in found.levels]
    if found is not None and len(shared) > 2:
        truth, own = _only(labels, shared), _only(found, shared)
        distances = np.linalg.norm(own.corners - truth.corners, axis=-1) / rows
        shift = labels.levels.index(shared[0]) - found.levels.index(shared[0])
        thoracic = np.char.startswith(shared, "T")
        result = Score(
            replace(result.labels, challenge=_challenge(truth, rows)),
            replace(_angles(found, rows), challenge=_challenge(own, rows)),
            Errors(
                float(np.abs(own.angles - truth.angles).mean()),
                float(np.linalg.norm(midpoints(own.corners - truth.corners), axis=-1).mean()) / rows,
                float(distances.mean()),
                _mean(distances[thoracic]),
                _mean(distances[np.char.startswith(shared, "L")]),
                bool(np.linalg.norm(own.centres - truth.centres, axis=-1).mean() > truth.pitch / 2),
                *match_curves(find_curves(labels)[0], find_curves(found)[0], shift),
                whole=found.has_t1_to_l5,
                c7_and_s1=found.levels[0] == "C7" and film is not None and "s1-left" in film.points,
            ),
        )
    if film is None:
        return result
    return replace(
        result,
        warnings=tuple(warning.code for warning in film.warnings),
        reason_code=film.reason_code,
        uncertainty=next((curve.uncertainty for curve in film.curves if curve.major), None),
    )


def largest_angle(spine: Spine) -> float:
    """From an upper endplate to a lower one further down, L5 left out."""
    count = len(spine.levels) - (spine.levels[-1] == "L5")
    return float(np.triu(np.abs(angle_matrix(spine)[:count, :count]), 1).max())


def match_curves(labelled: Sequence[Span], found: Sequence[Span], shift: int = 0) -> tuple[int, int]:
    """How many labelled curves were detected, and how many found ones are false.

    `shift` takes a found vertebra's index to the index of the same level in the labels.
    """
    near = np.array(
        [[max(abs(b.upper + shift - a.upper), abs(b.lower + shift - a.lower)) <= 1 for b in found] for a in labelled],
        bool,
    ).reshape(len(labelled), len(found))
    return int(near.any(axis=1).sum()), int((~near.any(axis=0)).sum())


def named_after(labels: Spine, found: Spine) -> Spine:
    """Labels that have no names, with those of the found vertebrae that they lie on, from T1 to L5."""
    nearest = np.linalg.norm(labels.centres[:, None] - found.centres, axis=2).argmin(axis=1)
    places = np.arange(len(nearest))
    places += C7_TO_L5.index(found.levels[0]) + round(float(np.median(nearest - places)))
    kept = (places > 0) & (places < len(C7_TO_L5))
    return Spine(tuple(C7_TO_L5[place] for place in places[kept]), labels.corners[kept])


def _mean(values: Floats) -> float:
    return float(values.mean()) if values.size else np.nan


def _only(spine: Spine, levels: Sequence[str]) -> Spine:
    return Spine(tuple(levels), spine.corners[[spine.levels.index(level) for level in levels]])


def _challenge(spine: Spine, rows: int) -> tuple[float, ...]:
    return tuple(span.cobb for span in three_curves(spine, rows))


def _angles(spine: Spine, rows: int) -> Angles:
    spans, largest = find_curves(spine)
    low = [span for span in spans if region(spine.levels[apex(spine, span)]).endswith("lumbar")]
    return Angles(
        max_cobb=largest,
        challenge=_challenge(spine, rows),
        thoracic=max((span.cobb for span in spans if span not in low), default=None),
        lumbar=max((span.cobb for span in low), default=None),
        vwi=wedging_index(spine, max(spans, key=lambda span: span.cobb)) if spans else None,
        curves=len(spans),
    )
