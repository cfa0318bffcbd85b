"""A model's errors on labelled lateral films."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scolio.image.radiograph import Radiograph
from scolio.landmarks.finding import Finding
from scolio.landmarks.landmarks import Landmarks, PointName
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.measure_film import measure_film
from scolio.report.model import Model
from scoliotrain.data.check import checked
from scoliotrain.data.labelled_film import LabelledFilm
from scoliotrain.data.model_labels import with_model_labels
from scoliotrain.evaluate.tables import markdown

ANGLES = ("kyphosis-t5-t12", "lordosis-l1-s1", "sacral-slope")


@dataclass(frozen=True)
class LateralScore:
    film: LabelledFilm
    labelled: FilmReport
    found: FilmReport
    finding: Finding | None

    def miss(self, name: str) -> float | None:
        """The found angle less the labelled one, in degrees."""
        found, labelled = self.found.measurement(name), self.labelled.measurement(name)
        return found.value - labelled.value if found and labelled else None

    @property
    def measured(self) -> bool:
        return (self.found.status, self.found.view) == ("measured", "lateral")

    @property
    def levels_off(self) -> bool:
        labels, own = self.labelled.landmarks().spine, self.found.landmarks().spine
        shared = [level for level in labels.levels if level in own.levels]
        first, second = (spine.centres[[spine.levels.index(level) for level in shared]] for spine in (labels, own))
        return not shared or bool(np.linalg.norm(first - second, axis=1).mean() > labels.pitch / 2)


def score_laterals(model: Model, films: Sequence[LabelledFilm]) -> list[LateralScore]:
    """The lateral films among `films`."""
    laterals = [with_model_labels(film) for film in films if film.view == "lateral" and film.scorable]
    return [
        LateralScore(film, _labelled(film, radiograph), *model.examine(radiograph))
        for film, radiograph in checked(laterals, "Scoring lateral films")
    ]


def lateral_table(scores: Sequence[LateralScore]) -> str:
    measured = [each for each in scores if each.measured]
    rows = [["Lateral angle", "Films", "Mean error, deg", "Bias", "Largest", "Inside the 90% interval"]]
    for name in ANGLES:
        pairs = [(each.miss(name), each.found.measurement(name)) for each in measured]
        if known := [(miss, found.interval) for miss, found in pairs if miss is not None and found]:
            misses, widths = np.array(known, float).T
            inside = "-" if np.isnan(widths).any() else str((abs(misses) <= widths).sum())
            figures = f"{abs(misses).mean():.2f}", f"{misses.mean():+.2f}", f"{abs(misses).max():.1f}"
            rows.append([name, str(len(known)), *figures, inside])
    off = sum(each.levels_off for each in measured)
    return f"Lateral films: {len(scores)}. Measured: {len(measured)}. Levels off: {off}.\n\n{markdown(rows)}"


def _labelled(film: LabelledFilm, radiograph: Radiograph) -> FilmReport:
    spine = film.spine(radiograph)
    points: dict[PointName, np.ndarray] = {}
    if film.s1 is not None:
        points["s1-left"], points["s1-right"] = radiograph.upright(film.s1)
    # Without a label for it, the front is where the lowest endplate slopes down to.
    front = film.side or ("right" if spine.angles[-1, 1] > 0 else "left")
    return measure_film(Landmarks("lateral", spine, points, front), Frame.of(radiograph))
