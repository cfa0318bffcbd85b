"""A preset: the YAML recipe for every network of one model."""

import re
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from scolio.image.radiograph import View
from scolio.landmarks.manifest import Head, Manifest, Role, Thresholds
from scolio.landmarks.points import NETWORKS
from scolio.landmarks.views import Normalisation, Size
from scoliotrain.errors import TrainingError

PRESETS = Path(__file__).parent / "presets"
_OWN = "preset.yaml"
_HEADS = {
    "spine": ("midpoints", "corners", "landmarks", "direct"),
    "vertebra": ("endplates",),
    "ends": ("ends",),
    "frontal-points": ("points",),
    "lateral-points": ("points",),
}


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Backbone(_Section):
    kind: Literal["hrnet", "resnet", "unet"] = "hrnet"
    stem: Literal["light", "bottleneck", "resnet18-short", "resnet18", "resnet34"] = "light"
    """HRNet's start: two strided convolutions; those and four bottlenecks, as published; or a ResNet to stride 16.
    `resnet18-short` lacks the last block of that."""
    pretrained: str | None = None
    """A Hugging Face repository or a file of the ResNet's weights in timm's layout."""
    frozen: bool = True
    """Whether the pretrained stride-4 layers stay as they are, which makes a step faster."""
    widths: tuple[PositiveInt, ...] = Field(default=(24, 48, 96, 128), min_length=3, max_length=4)
    """Channels at strides 4, 8, 16 and 32."""
    stages: tuple[PositiveInt, ...] = Field(default=(1, 1, 1), min_length=1)
    """HRNet modules in each stage. The last stage has every branch, each earlier one a branch fewer."""
    blocks: PositiveInt = 1

    @property
    def resnet_stem(self) -> bool:
        return self.stem.startswith("resnet")


class Attention(_Section):
    kind: Literal["swin", "encoder"]
    depth: PositiveInt = 4
    heads: PositiveInt = 4
    width: PositiveInt = 96
    window: PositiveInt = 16
    stride: Literal[4, 8, 16, 32] = 16


class Losses(_Section):
    """Weights. `link`, `level`, `film` and `view` above 0 add those outputs to a `midpoints` head."""

    heatmap: float = 1.0
    vector: float = 0.05
    constraint: float = 0.05
    width: float = 0.05
    link: float = 0.0
    level: float = 0.0
    film: float = 0.0
    """Teaches a model for whole frontal films to refuse other pictures."""
    view: float = 0.0
    """Makes a model for any film: frontal or lateral, whole or partial, from C7 to S1."""
    forgive: PositiveFloat | None = None
    """For an `endplates` head: an angle that is this many degrees off its label pulls half as hard as a near one."""
    tau: float = 50.0
    sigma: float = 5 / 3
    """Of a landmark's Gaussian, in cells."""


class Optimiser(_Section):
    kind: Literal["adam", "adamw", "muon"] = "adamw"
    rate: PositiveFloat = 2e-3
    final_rate: NonNegativeFloat = 0.0
    weight_decay: NonNegativeFloat = 0.05
    pretrained_share: float = 0.5
    """The share of `rate` that pretrained layers get."""
    fine_tuning_share: PositiveFloat = 0.1
    """The share of `rate` that a run uses when it starts from a trained model."""
    schedule: Literal["cosine", "trapezoid"] = "cosine"
    restarts: tuple[PositiveInt, ...] = ()
    """Steps at which the schedule ends and starts again. The weights there are those of a run that is so long."""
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
    """The share of samples that show no upright, bone-bright spine."""
    partial: float = 0.0
    """The share of samples that are cut above or below, for a model of any film; for points, on any side."""
    grids: float = 0.0
    """The share of samples that get a drawn grid and a seam."""
    balance: float = 0.0
    """0 draws every film equally often, 1 every data folder."""


