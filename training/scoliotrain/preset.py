"""A preset: the YAML recipe for every network of one model."""

from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from scolio.manifest import Head, Role, Thresholds
from scolio.views import Normalisation, Size
from scoliotrain.errors import TrainingError

PRESETS = Path(__file__).parent / "presets"


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Backbone(_Section):
    kind: Literal["hrnet", "resnet", "unet"] = "hrnet"
    stem: Literal["light", "bottleneck", "resnet18"] = "light"
    """HRNet's start: two strided convolutions; those and four bottlenecks, as published; or ResNet-18 to stride 16."""
    pretrained: str | None = None
    """A Hugging Face repository with ResNet-18 weights in timm's layout. Their stride-4 layers stay frozen."""
    widths: tuple[PositiveInt, ...] = (24, 48, 96, 128)
    """Channels at strides 4, 8, 16 and 32."""
    stages: tuple[PositiveInt, ...] = (1, 1, 1)
    """HRNet modules in each stage. The last stage has every branch, each earlier one a branch fewer."""
    blocks: PositiveInt = 1


class Attention(_Section):
    kind: Literal["swin", "encoder"]
    depth: PositiveInt = 4
    heads: PositiveInt = 4
    width: PositiveInt = 96
    window: PositiveInt = 16
    stride: Literal[4, 8, 16, 32] = 16


class Losses(_Section):
    """Weights. `link`, `level` and `film` above 0 add those outputs to a `midpoints` head."""

    heatmap: float = 1.0
    vector: float = 0.05
    constraint: float = 0.05
    width: float = 0.05
    link: float = 0.0
    level: float = 0.0
    film: float = 0.0
    tau: float = 50.0
    sigma: float = 5 / 3
    """Of a landmark's Gaussian, in cells."""


class Optimiser(_Section):
    kind: Literal["adam", "adamw", "muon"] = "adamw"
    rate: float = 2e-3
    final_rate: float = 0.0
    weight_decay: float = 0.05
    pretrained_share: float = 0.5
    """The share of `rate` that pretrained layers get."""
    schedule: Literal["cosine", "trapezoid"] = "cosine"
    warmup: int = 100
    """Steps."""
    batch: PositiveInt = 4
    steps: PositiveInt | None = None
    epochs: PositiveInt = 100
    """Used when `steps` is not given."""
    average: bool = True
    """Keep a moving average of the weights, and export that."""


class Augmentation(_Section):
    turn: float = 10.0
    """Degrees either way."""
    stretch: float = 0.15
    fill: tuple[float, float] = (0.38, 1.0)
    """The range of the spine's share of the input's height."""
    shift: float | None = None
    """Pixels either way; None: anywhere that keeps the spine in view."""
    bend: float = 0.0
    """The share of samples bent by a smooth warp."""
    exposure: bool = True
    """Gamma, shading, blur, sharpening, noise and screen-capture quality."""
    artefacts: bool = False
    """Drawn rods, screws, buckles, shields, text and borders."""
    phantoms: float = 0.0
    """The share of samples that are drawn phantoms."""
    negatives: float = 0.0
    """The share of samples that show no whole upright spine."""
    balance: float = 0.0
    """0 draws every film equally often, 1 every data folder."""


class Network(_Section):
    head: Head
    size: Size
    normalisation: Normalisation = "standard"
    fill: float = 0.84
    shared_vectors: bool = False
    """One vector map for upper and lower endplates, as in the first paper, instead of one each."""
    backbone: Backbone = Backbone()
    attention: Attention | None = None
    losses: Losses = Losses()
    optimiser: Optimiser = Optimiser()
    augmentation: Augmentation = Augmentation()


class Preset(_Section):
    name: str
    description: str = ""
    networks: dict[Role, Network] = Field(min_length=1)
    thresholds: Thresholds = Thresholds()


def load_preset(name: str | Path) -> Preset:
    """A built-in preset by name, or a YAML file. `extends: NAME` in it starts from another preset."""
    try:
        return Preset.model_validate(_settings(name) | {"name": Path(name).stem})
    except ValidationError as error:
        first = error.errors()[0]
        raise TrainingError(f"preset {name}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def _settings(name: str | Path) -> dict[str, object]:
    path = Path(name) if Path(name).is_file() else PRESETS / f"{name}.yaml"
    if not path.is_file():
        known = ", ".join(sorted(str(p.relative_to(PRESETS).with_suffix("")) for p in PRESETS.rglob("*.yaml")))
        raise TrainingError(f"no preset {name}; give a YAML file or one of: {known}")
    try:
        settings = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise TrainingError(f"{path}: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict):
        raise TrainingError(f"{path}: a preset is a YAML mapping with a `networks` key")
    return _merged(_settings(settings.pop("extends")), settings) if "extends" in settings else settings


def _merged(base: dict[str, object], changes: dict[str, object]) -> dict[str, object]:
    merged = dict(base)
    for key, value in changes.items():
        old = base.get(key)
        merged[key] = _merged(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
    return merged
