"""What is known about a checkpoint besides its weights."""

import hashlib
from datetime import date
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from scoliotrain.errors import TrainingError
from scoliotrain.preset import Backbone


class Sitting(BaseModel):
    """One start of the training command."""

    first_step: int
    day: date
    hardware: str
    code: str
    """Equal for sittings whose samples, networks and losses came from the same source."""


def code_digest() -> str:
    package = Path(__file__).parents[1]
    files = [path for part in ("data", "networks", "train") for path in sorted((package / part).rglob("*"))]
    return hashlib.sha256(b"".join(p.read_bytes() for p in files if p.suffix in (".py", ".json"))).hexdigest()[:12]


def _backbone(settings: dict[str, Any]) -> Backbone:
    """Keys that a release has added get their defaults. Where the first weights came from no longer matters."""
    return Backbone.model_validate(settings | {"pretrained": settings["pretrained"] and "any"})


class Record(BaseModel):
    format_version: Literal[1] = 1
    identity: dict[str, Any]
    """What a run that goes on from the checkpoint must not change."""
    trained_on: frozenset[str]
    """Fingerprints of the films of every sitting, since the data may change between them."""
    sittings: tuple[Sitting, ...] = ()
    resumed_at: tuple[int, ...] = ()
    """Steps at which the run went on from a model folder's weights, and so with a new optimiser."""

    @classmethod
    def load(cls, checkpoint: Path) -> "Record | None":
        path = checkpoint.with_suffix(".json")
        if not (checkpoint.exists() and path.exists()):
            return None
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise TrainingError(f"{path} is damaged or from a newer release; give a new --out") from None

    def continuing(self, checkpoint: Path) -> "Record":
        """This record joined to the checkpoint's own. Raises `TrainingError` if that is of another run."""
        return self.after(self.load(checkpoint) or self, checkpoint)

    def after(self, earlier: "Record", source: Path) -> "Record":
        """This record joined to the one that `source` has."""
        for key, value in self.identity.items():
            old = earlier.identity.get(key, value)
            if (_backbone(old) != _backbone(value)) if key == "backbone" else old != value:
                raise TrainingError(
                    f"{source} belongs to another run: its {key} is {old}, not {value}; give a new --out"
                )
        return earlier.model_copy(
            update={"identity": self.identity, "trained_on": self.trained_on | earlier.trained_on}
        )

    def starting(self, step: int, hardware: str) -> "Record":
        """With a new sitting, which replaces any that left no checkpoint."""
        sitting = Sitting(first_step=step, day=date.today(), hardware=hardware, code=code_digest())
        return self.model_copy(update={"sittings": (*(s for s in self.sittings if s.first_step < step), sitting)})

    def save(self, checkpoint: Path) -> None:
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        partial = checkpoint.with_suffix(".partial")
        partial.write_text(self.model_dump_json())
        partial.replace(checkpoint.with_suffix(".json"))
