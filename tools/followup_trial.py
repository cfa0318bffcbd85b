"""Tries follow-up, and the intervals under rods, on the validation films: `python -m tools.followup_trial`."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path

import click
import cv2
import numpy as np

from scolio.arrays import Floats
from scolio.followup.facts import FilmFacts, StudyFacts
from scolio.followup.rule import compare
from scolio.image.patient import Filing, Patient
from scolio.image.reading import read
from scolio.landmarks.spine import C7_TO_L5, Spine
from scolio.measurements.curves import angle_matrix, between, between_levels
from scolio.measurements.film import FilmReport
from scolio.report.model import Model
from scolionode.cli.options import model_option
from scolionode.cli.training import FOLDER
from scoliotrain.data.bending import Bend
from scoliotrain.data.labels import load_films

_RISE = 7.0
_MARGIN = 0.1
"""The share of a film's width that is added on each side, so that a warp moves nothing off it."""


@dataclass(frozen=True)
class Trial:
    model: Model
    cache: Path

    def measure(self, path: Path, rise: float | None = None, ends: tuple[str, str] | None = None) -> FilmReport:
        """The film as it is, or exposed again with a curve, by default the major one, grown by `rise` degrees."""
        kept = self.cache / f"{self.model.version}-{path.stem}-{rise}-{'-'.join(ends or ())}.pickle"
        if not kept.exists():
            radiograph = read(path)
            if rise is not None:
                rng = np.random.default_rng([round(rise * 10), *path.stem.encode()])
                pixels = _exposed_again(_grown(radiograph.pixels, self.measure(path), rise, ends), rng)
                radiograph = replace(radiograph, pixels=pixels, to_stored=np.eye(3), stored_shape=pixels.shape)
            kept.write_bytes(pickle.dumps(self.model.report_film(radiograph)))
        film: FilmReport = pickle.loads(kept.read_bytes())
        return film


def _major_ends(film: FilmReport) -> tuple[str, str]:
    return next((curve.upper_end, curve.lower_end) for curve in film.curves if curve.major)


def _grown(pixels: Floats, film: FilmReport, rise: float, ends: tuple[str, str] | None) -> Floats:
    spine, margin = film.landmarks().spine, round(_MARGIN * pixels.shape[1])
    corners, span = spine.corners + np.array([margin, 0]), between_levels(spine, *ends or _major_ends(film))
    rows = corners[span.upper, :2, 1].mean(), corners[span.lower, 2:, 1].mean()
    turn = np.sign(span.angle) * np.interp(np.arange(len(pixels)), rows, [0.5, -0.5])
    axis = float(corners[span.upper : span.lower + 1, :, 0].mean())
    # The warp moves the end vertebrae a little, so its strength is set by what it does to their endplates.
    moved = Spine(spine.levels, Bend(max(rise, 1) * turn, axis).points(corners))
    achieved = between_levels(moved, spine.levels[span.upper], spine.levels[span.lower]).cobb - span.cobb
    return Bend(rise * max(rise, 1) / achieved * turn, axis).image(np.pad(pixels, ((0, 0), (margin, margin))))


def _exposed_again(pixels: Floats, rng: np.random.Generator) -> Floats:
    """A little turned and shrunk, with other greys and noise. A real repeat also changes the posture."""
    rows, columns = pixels.shape
    matrix = cv2.getRotationMatrix2D((columns / 2, rows / 2), rng.uniform(-2, 2), rng.uniform(0.92, 1))
    moved = cv2.warpAffine(pixels, matrix, (columns, rows)).clip(0, 1) ** rng.uniform(0.8, 1.25)
    noisy: Floats = (moved + rng.normal(0, 0.01, moved.shape)).clip(0, 1).astype(np.float32)
    return noisy


def _visits(films: Sequence[FilmReport]) -> list[StudyFacts]:
    """Six months apart."""
    patient, days = Patient("TRIAL", "", "20100101"), [datetime(2020, 1, 1) + n * timedelta(183) for n in range(20)]
    return [
        StudyFacts(Filing(patient, str(day), day.date()), (FilmFacts(film),))
        for film, day in zip(films, days, strict=False)
    ]


