"""Runs a model over labelled films, by the same calls as the node."""

from collections.abc import Sequence
from dataclasses import dataclass

from scolio.landmarks.spine import Spine
from scolio.report.model import Model
from scoliotrain.data.check import checked
from scoliotrain.data.labelled_film import LabelledFilm
from scoliotrain.evaluate.scoring import Score, named_after, score


@dataclass(frozen=True)
class Scored:
    film: LabelledFilm
    score: Score
    rows: int
    """Of the upright film."""
    labels: Spine
    spine: Spine | None
    """What the model found, if it measured the film."""


def unseen(model: Model, films: Sequence[LabelledFilm]) -> list[LabelledFilm]:
    """The films that the model did not train on."""
    trained = set(model.manifest.trained_on)
    return [film for film in films if film.fingerprint not in trained]


def score_films(model: Model, films: Sequence[LabelledFilm]) -> list[Scored]:
    """The frontal films among `films` whose labels can judge it."""
    results = []
    frontal = [film for film in films if film.view == "frontal" and film.scorable]
    for film, radiograph in checked(frontal, "Scoring"):
        report, finding = model.examine(radiograph)
        spine = finding.vertebrae if finding and report.max_cobb is not None else None
        labels, rows = film.spine(radiograph), len(radiograph.pixels)
        if spine and film.last is None:
            labels = named_after(labels, spine)
        results.append(Scored(film, score(labels, spine, rows, report), rows, labels, spine))
    return results
