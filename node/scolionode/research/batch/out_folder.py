"""The files that `--out` gets for each study."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from scolionode.dicom.identity import KINDS
from scolionode.engine.tasks import Outcome
from scolionode.research.batch.inputs import OVERLAY
from scolionode.research.file_names import Names

PROGRESS = ".report-progress"
"""Where `report` notes the studies that it has finished."""
_SUFFIXES = (".json", OVERLAY, ".pdf", *(f".{kind}.dcm" for kind in KINDS))


class OutFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.names = Names(lambda name: any((folder / f"{name}{suffix}").exists() for suffix in _SUFFIXES))

    def holds(self, name: str) -> bool:
        return (self._folder / f"{name}.json").exists()

    def save(self, name: str, line: dict[str, Any], outcome: Outcome) -> None:
        """Under a name from `names`. Further results of one kind are numbered, as in NAME.gsps-2.dcm."""
        files = {OVERLAY: outcome.picture, ".pdf": outcome.pdf}
        counts: Counter[str] = Counter()
        for result in outcome.results:
            counts[result.kind] += 1
            number = f"-{counts[result.kind]}" * (counts[result.kind] > 1)
            files[f".{result.kind}{number}.dcm"] = result.content
        stem = self._folder / name
        stem.parent.mkdir(parents=True, exist_ok=True)
        for suffix, content in (files | {".json": f"{json.dumps(line)}\n".encode()}).items():
            if content:
                Path(f"{stem}{suffix}").write_bytes(content)