def _print_series(name: str, films: Sequence[FilmReport]) -> None:
    visits = _visits(films)
    for index, film in enumerate(films):
        comparison = compare(visits[index], visits[:index])
        warnings = [warning.code for warning in film.warnings]
        click.echo(f"{name}, visit {index + 1}: {film.max_cobb}° {warnings} {comparison.summary if comparison else ''}")


def _print_warped(trial: Trial, paths: Sequence[Path]) -> None:
    measured = [path for path in paths if trial.measure(path).curves]
    for rise in (0.0, _RISE):
        pairs = [_visits([trial.measure(path), trial.measure(path, rise)]) for path in measured]
        found = [comparison for first, second in pairs if (comparison := compare(second, [first]))]
        flagged = sum(each.possible_progression for each in found)
        doubted = sum(
            not each.possible_progression and any(curve.verdict == "doubtful" for curve in each.curves)
            for each in found
        )
        click.echo(f"Rise of {rise:.0f}°, {len(pairs)} films: {flagged} flagged, {doubted} more told as doubtful")
        if not rise:
            changes = [abs(curve.change) for each in found for curve in each.curves if curve.change is not None]
            click.echo(f"  {len(changes)} curves: 90% changed by {np.percentile(changes, 90):.1f}° or less")
            click.echo(f"  the largest change was {max(changes):.1f}°")


def _print_rods(trial: Trial, labelled: Mapping[Path, Floats]) -> None:
    """Each angle with an end under rods against the labels' between the same bones, and the largest against theirs."""
    held = []
    for path, corners in labelled.items():
        film, labels = trial.measure(path), Spine(C7_TO_L5[-len(corners) :], corners)
        if not film.instrumented:
            continue
        largest, labels_largest = film.measurement("max-cobb"), np.abs(np.triu(angle_matrix(labels)[:-1, :-1])).max()
        found = f"{largest.value:.1f}° ± {largest.interval}°" if largest else "no angle"
        click.echo(f"{path.stem}, with rods: {found}, labelled {labels_largest:.1f}°")
        spine = film.landmarks().spine
        nearest = np.linalg.norm(spine.centres[:, None] - labels.centres, axis=-1).argmin(axis=1)
        for curve in film.curves:
            if film.under_metal(curve.upper_end) or film.under_metal(curve.lower_end):
                span = between_levels(spine, curve.upper_end, curve.lower_end)
                error = span.angle - between(labels, nearest[span.upper], nearest[span.lower]).angle
                held.append(abs(error) <= (curve.uncertainty or 0))
    click.echo(f"Under rods, the interval held the labelled angle of {sum(held)} of {len(held)} curves")


@click.command()
@click.argument("data", type=FOLDER)
@click.option("--cache", type=click.Path(path_type=Path), required=True, help="A folder that keeps the measured films.")
@click.option("--films", default=30, show_default=True, help="How many films to warp, one of each case.")
@model_option
def main(data: Path, cache: Path, films: int, model: Path | None) -> None:
    """DATA holds the folders `cropped` and `full-length`."""
    cache.mkdir(parents=True, exist_ok=True)
    trial = Trial(Model(model, threads=1), cache)
    validation = sorted(
        (film for film in load_films(data / "cropped") if film.split == "val"), key=lambda film: film.path
    )
    _print_rods(trial, {film.path: film.corners for film in validation})
    cases = [[film.path for film in case] for _, case in groupby(validation, lambda film: film.case)]
    _print_warped(trial, [case[0] for case in cases[:films]])
    film44, film48 = (data / "full-length" / f"film{number}.jpg" for number in (44, 48))
    _print_series("film44 warped", [trial.measure(film44, rise) for rise in (None, 5.5, 11, 16.5, 22)])
    _print_series("film48 warped", [trial.measure(film48), trial.measure(film48, 13, ("T6", "T10"))])
    for case in cases[:films]:
        if len(case) > 2:
            _print_series(case[0].stem.partition("-")[0], [trial.measure(path) for path in case])
    free, braced = (trial.measure(data / "cropped" / f"case070-0{number}.jpg") for number in (1, 2))
    _print_series("case070, the second in a brace", [free, replace(braced, posture="in-brace")])


if __name__ == "__main__":
    main()
