"""Shows that reviews teach the model a new point: `python -m tools.hip_axis_trial --out DIR`.

Drawn lateral films stand for reviews in which the femoral heads were placed. The export's code labels them.
"""

import json
from pathlib import Path

import click
import cv2
import numpy as np

from scolio.image.reading import read
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.measure_film import measure_film
from scolio.report.model import Model
from scolio.synthetic.lateral_phantom import draw_lateral_phantom, random_slopes
from scolionode.review.training_folder import labels_of
from scoliotrain.retraining import retrain

_FIRST_SEED, _LATER_FILMS = 200, 10


def _reviewed(path: Path, seed: int) -> FilmReport:
    """Draws a film to `path`, and gives the report of its true landmarks."""
    slopes = random_slopes(np.random.default_rng(seed))
    phantom = draw_lateral_phantom(slopes, seed, rows=700, front="left" if seed % 2 else "right")
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), phantom.pixels)
    return measure_film(phantom.landmarks, Frame.of(read(path)))


@click.command()
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--reviews", type=click.IntRange(1), default=40, show_default=True)
@click.option("--steps", type=click.IntRange(1), help="Instead of the number that `retrain` takes.")
def main(out: Path, reviews: int, steps: int | None) -> None:
    seeds = range(_FIRST_SEED, _FIRST_SEED + reviews)
    labels = {f"{n}.png": {"case": n, **labels_of(_reviewed(out / "reviews" / f"{n}.png", n))} for n in seeds}
    (out / "reviews" / "labels.json").write_text(json.dumps(labels))
    click.echo(retrain(Model(None, "cpu"), [out / "reviews"], [], out / "model", steps).text())
    model, misses = Model(out / "model", "cpu"), []
    for seed in range(seeds.stop, seeds.stop + _LATER_FILMS):
        true = _reviewed(path := out / "later" / f"{seed}.png", seed).measurement("pelvic-incidence")
        if true and (found := model.report_film(read(path)).measurement("pelvic-incidence")):
            misses.append(abs(found.value - true.value))
    click.echo(f"With no reviewer, {len(misses)} of {_LATER_FILMS} later films have a pelvic incidence.")
    if misses:
        click.echo(f"It is {np.mean(misses):.1f} deg off on average, and {max(misses):.1f} at most.")


if __name__ == "__main__":
    main()
