"""Whether a model's named points hold up: on the labels, and when the film is turned."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from scolio.arrays import Floats
from scolio.image.reading import read
from scolio.landmarks.finder import Finder
from scolio.landmarks.landmarks import PointName
from scolio.landmarks.points import PLACES, mirrored_order
from scolio.landmarks.spine import tilt
from scolio.report.model import Model
from scoliotrain.data.labelled_film import LabelledFilm
from scoliotrain.data.model_labels import with_model_labels
from scoliotrain.evaluate.stability import turned
from scoliotrain.evaluate.tables import markdown

_TURN, _TURN_TOLERANCE, _LABEL_TOLERANCE = 4.0, 1.5, 3.0
"""Degrees."""
_SHARE = 0.9
FEWEST_FILMS = 5

Names = tuple[PointName, ...]
"""A left and a right point, whose line makes an angle; or one point, whose line comes from the lowest vertebra."""


@dataclass(frozen=True)
class PointScore:
    names: Names
    misses: Floats
    """(films that show them,) degrees from the labels' angle. Not a number where they were not found."""
    turns: Floats
    """The same for how far the angle turned with the film."""
    absent: int
    """Films that do not show them."""
    invented: int
    """Those of them on which they were found."""

    @property
    def title(self) -> str:
        return self.names[0].removesuffix("-left")

    @property
    def near(self) -> int:
        return int((np.abs(self.misses) <= _LABEL_TOLERANCE).sum())

    @property
    def steady(self) -> int:
        return int((np.abs(self.turns - _TURN) <= _TURN_TOLERANCE).sum())

    @property
    def holds_up(self) -> bool:
        shown = len(self.misses)
        right = min(self.near, self.steady) >= _SHARE * shown and self.absent - self.invented >= _SHARE * self.absent
        return shown >= FEWEST_FILMS and right


def score_points(model: Model, films: Sequence[LabelledFilm]) -> list[PointScore]:
    """Of every point that the model has learnt and the films have labels for, reported or not."""
    names = model.manifest.learnt_points
    finder = Finder(model.networks, model.manifest.levels, names)
    lines = [tuple(names[i] for i in sorted({a, b})) for a, b in enumerate(mirrored_order(names)) if a <= b]
    shown: dict[Names, list[tuple[float, float]]] = {line: [] for line in lines}
    absent: dict[Names, list[bool]] = {line: [] for line in lines}
    labelled = [film for film in map(with_model_labels, films) if film.points.keys() & set(names)]
    for film in tqdm(labelled, "Scoring points", leave=False, disable=None):
        radiograph = read(film.path)
        labels = {name: radiograph.upright(at) for name, at in film.points.items() if at is not None}
        plain = _angles(finder, radiograph.pixels, lines)
        after = _angles(finder, turned(radiograph.pixels, _TURN), lines) if labels else {}
        for line in (line for line in lines if PLACES[line[0]][0] == film.view):
            if labels.keys() >= set(line):
                true = _angle(line, labels, film.spine(radiograph).centres[-1])
                shown[line].append((plain[line] - true, plain[line] - after[line]))
            elif any(name in film.points and name not in labels for name in line):
                absent[line].append(not np.isnan(plain[line]))
    pairs = {line: np.array(shown[line]) for line in lines if shown[line]}
    return [PointScore(line, own[:, 0], own[:, 1], len(absent[line]), sum(absent[line])) for line, own in pairs.items()]


def points_table(scores: Sequence[PointScore]) -> str:
    head = ["Point", "Films that show it", "Found", "Mean error, deg", f"Within {_LABEL_TOLERANCE:g} deg"]
    rows = [[*head, "Turns with the film", "Found where absent", "Holds up"]]
    for each in scores:
        found = np.abs(each.misses[~np.isnan(each.misses)])
        counts = len(each.misses), len(found), f"{found.mean():.2f}" if found.size else "-", each.near, each.steady
        verdict = "yes" if each.holds_up else "no" if len(each.misses) >= FEWEST_FILMS else "too few films"
        rows.append([each.title, *map(str, counts), f"{each.invented} of {each.absent}", verdict])
    return markdown(rows)


def _angles(finder: Finder, pixels: Floats, lines: Sequence[Names]) -> dict[Names, float]:
    finding = finder.refine(pixels, finder.locate(pixels))
    return {
        line: _angle(line, dict(finding.points), finding.vertebrae.centres[-1])
        if finding.points.keys() >= set(line)
        else np.nan
        for line in lines
    }


def _angle(line: Names, points: dict[PointName, Floats], lowest: Floats) -> float:
    start, end = [lowest, *(points[name] for name in line)][-2:]
    return float(tilt(end - start))
