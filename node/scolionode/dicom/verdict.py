"""What became of an instance."""

from dataclasses import dataclass
from typing import Literal

State = Literal["queued", "measuring", "measured", "refused", "skipped", "failed"]


@dataclass(frozen=True)
class Verdict:
    state: State
    reason_code: str | None = None
    reason: str | None = None
