"""`manifest.json`: how to feed a model folder's networks and how far to trust them."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from scolio.errors import ModelError
from scolio.landmarks.landmarks import PointName
from scolio.landmarks.views import Normalisation, Size

SHIPPED = Path(__file__).parents[1] / "shipped"

Role = Literal["spine", "vertebra", "ends", "frontal-points", "lateral-points"]
"""A network's job: find the whole spine, look again at one vertebra, mark the end vertebrae, or find named points."""
Head = Literal["midpoints", "corners", "landmarks", "direct", "endplates", "ends", "points"]
"""What a network's outputs mean. Maps have a stride of 4 pixels (`level`: 8), and lengths are in units of 16.

- `midpoints`: `heat` marks each endplate's middle, with its direction in `vector` and log half width in `width`. It may
  add `link`, the offsets to the other endplate and the next vertebra, and logits: `level` of each level, "above" and
  "below"; `view` of `VIEWS`; `lie` of upside down and negative; `side` of the heart or front on the right; and `film`.
- `corners`, `landmarks`: `heat` has a map for each of the four corners, or for each corner of each level.
- `direct`: `plates` holds every endplate's middle and half vector, with no map.
- `endplates`: `middle`, `angle`, `width` and `spread`, the log of the angle's expected error, of both; and `metal`.
- `ends`: `heat` marks the end vertebrae, which then replace the SVD's.
- `points`: the output of that name has a map for each of the graph's `points`.
"""

FILM_KINDS = ("spine", "partial", "turned", "inverted", "other")
"""The classes of the `film` output, which a model for whole frontal films alone may have."""
VIEWS = ("frontal", "lateral", "other")
"""The classes of the `view` output, which a model for any film has."""


class Graph(BaseModel):
    """One network, stored as ROLE.onnx with its weights in ROLE.safetensors."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    head: Head
    size: Size
    batch: int
    normalisation: Normalisation
    fill: float = 0.84
    """The share of the input's height that the spine takes in the second pass."""
    points: tuple[PointName, ...] = ()
    """The name of each map of a `points` head."""


class Thresholds(BaseModel):
    """Where a model refuses and warns. A limit of None is not applied."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    min_confidence: float = 0.2
    """Refuse under this mean confidence of the vertebrae."""
    min_spine_probability: float = 0.5
    """Refuse when the `film` or `view` output gives a spine less than this."""
    min_partial_probability: float = 0.9
    """The same for a frontal film that lacks T1 or L4, as a chest film does."""
    side_probability: float = 0.8
    """Warn when the heart is on the other side than the header says with this probability."""
    max_chain_cost: float | None = None
    """Refuse over this cost per vertebra of the best chain."""
    min_level_margin: float = 0.25
    """Warn when the chain shifted by one level costs less than this much more per vertebra."""
    max_whole_chain_cost: float | None = None
    """Warn when a chain that holds T1 to L5 costs more per vertebra. It may hold one that is not there."""
    max_endplate_spread: float | None = None
    """Warn when an end vertebra's endplate has a larger expected error, in degrees."""
    max_disagreement: float = 6.0
    """Warn when separate looks at a curve differ by more than this many degrees."""
    metal_probability: float = 0.8
    """Warn when two vertebrae show metal with this probability."""
    interval_scale: float | None = None
    """An angle's 90% interval is this many times its expected error. None: the model is not calibrated."""
    lateral_interval_scale: float | None = None
    """The same on a lateral film."""


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: Literal[1, 2, 3] = 1
    version: str
    levels: tuple[str, ...]
    graphs: dict[Role, Graph]
    thresholds: Thresholds = Thresholds()
    points: tuple[PointName, ...] = ()
    """The named points that held up in calibration. Only these are reported."""
    training_data: str
    lateral_films: int = 0
    """How many of the training films were lateral ones of the whole spine."""
    trained_on: tuple[str, ...] = ()
    """Fingerprints of the training films, so that none is ever scored."""

    @property
    def learnt_points(self) -> tuple[PointName, ...]:
        return tuple(name for graph in self.graphs.values() for name in graph.points)

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        path = folder / "manifest.json"
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}; give a folder that `scolionode train` wrote") from None
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            raise ModelError(f"{path}: {key}: {first['msg']}; this release reads model formats 1 to 3") from None

    def save(self, folder: Path) -> None:
        (folder / "manifest.json").write_text(self.model_dump_json(indent=1) + "\n")
