"""Compares runtimes and precisions with float32 on the validation films: `python -m tools.runtime_trial`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import click
import numpy as np
from tqdm import tqdm

from scolio.errors import ModelError
from scolio.image.radiograph import Radiograph
from scolio.image.reading import read
from scolio.landmarks.spine import Spine
from scolio.report.model import Model
from scolio.report.network_inputs import inputs_of
from scolionode.bench.markdown import hardware, table
from scolionode.cli.options import model_option
from scolionode.cli.training import FOLDER
from scoliotrain.data.film import Film
from scoliotrain.data.labels import load_folders
from scoliotrain.evaluate.metrics import summarise
from scoliotrain.evaluate.running import unseen
from scoliotrain.evaluate.scoring import Score, score
from tools.runtime_variants import CONTROL, VARIANTS

_CLOSE = 0.5
"""Degrees."""
_CALIBRATION_FILMS = 8


@dataclass
class Trial:
    title: str
    model: Model
    cuts_a_row: bool
    scores: list[Score] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    """In the networks, for each film."""
    spines: list[Spine | None] = field(default_factory=list)

    @classmethod
    def of(cls, variant: str, folder: Path | None, training: Sequence[Film] = ()) -> "Trial":
        """ONNX Runtime's INT8 takes each layer's range from a spread of the `training` films."""
        title, open_graph = VARIANTS[variant]
        model = Model(folder, "cpu")
        spread = training[:: max(1, len(training) // _CALIBRATION_FILMS)]
        seen = cache(lambda: inputs_of(model, (read(film.path) for film in spread)))
        for role, network in model.networks.items():
            network.runtime = open_graph(model.folder / f"{role}.onnx", partial(lambda role: seen()[role], role))
        return cls(title, model, variant == CONTROL)

    def add(self, film: Film, radiograph: Radiograph) -> None:
        before = sum(network.seconds for network in self.model.networks.values())
        shown = replace(radiograph, pixels=radiograph.pixels[:-1]) if self.cuts_a_row else radiograph
        assessment, finding = self.model.examine(shown)
        self.seconds.append(sum(network.seconds for network in self.model.networks.values()) - before)
        spine = finding.vertebrae if finding and assessment.max_cobb is not None else None
        self.spines.append(spine)
        self.scores.append(score(film.spine(radiograph), spine, len(radiograph.pixels), assessment))

    def differences(self, other: "Trial") -> list[float]:
        """Of each film's major Cobb angle; infinite where only one of the two measured it."""
        return [
            abs(a.found.max_cobb - b.found.max_cobb) if a.found and b.found else 0 if a.found is b.found else np.inf
            for a, b in zip(self.scores, other.scores, strict=True)
        ]

    def endplate_difference(self, other: "Trial") -> float:
        """The median over the endplates of the films on which both found the same levels."""
        pairs = zip(self.spines, other.spines, strict=True)
        same = [np.abs(a.angles - b.angles) for a, b in pairs if a and b and a.levels == b.levels]
        return float(np.median(np.concatenate(same)))


@click.command()
@click.argument("data", nargs=-1, required=True, type=FOLDER)
@click.option("--with", "variants", multiple=True, required=True, type=click.Choice(list(VARIANTS)[1:]))
@model_option
def main(data: tuple[Path, ...], variants: tuple[str, ...], model: Path | None) -> None:
    """Print time, accuracy and agreement with FP32 on the validation films of the DATA folders, as Markdown."""
    labelled = load_folders(data)
    training = [film for film in labelled if film.split == "train"]
    try:
        trials = [Trial.of(variant, model, training) for variant in ("fp32", *variants)]
    except ModelError as error:
        raise click.ClickException(str(error)) from None
    reference = trials[0]
    films = unseen(reference.model, [film for film in labelled if film.split == "val"])
    for film in tqdm(films, unit="film", disable=None):
        radiograph = read(film.path)
        for trial in trials:
            trial.add(film, radiograph)
    click.echo(f"{len(films)} validation films, model {reference.model.version}, {hardware()}.\n")
    columns = ["Runtime", "Networks, ms a film", "Measured, %", "SMAPE, %", "Major angle MAE"]
    columns += [f"Within {_CLOSE}° of FP32", "Median difference", "The same, of endplates"]
    click.echo(table(columns, [_row(trial, reference, films) for trial in trials]))
    for trial in trials[1:]:
        pairs = zip(films, trial.differences(reference), strict=True)
        apart = [f"{f.path.name} ({f'{d:.1f}°' if d < np.inf else 'refused by one'})" for f, d in pairs if d > _CLOSE]
        click.echo(f"{trial.title}, further from FP32: {', '.join(apart) or 'none'}.\n")


def _row(trial: Trial, reference: Trial, films: list[Film]) -> list[str]:
    metrics = summarise(trial.scores, [film.case for film in films])
    measured, smape, error = (getattr(metrics[key], "value", np.nan) for key in ("measured", "smape", "major_mae"))
    differences = np.array(trial.differences(reference))
    return [
        trial.title,
        f"{1000 * np.median(trial.seconds):.0f}",
        f"{measured:.0f}",
        f"{smape:.2f}",
        f"{error:.2f}°",
        f"{np.sum(differences <= _CLOSE)} of {len(films)} ({np.mean(differences <= _CLOSE):.1%})",
        f"{np.median(differences):.2f}°",
        f"{trial.endplate_difference(reference):.2f}°",
    ]


if __name__ == "__main__":
    main()
