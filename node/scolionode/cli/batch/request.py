"""What a call of `measure` asks for."""

from dataclasses import dataclass
from pathlib import Path

from scolio.runtime import Choice


@dataclass(frozen=True)
class Request:
    paths: tuple[str, ...]
    as_json: bool
    out: Path | None
    csv: Path | None
    coco: Path | None
    prior: Path | None
    trust_orientation: bool
    model: Path | None
    runtime: Choice
