"""Tries other recipes for the close-up network: `python -m tools.close_up_trial DATA --out DIR`."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from scolio.image.reading import read
from scolio.landmarks.manifest import SHIPPED, Manifest
from scolio.report.model import Model
from scolionode.cli.training import FOLDER
from scoliotrain.data.film import Film
from scoliotrain.data.splits import load_splits
from scoliotrain.evaluate.running import Scored, score_films, unseen
from scoliotrain.export.onnx_graph import export_network
from scoliotrain.preset import Network, load_preset, merged
from scoliotrain.train.run import Run
from tools.compare_models import paired_table

_LABELLED = ("cropped", "full-length", "tight", "lateral")


@dataclass(frozen=True)
class Trial:
    """What departs from the `default` preset's close-up network."""

    settings: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    folders: Sequence[str] = _LABELLED
    unlabelled: str | None = None
    """A folder that the baseline labels. It has trained no longer than its pupil, and so passes on no head start."""


_A1 = {"backbone": {"pretrained": "timm/resnet18.a1_in1k"}}
_TRIALS = {
    "baseline": Trial(),
    "a1-weights": Trial(_A1),
    "a1-weights-other-seed": Trial(_A1, seed=1),
    "slower-stem": Trial({"optimiser": {"pretrained_share": 0.15}}),
    "faster-stem": Trial({"optimiser": {"pretrained_share": 1.2}}),
    "nothing-frozen": Trial({"backbone": {"frozen": False}}),
    "forgiving-loss": Trial({"losses": {"forgive": 4}}),
    "higher-resolution": Trial({"size": (128, 160)}),
    "resnet34": Trial({"backbone": {"stem": "resnet34", "pretrained": "timm/resnet34.tv_in1k"}}),
    "self-training": Trial(unlabelled="screening"),
    "two-folders": Trial(folders=_LABELLED[:2]),
}


def _model_labelled(model: Model, folder: Path) -> Iterator[Film]:
    for path in sorted(folder.glob("*.jpg")):
        report, finding = model.examine(read(path))
        if finding and report.max_cobb is not None and finding.vertebrae.has_t1_to_l5:
            yield Film(path, folder, path.stem, "train", finding.vertebrae.corners[-17:])


def _write_with_shipped_spine(run: Run) -> None:
    """So that trials differ in the close-up alone. It stays in floating point, since INT8 adds noise of its own."""
    manifest, config = Manifest.load(SHIPPED), run.preset.networks["vertebra"]
    for path in SHIPPED.glob("spine.*"):
        shutil.copy(path, run.out)
    graph = manifest.graphs["vertebra"].model_copy(update={"size": config.size})
    export_network(run.trained("vertebra"), graph, run.out / "vertebra.onnx")
    trained_on = tuple(sorted(run.record("vertebra").trained_on.union(manifest.trained_on)))
    changes = {"version": run.out.name, "graphs": manifest.graphs | {"vertebra": graph}, "trained_on": trained_on}
    manifest.model_copy(update=changes).save(run.out)


@click.command()
@click.argument("data", type=FOLDER)
@click.argument("names", nargs=-1, type=click.Choice(list(_TRIALS)), metavar="[TRIAL]...")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="Given again, the trials go on.")
@click.option("--steps", type=click.IntRange(1), default=1000, show_default=True)
def main(data: Path, names: Sequence[str], out: Path, steps: int) -> None:
    """Trains the baseline and each TRIAL, or all, from ImageNet weights on the folders in DATA."""
    splits, default = load_splits([data / name for name in _LABELLED], any_film=True), load_preset("default")
    results: dict[str, list[Scored]] = {}
    for name in dict.fromkeys(["baseline", *(names or _TRIALS)]):
        trial = _TRIALS[name]
        config = Network.model_validate(merged(default.networks["vertebra"].model_dump(), trial.settings))
        preset = default.model_copy(update={"networks": default.networks | {"vertebra": config}})
        films = [film for film in splits.train if film.folder.name in trial.folders]
        if trial.unlabelled:
            films += _model_labelled(Model(out / "baseline", "cpu"), data / trial.unlabelled)
        run = Run(preset, films, out / name, steps=steps, seed=trial.seed)
        if not run.train("vertebra"):
            raise click.ClickException("stopped at a checkpoint; the same command goes on from there")
        _write_with_shipped_spine(run)
        model = Model(run.out, "cpu")
        results[name] = score_films(model, unseen(model, splits.val))
        click.echo(f"{paired_table(results)}\n")


if __name__ == "__main__":
    main()
