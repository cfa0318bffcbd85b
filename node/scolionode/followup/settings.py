"""The `follow_up` section of the configuration."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class FollowUpSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    enabled: bool = False
    retrieve: Literal["get", "move"] = "move"
    """C-MOVE is what every PACS offers; C-GET needs no route back to the node."""
    search: tuple[str, ...] | None = None
    """Names of the destinations that may be asked. A film's is the first of them that its source sends to."""
    timeout: float = Field(default=5, gt=0, le=300)
    """Seconds that a film waits for its priors at most."""
    max_studies: int = Field(default=8, ge=1, le=50)
    """How many earlier studies with a report are fetched for the trend, newest first."""
