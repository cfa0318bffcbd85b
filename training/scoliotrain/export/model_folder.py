"""Writes a run's model folder."""

import hashlib
import shutil
from collections import Counter

from scolio.landmarks.manifest import Graph, Manifest, Role
from scolio.landmarks.points import NETWORKS, names_on
from scoliotrain.errors import TrainingError
from scoliotrain.export.onnx_graph import export_network
from scoliotrain.train.history import History, NetworkHistory
from scoliotrain.train.run import Run
from scoliotrain.train.trainer import load_checkpoint


def write_model(run: Run) -> list[Role]:
    """Write the model folder from the checkpoints. Returns the networks that differ from those the run started with.

    What calibration had set for those no longer holds, and is left out.
    """
    if missing := [role for role in run.preset.networks if not run.checkpoint(role).exists()]:
        raise TrainingError(f"{run.out} has no checkpoint of the {missing[0]} network; train it first")
    earlier = Manifest.load(run.start) if run.start else None
    trained_on = set(earlier.trained_on if earlier else ())
    source = run.start or run.resumed
    graphs, digest, changed = {}, hashlib.sha256(), []
    for role, config in run.preset.networks.items():
        trained_on |= run.record(role).trained_on
        # Each batch holds everything that is looked at, and its mirror image.
        batch = 2 * (len(run.levels) if role == "vertebra" else 1)
        graphs[role] = Graph(
            head=config.head,
            size=config.size,
            batch=batch,
            normalisation=config.normalisation,
            fill=config.fill,
            points=names_on(config.view) if config.head == "points" else (),
        )
        export_network(run.trained(role), graphs[role], run.out / f"{role}.onnx")
        digest.update(weights := (run.out / f"{role}.safetensors").read_bytes())
        if source and run.starts_trained(role) and weights == (source / f"{role}.safetensors").read_bytes():
            for path in source.glob(f"{role}.*"):
                shutil.copyfile(path, run.out / path.name)
        else:
            changed.append(role)
    stale = {"interval_scale": None, "lateral_interval_scale": None} if set(changed) - set(NETWORKS.values()) else {}
    unchanged = {name for role, graph in graphs.items() if role not in changed for name in graph.points}
    counts = Counter(film.folder.resolve().name for film in run.films)
    data = ", ".join(f"{count} films from {name}" for name, count in counts.items())
    laterals = sum(film.view == "lateral" and film.long_enough for film in run.films)
    Manifest(
        format_version=3,
        version=f"{run.preset.name}{'-tuned' if earlier else ''}-{digest.hexdigest()[:8]}",
        levels=run.levels,
        graphs=graphs,
        thresholds=run.preset.thresholds.model_copy(update=stale),
        points=tuple(name for name in Manifest.load(source).points if name in unchanged) if source else (),
        training_data=f"{data}; fine-tuned from {earlier.version} ({earlier.training_data})" if earlier else data,
        lateral_films=max(earlier.lateral_films if earlier else 0, laterals),
        trained_on=tuple(sorted(trained_on)),
    ).save(run.out)
    run.preset.save(run.out)
    _history(run).save(run.out)
    return changed


def _history(run: Run) -> History:
    networks = {}
    for role in run.preset.networks:
        state, record = load_checkpoint(run.checkpoint(role)), run.record(role)
        networks[role] = NetworkHistory(
            steps=state["step"],
            hours=round(state["seconds"] / 3600, 2),
            sittings=record.sittings,
            resumed_at=record.resumed_at,
        )
    return History(
        preset=run.preset.name,
        start=Manifest.load(run.start).version if run.start else None,
        seed=run.seed,
        data=Counter(film.folder.resolve().name for film in run.films),
        negatives=Counter(path.resolve().parent.name for path in run.negatives),
        networks=networks,
    )
