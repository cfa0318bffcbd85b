"""A model folder's `run.json`: what its run was asked for, and what it took."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from scolio.landmarks.manifest import Role
from scoliotrain.errors import TrainingError
from scoliotrain.train.record import Sitting

_FILE = "run.json"


class NetworkHistory(BaseModel):
    steps: int
    hours: float
    sittings: tuple[Sitting, ...]
    resumed_at: tuple[int, ...] = ()


class History(BaseModel):
    """Folders appear by name alone, since a model travels."""

    model_config = ConfigDict(populate_by_name=True)

    format_version: Literal[1] = 1
    preset: str
    start: str | None = Field(validation_alias="from", serialization_alias="from")
    """The version of the model that was fine-tuned."""
    seed: int
    data: dict[str, int]
    negatives: dict[str, int]
    networks: dict[Role, NetworkHistory]

    @classmethod
    def load(cls, model: Path) -> Self:
        try:
            return cls.model_validate_json((model / _FILE).read_bytes())
        except (FileNotFoundError, ValidationError):
            raise TrainingError(f"{model} has no {_FILE} that this release reads; fine-tune it with --from") from None

    def save(self, model: Path) -> None:
        (model / _FILE).write_text(self.model_dump_json(indent=1, by_alias=True) + "\n")
