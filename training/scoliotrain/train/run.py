"""A training run: from a preset and labelled films to a model folder."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from scolio.image.radiograph import View
from scolio.landmarks.manifest import Manifest, Role
from scolio.landmarks.points import NETWORKS
from scolio.landmarks.spine import C7_TO_S1
from scoliotrain.data.labelled_film import LabelledFilm
from scoliotrain.data.pool import Pool
from scoliotrain.data.samples import Samples
from scoliotrain.errors import TrainingError, warn
from scoliotrain.networks import build_network, load_weights
from scoliotrain.networks.backbones import ResNetStem
from scoliotrain.preset import Network, Preset, load_preset, preset_of
from scoliotrain.train.history import History, NetworkHistory
from scoliotrain.train.record import Record
from scoliotrain.train.starting import starting_weights, stem_weights
from scoliotrain.train.trainer import Trainer, hardware, load_checkpoint, process_count

_TUNING_EPOCHS, _FEWEST_TUNING_STEPS, _FEWEST_POINT_STEPS = 20, 100, 400
_FEWEST_POINT_FILMS = 10


def preset_for(preset: Preset, films: Sequence[LabelledFilm], source: Path | None) -> Preset:
    """With a network for each view's points if enough films show any, or the model `source` has it; else without."""
    networks = {role: config for role, config in preset.networks.items() if config.head != "points"}
    inherited = preset.networks.keys() & Manifest.load(source).graphs.keys() if source else set()
    for view, role in NETWORKS.items():
        if role in inherited or (preset.any_film and _show_points(films, view)):
            networks[role] = preset.networks.get(role) or load_preset("default").networks[role]
    return preset.model_copy(update={"networks": networks})


def _show_points(films: Sequence[LabelledFilm], view: View) -> bool:
    showing = [film for film in films if film.view == view and any(at is not None for at in film.points.values())]
    return len(showing) >= _FEWEST_POINT_FILMS


