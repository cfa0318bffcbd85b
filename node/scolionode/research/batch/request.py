"""What a call asks for."""

from dataclasses import dataclass
from pathlib import Path

from scolio.runtime import Choice


@dataclass(frozen=True, kw_only=True)
class Request:
    paths: tuple[str, ...]
    as_json: bool
    out: Path | None
    ignore_orientation: bool
    model: Path | None
    runtime: Choice
    workers: int | None
    csv: Path | None = None
    coco: Path | None = None
    priors: tuple[Path, ...] = ()
    one_study: bool = False
