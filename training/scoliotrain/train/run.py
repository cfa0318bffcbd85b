"""A training run: from a preset and labelled films to a model folder."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from scolio.landmarks.manifest import Manifest, Role
from scolio.landmarks.spine import C7_TO_S1
from scoliotrain.data.ends import derive_ends
from scoliotrain.data.film import Film
from scoliotrain.data.pool import Pool
from scoliotrain.data.samples import Samples
from scoliotrain.errors import TrainingError, warn
from scoliotrain.networks import build_network, load_weights
from scoliotrain.networks.backbones import ResNetStem
from scoliotrain.preset import Network, Preset, preset_of
from scoliotrain.train.history import History, NetworkHistory
from scoliotrain.train.record import Record
from scoliotrain.train.starting import starting_weights
from scoliotrain.train.trainer import Trainer, hardware, load_checkpoint, process_count

_TUNING_EPOCHS, _FEWEST_TUNING_STEPS = 20, 100


@dataclass(frozen=True)
class Run:
    preset: Preset
    films: Sequence[Film]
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

    @property
    def levels(self) -> tuple[str, ...]:
        return C7_TO_S1 if self.preset.any_film else self.films[0].levels

    def checkpoint(self, role: Role) -> Path:
        return self.out / "training" / f"{role}.pt"

    def config(self, role: Role) -> Network:
        """A network's settings, with the steps and the rate that this run uses."""
        config = self.preset.networks[role]
        settings = config.optimiser
        samples = len(self.films) * (len(self.levels) if role == "vertebra" else 1)
        epoch = math.ceil(samples / (settings.batch * process_count()))
        steps, share = settings.steps or settings.epochs * epoch, 1.0
        if self.start:
            steps, share = min(steps, max(_TUNING_EPOCHS * epoch, _FEWEST_TUNING_STEPS)), settings.fine_tuning_share
        used = {"steps": self.steps or steps, "rate": share * settings.rate, "final_rate": share * settings.final_rate}
        return config.model_copy(update={"optimiser": settings.model_copy(update=used)})

    def train(self, role: Role, pool: Pool | None = None) -> bool:
        """Train one network, or go on with it. False if a signal stopped it early."""
        config, record = self.config(role), self.record(role)
        assert config.optimiser.steps is not None
        resumed = None if self.checkpoint(role).exists() else self.resumed
        if resumed:
            earlier, earlier_record = _finished_run(resumed, role)
            record = record.after(earlier_record, resumed)
        trainer = Trainer(self._network(role, config), config, self.checkpoint(role))
        if resumed:
            if trainer.rank == 0:
                record.save(self.checkpoint(role))
            trainer.go_on_from(earlier.steps, 3600 * earlier.hours)
        if trainer.step >= config.optimiser.steps:
            return True
        pool = pool or Pool(config, self.films, self.negatives, self.levels)
        if role == "ends" and (unnamed := sum(film.ends is None for film in self.films)):
            warn(f"the labels of {unnamed} films name no end vertebrae, so they are derived from the corners")
            pool.pictures = [
                replace(picture, spine=replace(picture.spine, ends=picture.spine.ends or derive_ends(picture.spine)))
                for picture in pool.pictures
            ]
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
        if source := self.start or self.resumed:
            path = source / f"{role}.safetensors"
            weights = starting_weights(path, network.state_dict(), self.levels, config)
            load_weights(
                network, weights, f"{path} does not fit this preset; leave --preset out to use the model's own"
            )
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
    if role not in history.networks:
        raise TrainingError(f"{model} has no {role} network; leave --preset out to use the model's own")
    network = history.networks[role]
    return network, Record(
        identity=_identity(preset_of(model), role, len(manifest.levels), None),
        trained_on=frozenset(manifest.trained_on),
        sittings=network.sittings,
        resumed_at=(*(step for step in network.resumed_at if step < network.steps), network.steps),
    )