@dataclass(frozen=True)
class Run:
    preset: Preset
    films: Sequence[LabelledFilm]
    """The training split."""
    out: Path
    """The model folder. Checkpoints and TensorBoard curves go in its `training` folder."""
    negatives: Sequence[Path] = ()
    """Images that show no whole spine."""
    start: Path | None = None
    """A model folder whose weights are fine-tuned."""
    steps: int | None = None
    """Of each network, instead of the preset's."""
    seed: int = 0
    compiled: bool = False
    """Whether `torch.compile` fuses the layers."""
    resumed: Path | None = None
    """A model folder whose run this one lengthens. Its weights stand in for checkpoints that `out` lacks."""
    kept: Collection[Role] = ()
    """Networks that stay as they are in `start`."""

    @property
    def levels(self) -> tuple[str, ...]:
        return C7_TO_S1 if self.preset.any_film else self.films[0].levels

    def checkpoint(self, role: Role) -> Path:
        return self.out / "training" / f"{role}.pt"

    def starts_trained(self, role: Role) -> bool:
        source = self.start or self.resumed
        return source is not None and role in Manifest.load(source).graphs

    def config(self, role: Role) -> Network:
        """A network's settings, with the steps and the rate that this run uses."""
        config = self.preset.networks[role]
        settings = config.optimiser
        samples = len(self.films) * (len(self.levels) if role == "vertebra" else 1)
        epoch = math.ceil(samples / (settings.batch * process_count()))
        steps, share = settings.steps or settings.epochs * epoch, 1.0
        if self.start and self.starts_trained(role):
            fewest = _FEWEST_POINT_STEPS if config.head == "points" else _FEWEST_TUNING_STEPS
            steps, share = min(steps, max(_TUNING_EPOCHS * epoch, fewest)), settings.fine_tuning_share
        used = {"steps": self.steps or steps, "rate": share * settings.rate, "final_rate": share * settings.final_rate}
        return config.model_copy(update={"optimiser": settings.model_copy(update=used)})

    def train(self, role: Role, pool: Pool | None = None) -> bool:
        """Train one network, or go on with it. False if a signal stopped it early."""
        config, record = self.config(role), self.record(role)
        assert config.optimiser.steps is not None
        resumed = self.resumed if self.starts_trained(role) and not self.checkpoint(role).exists() else None
        if resumed:
            earlier, earlier_record = _finished_run(resumed, role)
            record = record.after(earlier_record, resumed)
        trainer = Trainer(self._network(role, config), config, self.checkpoint(role))
        kept = role in self.kept or (config.head == "points" and not _show_points(self.films, config.view))
        if resumed or (kept and not self.checkpoint(role).exists()):
            if trainer.rank == 0:
                record.save(self.checkpoint(role))
            trainer.go_on_from(*((earlier.steps, 3600 * earlier.hours) if resumed else (0, 0)))
        if kept or trainer.step >= config.optimiser.steps:
            return True
        pool = pool or Pool(config, self.films, self.negatives, self.levels)
        if role == "ends" and (unnamed := sum(film.ends is None for film in self.films)):
            warn(f"the labels of {unnamed} films name no end vertebrae, so they are derived from the corners")
        if trainer.rank == 0:
            record.starting(trainer.step, hardware()).save(self.checkpoint(role))
        return trainer.train(Samples(config, pool, self.seed), config.optimiser.steps, self.compiled)

    def trained(self, role: Role) -> nn.Module:
        """The network with its checkpoint's averaged weights."""
        network, path = build_network(self.preset.networks[role], len(self.levels)), self.checkpoint(role)
        load_weights(network, load_checkpoint(path)["average"], f"{path} belongs to another preset")
        return network

    def record(self, role: Role) -> Record:
        films = frozenset(film.fingerprint for film in self.films)
        identity = _identity(self.preset, role, len(self.levels), self.start)
        return Record(identity=identity, trained_on=films).continuing(self.checkpoint(role))

    def _network(self, role: Role, config: Network) -> nn.Module:
        torch.manual_seed(self.seed)
        network = build_network(config, len(self.levels))
        if self.checkpoint(role).exists():
            return network
        source = self.start or self.resumed
        if source and config.head == "points" and not self.starts_trained(role):
            network.load_state_dict(stem_weights(source, network.state_dict()))
        elif source:
            path = source / f"{role}.safetensors"
            if not self.starts_trained(role):
                raise TrainingError(f"{source} has no {role} network; leave --preset out to use the model's own")
            weights = starting_weights(path, network.state_dict(), self.levels, config)
            load_weights(
                network, weights, f"{path} does not fit this preset; leave --preset out to use the model's own"
            )
        elif config.after_spine:
            if not self.checkpoint("spine").exists():
                raise TrainingError(f"the {role} network starts from the spine network; train that first")
            head = {name: value for name, value in network.state_dict().items() if name.startswith("maps.")}
            misfit = f"`after_spine` needs the spine network's backbone and attention in the {role} network"
            load_weights(network, self.trained("spine").state_dict() | head, misfit)
        elif config.backbone.pretrained:
            for stem in (module for module in network.modules() if isinstance(module, ResNetStem)):
                stem.load_pretrained(config.backbone.pretrained)
        return network


def _identity(preset: Preset, role: Role, levels: int, start: Path | None) -> dict[str, Any]:
    config = preset.networks[role]
    shape = {"head", "size", "normalisation", "shared_vectors", "backbone", "attention"}
    return {
        "preset": preset.name,
        "starting model": Manifest.load(start).version if start else "none",
        "number of levels": levels,
        "optimiser": config.optimiser.kind,
    } | config.model_dump(mode="json", include=shape)


def _finished_run(model: Path, role: Role) -> tuple[NetworkHistory, Record]:
    """How far a model folder's network got, and the record that its checkpoint had."""
    history, manifest = History.load(model), Manifest.load(model)
    if history.start:
        raise TrainingError(f"{model} was fine-tuned, and such a run cannot be resumed; fine-tune it again with --from")
    network = history.networks[role]
    return network, Record(
        identity=_identity(preset_of(model), role, len(manifest.levels), None),
        trained_on=frozenset(manifest.trained_on),
        sittings=network.sittings,
        resumed_at=(*(step for step in network.resumed_at if step < network.steps), network.steps),
    )