class Network(_Section):
    head: Head
    size: Size
    normalisation: Normalisation = "standard"
    fill: float = 0.84
    shared_vectors: bool = False
    """One vector map for upper and lower endplates, as in the first paper, instead of one each."""
    view: View = "frontal"
    """The films whose points a `points` head finds."""
    after_spine: bool = False
    """Start from the trained `spine` network, which must have the same backbone and attention."""
    backbone: Backbone = Backbone()
    attention: Attention | None = None
    losses: Losses = Losses()
    optimiser: Optimiser = Optimiser()
    augmentation: Augmentation = Augmentation()

    @model_validator(mode="after")
    def _fits(self) -> Self:
        backbone, attention = self.backbone, self.attention
        if any(side <= 0 or side % 32 for side in self.size):
            raise ValueError("both sides of `size` must be multiples of 32")
        if self.head != "midpoints" and (self.losses.link or self.losses.level or self.losses.film):
            raise ValueError("only a `midpoints` head has the losses `link`, `level` and `film`")
        if self.losses.view and (self.losses.film or not (self.losses.link and self.losses.level)):
            raise ValueError("the loss `view` needs `link` and `level`, and takes the place of `film`")
        if self.head == "endplates":
            return self
        first, stem = len(backbone.widths) - len(backbone.stages) + 1, 3 if backbone.resnet_stem else 1
        if backbone.kind == "hrnet" and first not in (stem, stem + 1):
            raise ValueError(f"these `widths` and `stages` start with {first} branches, and the stem gives {stem}")
        if attention and attention.stride >= 4 << len(backbone.widths):
            raise ValueError(f"the backbone has no branch at stride {attention.stride}")
        if attention and (attention.width % attention.heads or attention.width % 4):
            raise ValueError("the attention's `width` must be a multiple of 4 and of `heads`")
        return self


class Preset(_Section):
    name: str = Field(pattern=r"^[A-Za-z0-9._-]{1,40}$")
    """The start of the model's version, which reports carry. By default the file's name."""
    description: str = ""
    networks: dict[Role, Network] = Field(min_length=1)
    thresholds: Thresholds = Thresholds()

    @model_validator(mode="after")
    def _roles(self) -> Self:
        if "spine" not in self.networks:
            raise ValueError("`networks` needs a `spine`")
        for role, network in self.networks.items():
            if network.head not in _HEADS[role]:
                raise ValueError(f"the head of the {role} network must be {' or '.join(_HEADS[role])}")
            if network.head == "points" and NETWORKS[network.view] != role:
                raise ValueError(f"the `view` of the {role} network cannot be {network.view}")
        return self

    @property
    def any_film(self) -> bool:
        return self.networks["spine"].losses.view > 0

    def save(self, model: Path) -> None:
        (model / _OWN).write_text(yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False))


def preset_of(model: Path) -> Preset:
    """The preset that trained a model folder, with the thresholds that it has now."""
    thresholds = Manifest.load(model).thresholds
    return load_preset(model / _OWN).model_copy(update={"thresholds": thresholds})


def load_preset(name: str | Path) -> Preset:
    """A built-in preset by name, or a YAML file. `extends: NAME` in it starts from another preset."""
    try:
        return Preset.model_validate(_settings(name))
    except ValidationError as error:
        first = error.errors()[0]
        parts = (f"preset {name}", ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, "))
        raise TrainingError(": ".join(filter(None, parts))) from None


def _settings(name: str | Path, users: tuple[Path, ...] = ()) -> dict[str, Any]:
    """`users` are the files that extend this one; a path in `extends` is relative to its file."""
    places = [(users[-1].parent if users else Path()) / name, PRESETS / f"{name}.yaml"]
    path = next((place.resolve() for place in places if place.is_file()), None)
    if path is None:
        known = ", ".join(sorted(p.relative_to(PRESETS).with_suffix("").as_posix() for p in PRESETS.rglob("*.yaml")))
        raise TrainingError(f"no preset {name}; give a YAML file or one of: {known}")
    if path in users:
        raise TrainingError(f"{path} extends itself")
    try:
        settings = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise TrainingError(f"{path}: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict):
        raise TrainingError(f"{path}: a preset is a YAML mapping with a `networks` key")
    settings.setdefault("name", re.sub(r"[^A-Za-z0-9._-]+", "-", path.stem)[:40])
    if "extends" in settings:
        return merged(_settings(str(settings.pop("extends")), (*users, path)), settings)
    return settings


def merged(base: dict[str, object], changes: dict[str, object]) -> dict[str, object]:
    result = dict(base)
    for key, value in changes.items():
        old = base.get(key)
        result[key] = merged(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
    return result
