"""What a reading can be of, and the model's value of each on one film."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from scolio.image.radiograph import View
from scolio.measurements.catalogue import film_definitions
from scolio.measurements.film import FilmReport
from scolionode.research.tables.study import name_of, region_of

COBB = "max-cobb"
PROXIMAL, THORACIC, LUMBAR = "proximal-thoracic-cobb", "main-thoracic-cobb", "lumbar-cobb"
BY_SIZE = (COBB, "second-cobb", "third-cobb", "fourth-cobb")
NO_CURVE = "The model found no such curve of 10° or more."
LOWER_BOUND = "The curve runs off the film, so its angle is only a lower bound."


@dataclass(frozen=True)
class Quantity:
    label: str
    unit: str = "°"
    view: View = "frontal"


CURVES = {
    COBB: Quantity("Largest Cobb angle"),
    PROXIMAL: Quantity("Proximal thoracic curve"),
    THORACIC: Quantity("Main thoracic curve"),
    LUMBAR: Quantity("Thoracolumbar or lumbar curve"),
    BY_SIZE[1]: Quantity("Second largest curve"),
    BY_SIZE[2]: Quantity("Third largest curve"),
    BY_SIZE[3]: Quantity("Fourth largest curve"),
}
QUANTITIES = CURVES | {
    each.name: Quantity(each.code.meaning, "°" if each.unit == "deg" else f" {each.unit}", each.view)
    for each in film_definitions()
    if each.of_film and each.name != COBB
}

Value = float | str
"""A number, or the reason why there is none."""


@dataclass(frozen=True)
class FilmValues:
    source: str
    speaks_for: tuple[View, ...]
    """The views of which this is its study's main film."""
    values: dict[str, Value] = field(default_factory=dict)
    """By quantity."""
    reason: str | None = None
    """Why the film was not measured."""
    failed: bool = False
    warnings: tuple[str, ...] = ()
    model_version: str = ""

    @classmethod
    def of(cls, film: FilmReport, speaks_for: tuple[View, ...]) -> "FilmValues":
        values: dict[str, Value] = {each.name: each.reason for each in film.omitted}
        values |= {each.name: LOWER_BOUND if each.at_least else each.value for each in film.measurements}
        if film.max_cobb is not None:
            values |= of_curves([(curve.cobb, name_of(curve), curve.at_least) for curve in film.curves])
        codes = tuple(warning.code for warning in film.warnings)
        return cls(
            film.source or "", speaks_for, values, film.reason, film.status == "failed", codes, film.model_version
        )

    def largest_among(self, regions: Sequence[str]) -> Value:
        """A curve elsewhere is one that the readers did not look at."""
        found = [value for name in regions if (value := self.value(name)) != NO_CURVE]
        reasons = (value for value in found if isinstance(value, str))
        return next(reasons, None) or max(found, default=self.value(COBB))

    def value(self, name: str) -> Value:
        view = QUANTITIES[name].view
        lacking = "The model gave no value." if view in self.speaks_for else f"No {view} film was measured."
        return self.values.get(name, self.reason or lacking)


def of_curves(curves: Sequence[tuple[float, str, bool]]) -> dict[str, Value]:
    """From each curve's angle, its name, and whether the angle is only a lower bound. Less the largest angle."""
    rising = [(name, LOWER_BOUND if at_least else cobb) for cobb, name, at_least in sorted(curves)]
    values: dict[str, Value] = {name: NO_CURVE for name in CURVES if name != COBB}
    values |= {f"{region_of(name)}_cobb".replace("_", "-"): value for name, value in rising}
    return values | {name: value for name, (_, value) in zip(BY_SIZE[1:], rising[-2::-1], strict=False)}
