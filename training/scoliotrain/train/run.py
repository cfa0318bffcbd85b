"""A training run: from a preset and labelled films to a model folder."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import nn

from scolio.landmarks.manifest import Graph, Manifest, Role
from scolio.landmarks.spine import C7_TO_S1
from scoliotrain.data.ends import derive_ends
from scoliotrain.data.film import Film
from scoliotrain.data.pool import Pool
from scoliotrain.data.samples import Samples
from scoliotrain.errors import TrainingError, warn
from scoliotrain.export.onnx_graph import export_network
from scoliotrain.networks import build_network, load_weights
from scoliotrain.networks.backbones import ResNet18
from scoliotrain.preset import Network, Preset
from scoliotrain.train.record import Record
from scoliotrain.train.starting import starting_weights
from scoliotrain.train.trainer import Trainer, load_checkpoint, process_count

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
        config, record = self.config(role), self._record(role)
        assert config.optimiser.steps is not None
        trainer = Trainer(self._network(role, config), config, self.checkpoint(role))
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
            record.save(self.checkpoint(role))
        return trainer.train(Samples(config, pool, self.seed), config.optimiser.steps)

    def _record(self, role: Role) -> Record:
        config = self.preset.networks[role]
        shape = {"head", "size", "normalisation", "shared_vectors", "backbone", "attention"}
        identity = {
            "preset": self.preset.name,
            "starting model": Manifest.load(self.start).version if self.start else "none",
            "number of levels": len(self.levels),
            "optimiser": config.optimiser.kind,
        } | config.model_dump(mode="json", include=shape)
        films = frozenset(film.fingerprint for film in self.films)
        return Record(identity=identity, trained_on=films).continuing(self.checkpoint(role))

    def _network(self, role: Role, config: Network) -> nn.Module:
        torch.manual_seed(self.seed)
        network = build_network(config, len(self.levels))
        if self.checkpoint(role).exists():
            return network
        if self.start is not None:
            path = self.start / f"{role}.safetensors"
            weights = starting_weights(path, network.state_dict(), self.levels, config)
            load_weights(
                network, weights, f"{path} does not fit this preset; leave --preset out to use the model's own"
            )
        elif config.backbone.pretrained:
            for stem in (module for module in network.modules() if isinstance(module, ResNet18)):
                stem.load_pretrained(config.backbone.pretrained)
        return network

    def export(self) -> None:
        """Write the model folder from the checkpoints."""
        if missing := [role for role in self.preset.networks if not self.checkpoint(role).exists()]:
            raise TrainingError(f"{self.out} has no checkpoint of the {missing[0]} network; train it first")
        earlier = Manifest.load(self.start) if self.start else None
        trained_on = set(earlier.trained_on if earlier else ())
        graphs, digest = {}, hashlib.sha256()
        for role, config in self.preset.networks.items():
            trained_on |= self._record(role).trained_on
            network, path = build_network(config, len(self.levels)), self.checkpoint(role)
            load_weights(network, load_checkpoint(path)["average"], f"{path} belongs to another preset")
            # Each batch holds everything that is looked at, and its mirror image.
            batch = 2 * (len(self.levels) if role == "vertebra" else 1)
            graphs[role] = Graph(
                head=config.head, size=config.size, batch=batch, normalisation=config.normalisation, fill=config.fill
            )
            export_network(network, graphs[role], self.out / f"{role}.onnx")
            digest.update((self.out / f"{role}.safetensors").read_bytes())
        counts = Counter(film.folder.resolve().name for film in self.films)
        data = ", ".join(f"{count} films from {name}" for name, count in counts.items())
        Manifest(
            format_version=2,
            version=f"{self.preset.name}{'-tuned' if earlier else ''}-{digest.hexdigest()[:8]}",
            levels=self.levels,
            graphs=graphs,
            thresholds=self.preset.thresholds,
            training_data=f"{data}; fine-tuned from {earlier.version} ({earlier.training_data})" if earlier else data,
            lateral_films=max(earlier.lateral_films if earlier else 0, sum(f.view == "lateral" for f in self.films)),
            trained_on=tuple(sorted(trained_on)),
        ).save(self.out)
        self.preset.save(self.out)
