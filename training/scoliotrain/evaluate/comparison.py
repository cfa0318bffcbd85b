"""Two models in pairs, on films that neither trained on, and whether the new one should replace the current one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scolio.arrays import Floats
from scolio.image.reading import read
from scolio.report.model import Model
from scolionode.research.bootstrap import Estimate, bootstrap
from scoliotrain.data.labelled_film import LabelledFilm
from scoliotrain.evaluate.lateral import ANGLES, score_laterals
from scoliotrain.evaluate.metrics import LARGE_MISS
from scoliotrain.evaluate.running import score_films, unseen
from scoliotrain.evaluate.tables import markdown

_FEWEST_CASES = 5
"""To call a difference a gain."""
_NOTICEABLE, _TOO_MUCH = 0.1, 1.0
"""Degrees. A mean difference under the first is none, and a loss over the second counts even if it may be chance."""

Values = dict[str, dict[LabelledFilm, float]]
"""For each figure's title, each film's value. Less is better."""


@dataclass(frozen=True)
class Figure:
    """A mean error in degrees, or a count of films that went wrong."""

    title: str
    films: int
    current: float
    new: float
    change: Estimate
    """Of the mean over the films."""
    cases: int
    counted: bool

    @classmethod
    def of(cls, title: str, current: Floats, new: Floats, cases: Sequence[str]) -> "Figure":
        change = bootstrap(lambda counts: counts @ (new - current) / counts.sum(axis=1), cases)
        counted = not title.endswith("deg")
        figures = (float(values.sum() if counted else values.mean()) for values in (current, new))
        return cls(title, len(cases), next(figures), next(figures), change, len(set(cases)), counted)

    @property
    def better(self) -> bool:
        sure = self.cases >= _FEWEST_CASES and self.change.high is not None and self.change.high < 0
        return sure and self.current - self.new > _NOTICEABLE

    @property
    def worse(self) -> bool:
        loss, sure = self.new - self.current, self.change.low is not None and self.change.low > 0
        if self.counted:
            return sure or loss > 0.02 * self.films
        return loss > (_NOTICEABLE if sure else _TOO_MUCH)

    @property
    def row(self) -> list[str]:
        digits, low, high = 0 if self.counted else 2, self.change.low, self.change.high
        interval = "" if self.counted or low is None or high is None else f"{low:+.2f} to {high:+.2f}"
        verdict = "worse" if self.worse else "better" if self.better else ""
        return [self.title, str(self.films), f"{self.current:.{digits}f}", f"{self.new:.{digits}f}", interval, verdict]


@dataclass(frozen=True)
class Comparison:
    current: str
    new: str
    figures: Sequence[Figure]
    gains: Sequence[str]
    losses: Sequence[str]

    @property
    def switch(self) -> bool:
        return bool(self.gains) and not self.losses

    def text(self) -> str:
        head = ["Figure", "Films", "Current", "New", "95% interval of the change", ""]
        table = markdown([head, *(figure.row for figure in self.figures)])
        if self.switch:
            verdict = f"Switch to the new model. It {'; it '.join(self.gains)}. Nothing that was checked is worse."
        elif self.losses:
            verdict = f"Keep the current model. The new one {'; it '.join(self.losses)}."
        else:
            verdict = "Keep the current model. The new one is not measurably better."
        return f"Current: {self.current}. New: {self.new}.\n\n{table}\n\n{verdict}"


def compare(current: Model, new: Model, films: Sequence[LabelledFilm], negatives: Sequence[Path] = ()) -> Comparison:
    """`negatives` are pictures that neither trained on, and that both should refuse."""
    films = unseen(current, unseen(new, films))
    before, after = _values(current, films), _values(new, films)
    figures = []
    for title in before:
        if both := [film for film in before[title] if film in after.get(title, {})]:
            values = (np.array([side[title][film] for film in both], float) for side in (before, after))
            figures.append(Figure.of(title, next(values), next(values), [f"{f.folder}/{f.case}" for f in both]))
    if negatives:
        measured = np.array([[m.report_film(read(p)).status == "measured" for p in negatives] for m in (current, new)])
        figures.append(
            Figure.of("Other films measured", 1.0 * measured[0], 1.0 * measured[1], list(map(str, negatives)))
        )
    gains = [f'is better on "{each.title}"' for each in figures if each.better]
    losses = [f'is worse on "{each.title}"' for each in figures if each.worse]
    old, own = current.manifest, new.manifest
    if gained := [name for name in own.points if name not in old.points]:
        gains.append(f"finds {', '.join(gained)}")
    if lost := [name for name in old.points if name not in own.points]:
        losses.append(f"no longer reports {', '.join(lost)}")
    scales = {"frontal": "interval_scale", "lateral": "lateral_interval_scale"}
    for view in sorted({film.view for film in films}):
        if getattr(old.thresholds, scales[view]) and not getattr(own.thresholds, scales[view]):
            losses.append(f"has no intervals on {view} films")
    return Comparison(current.version, new.version, figures, gains, losses)


def _values(model: Model, films: Sequence[LabelledFilm]) -> Values:
    values: Values = {}
    for title, film, value in _each_value(model, films):
        values.setdefault(title, {})[film] = value
    return values


def _each_value(model: Model, films: Sequence[LabelledFilm]) -> Iterator[tuple[str, LabelledFilm, float]]:
    # Scoring mends a film's labels, and so returns another object.
    by_path = {film.path: film for film in films}
    for result in score_films(model, films):
        film, score = by_path[result.film.path], result.score
        yield "Frontal films with no angle", film, score.miss is None
        if score.miss is not None and score.errors:
            yield "Cobb angle error, deg", film, abs(score.miss)
            yield "Endplate angle error, deg", film, score.errors.endplate_angle
            yield "Frontal films miscounted", film, score.errors.levels_off
            yield f"Off by over {LARGE_MISS:.0f} deg, unwarned", film, abs(score.miss) > LARGE_MISS and not score.warned
    for lateral in score_laterals(model, films):
        film = by_path[lateral.film.path]
        yield "Lateral films refused", film, not lateral.measured
        if lateral.measured:
            yield "Lateral films miscounted", film, lateral.levels_off
            yield from (
                (f"{name} error, deg", film, abs(m)) for name in ANGLES if (m := lateral.miss(name)) is not None
            )
