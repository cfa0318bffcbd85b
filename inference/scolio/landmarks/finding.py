"""The best spine that a film offers, and the evidence for trusting it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from scolio.arrays import Floats
from scolio.image.radiograph import Side, View
from scolio.landmarks.film_kind import FilmKind
from scolio.landmarks.landmarks import AngleErrors, Landmarks, PointName
from scolio.landmarks.spine import Spine, half_plates, midpoints

FEWEST_VERTEBRAE = 12
_MOST_MISFIT = 1.4
"""Real whole spines, even of over 100 degrees, stay under 1.3. Those read into chest or lumbar films are over 1.5."""
_LEAST_CONFIDENCE = 0.15
"""Of C7 and S1, which the report can do without."""


@dataclass(frozen=True, eq=False)
class Finding:
    spine: Spine
    """The chain as the networks see it, in which S1 is a vertebra."""
    chain_cost: float
    level_margin: float
    kinds: dict[str, float] | None
    """The probability of each of `FILM_KINDS`, from a network that has a `film` output."""
    looks: Floats
    """(looks, levels, 2) endplate angles in degrees from each separate look."""
    metal: Floats | None = None
    """(levels,) probability of metal over each vertebra."""
    kind: FilmKind | None = None
    """From a network that has a `view` output."""
    points: Mapping[PointName, Floats] = field(default_factory=dict)
    """(2,) each, from a `points` network."""
    misfit: float = 0.0
    """As a `Chain`'s."""

    @property
    def forced(self) -> bool:
        """Whether the chain fits so badly that it may have been laid over something else."""
        return self.misfit > _MOST_MISFIT

    @property
    def lumbar_only(self) -> bool:
        """Whether this is clearly the lower end of an upright spine, and too short to measure."""
        spine, kind = self.vertebrae, self.kind
        # A few lumbar vertebrae say little of which way is up. That their names fit says more.
        clear = kind is not None and kind.spine > 0.5 and kind.upside_down < 0.9 and kind.negative < 0.5
        return clear and not self.forced and "L4" in spine.levels and len(spine.levels) < FEWEST_VERTEBRAE

    @property
    def view(self) -> View:
        return self.kind.view if self.kind else "frontal"

    @property
    def front(self) -> Side | None:
        """The side of the image that the patient faces on a lateral film."""
        return ("right" if self.kind.right > 0.5 else "left") if self.kind and self.view == "lateral" else None

    @property
    def vertebrae(self) -> Spine:
        return _part(self.spine, slice(-1)) if self.spine.levels[-1:] == ("S1",) else self.spine

    def errors(self, scale: float | None = None) -> AngleErrors:
        return AngleErrors(self.spine.levels, self.looks, self.spine.spread, scale)

    def instrumented(self, probability: float) -> tuple[str, str] | None:
        """The ends of the stretch with metal, if two vertebrae show it with this probability.

        Screws often skip levels, so a gap of two or three is bridged. A marker further off does not lengthen it.
        """
        if self.metal is None or (self.metal > probability).sum() < 2:
            return None
        evidence = np.concatenate([[0], np.cumsum(np.where(self.metal > 0.5, self.metal, -0.25))])
        gains = np.triu(evidence - evidence[:, None], 2)
        first, after = np.unravel_index(gains.argmax(), gains.shape)
        return (self.spine.levels[first], self.spine.levels[after - 1]) if gains.max() > 1 else None

    def landmarks(self, interval_scale: float | None = None, metal_probability: float = 0.8) -> Landmarks:
        points = dict(self.points)
        if self.spine.levels[-1] == "S1":
            points |= {"s1-left": self.spine.corners[-1, 0], "s1-right": self.spine.corners[-1, 1]}
        errors, instrumented = self.errors(interval_scale), self.instrumented(metal_probability)
        return Landmarks(self.view, self.vertebrae, points, self.front, errors, instrumented)

    def on_film(self, shape: tuple[int, ...]) -> "Finding":
        """Without the vertebrae at either end that a film of this shape does not show."""
        spine, levels = self.spine, np.array(self.spine.levels)
        assert spine.confidence is not None
        middles, sacrum = midpoints(spine.corners), levels == "S1"
        # S1's endplate is known from the bone beneath it, so some of that must show.
        middles[sacrum, 1] = middles[sacrum, 0] + half_plates(spine.corners)[sacrum, 0, ::-1] * (-1, 1)
        # Films are often cut through T1 or L5. Of those, half is enough to keep the spine whole.
        ends = np.isin(levels, ("T1", "L5"))
        middles[ends] = spine.centres[ends, None]
        shown = ((middles >= -1) & (middles <= shape[::-1])).all(axis=(1, 2))
        shown &= (spine.confidence >= _LEAST_CONFIDENCE) | ~np.isin(levels, ("C7", "S1"))
        kept = slice(int(shown.argmax()), len(shown) - int(shown[::-1].argmax())) if shown.any() else slice(0)
        metal = None if self.metal is None else self.metal[kept]
        return replace(self, spine=_part(spine, kept), looks=self.looks[:, kept], metal=metal)


def _part(spine: Spine, kept: slice) -> Spine:
    confidence, spread = (None if values is None else values[kept] for values in (spine.confidence, spine.spread))
    return Spine(spine.levels[kept], spine.corners[kept], confidence, spread)
