"""A training run: from a preset and labelled films to a model folder."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
import yaml
from safetensors.torch import load_file
from torch import nn

from scolio.manifest import Graph, Manifest, Role
from scoliotrain.data.film import Film
from scoliotrain.data.pool import Pool
from scoliotrain.data.samples import Samples
from scoliotrain.export import export_network
from scoliotrain.networks import build_network
from scoliotrain.networks.backbones import ResNet18
from scoliotrain.preset import Network, Preset
from scoliotrain.trainer import Trainer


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
        return self.films[0].levels

    def checkpoint(self, role: Role) -> Path:
        return self.out / "training" / f"{role}.pt"

    def train(self, role: Role) -> bool:
        """Train one network, or go on with it. False if a signal stopped it early."""
        config = self.preset.networks[role]
        settings = config.optimiser
        steps = self.steps or settings.steps or settings.epochs * math.ceil(len(self.films) / settings.batch)
        self.checkpoint(role).parent.mkdir(parents=True, exist_ok=True)
        samples = Samples(config, Pool(config, self.films, self.negatives), self.seed)
        return Trainer(self._network(role, config), samples, self.checkpoint(role)).train(steps)

    def _network(self, role: Role, config: Network) -> nn.Module:
        torch.manual_seed(self.seed)
        network = build_network(config, len(self.levels))
        if self.start is not None:
            # Layers whose shape follows the number of levels start afresh when that number changes.
            own, weights = network.state_dict(), load_file(self.start / f"{role}.safetensors")
            network.load_state_dict({k: v for k, v in weights.items() if v.shape == own[k].shape}, strict=False)
        elif config.backbone.pretrained and not self.checkpoint(role).exists():
            for stem in (module for module in network.modules() if isinstance(module, ResNet18)):
                stem.load_pretrained(config.backbone.pretrained)
        return network

    def export(self) -> None:
        """Write the model folder from the checkpoints."""
        graphs, digest = {}, hashlib.sha256()
        for role, config in self.preset.networks.items():
            network = build_network(config, len(self.levels))
            network.load_state_dict(torch.load(self.checkpoint(role), map_location="cpu")["average"])
            # Each batch holds everything that is looked at, and its mirror image.
            batch = 2 * (len(self.levels) if role == "vertebra" else 1)
            graphs[role] = Graph(
                head=config.head, size=config.size, batch=batch, normalisation=config.normalisation, fill=config.fill
            )
            export_network(network, graphs[role], self.out / f"{role}.onnx")
            digest.update((self.out / f"{role}.safetensors").read_bytes())
        earlier = Manifest.load(self.start) if self.start else None
        counts = Counter(film.folder.name for film in self.films)
        data = ", ".join(f"{count} films from {name}" for name, count in counts.items())
        Manifest(
            version=f"{self.preset.name}-{digest.hexdigest()[:8]}",
            levels=self.levels,
            graphs=graphs,
            thresholds=self.preset.thresholds,
            training_data=f"{data}; fine-tuned from {earlier.version} ({earlier.training_data})" if earlier else data,
            trained_on=tuple(
                sorted({film.fingerprint for film in self.films} | set(earlier.trained_on if earlier else ()))
            ),
        ).save(self.out)
        (self.out / "preset.yaml").write_text(yaml.safe_dump(self.preset.model_dump(mode="json"), sort_keys=False))
