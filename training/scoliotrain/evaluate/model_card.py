"""The model card of a finished run."""

from collections.abc import Sequence
from datetime import date
from importlib.metadata import version

from scolio.landmarks.manifest import Manifest, Role
from scoliotrain.evaluate.report import Report, folder_names
from scoliotrain.evaluate.tables import markdown
from scoliotrain.train.run import Run
from scoliotrain.train.trainer import hardware, load_checkpoint


def write_card(run: Run, report: Report | None, calibration: Sequence[str]) -> None:
    manifest = Manifest.load(run.out)
    folders = folder_names([film.folder for film in run.films])
    data = [
        [name, str(len(films := [f for f in run.films if f.folder == folder])), str(len({f.case for f in films}))]
        for folder, name in folders.items()
    ]
    networks = ["Network", "Head", "Input", "Weights", "Optimiser", "Rate", "Batch", "Steps", "Minutes"]
    views = "frontal and lateral" if manifest.lateral_films else "frontal"
    paragraphs = [
        f"# Model {manifest.version}",
        f"It finds the endplates of {run.levels[0]} to {run.levels[-1]} on {views} spine radiographs. "
        "It is not a certified medical device: a person must check each result.",
        "## Training",
        f"Preset `{run.preset.name}` (all of it is in preset.yaml), seed {run.seed}, finished on {date.today()} "
        f"with scolionode {version('scolionode')} on {hardware()}.",
        markdown([networks, *(_network_row(run, role) for role in run.preset.networks)]),
        "## Data",
        markdown([["Folder", "Training films", "Cases"], *data]),
        *_notes(run),
        "## Calibration",
        *calibration,
        "Its frontal angles have " + ("90% intervals." if manifest.thresholds.interval_scale else "no intervals."),
        f"The named points that it reports: {', '.join(manifest.points) or 'none'}.",
        "## Scores",
        *(
            ["On validation films, none of which it trained on.", report.tables()]
            if report
            else ["**This model has not been scored**: the data held no validation film that it had not trained on."]
        ),
    ]
    (run.out / "model-card.md").write_text("\n\n".join(paragraphs) + "\n", encoding="utf-8")


def _network_row(run: Run, role: Role) -> Sequence[str]:
    config, state = run.config(role), load_checkpoint(run.checkpoint(role))
    return [
        role,
        config.head,
        "{} by {}".format(*config.size),
        f"{sum(value.numel() for value in state['average'].values()) / 1e6:.2f} M",
        config.optimiser.kind,
        f"{config.optimiser.rate:g}",
        str(config.optimiser.batch),
        str(state["step"]),
        f"{state['seconds'] / 60:.1f}",
    ]


def _notes(run: Run) -> list[str]:
    notes = [f"Images with no whole spine: {len(run.negatives)}."] if run.negatives else []
    if run.start:
        earlier = Manifest.load(run.start)
        notes.append(
            f"Fine-tuned from {earlier.version}, whose data were: {earlier.training_data}. "
            "The terms of those data apply to these weights too."
        )
    else:
        sources = {network.backbone.pretrained for network in run.preset.networks.values()}
        notes += [f"Part of it started from the weights {source}." for source in sources if source]
    if "ends" in run.preset.networks and (derived := sum(film.ends is None for film in run.films)):
        notes.append(f"The labels of {derived} films name no end vertebrae; the SVD derived them from the corners.")
    return notes
