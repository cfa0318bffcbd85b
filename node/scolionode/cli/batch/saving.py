"""The files that `--out` gets for each input."""

import json
from pathlib import Path

from scolionode.cli.batch.inputs import OVERLAY, Names
from scolionode.cli.batch.outcome import Outcome
from scolionode.dicom.identity import KINDS
from scolionode.outputs.build import build_results
from scolionode.outputs.picture.capture import draw_capture

_SUFFIXES = (".json", OVERLAY, *(f".{kind}.dcm" for kind in KINDS))


class Saver:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names = Names(lambda name: any((folder / f"{name}{suffix}").exists() for suffix in _SUFFIXES))

    def add(self, outcome: Outcome) -> str | None:
        """Save what the input allows. Returns a sentence if a DICOM file gets no DICOM results."""
        stem = self._folder / self._names.claim(outcome.input.name)
        stem.parent.mkdir(parents=True, exist_ok=True)
        Path(f"{stem}.json").write_text(json.dumps(outcome.to_dict()) + "\n")
        radiograph, assessment, comparison = outcome.radiograph, outcome.assessment, outcome.comparison
        if radiograph is None:
            return None
        draw_capture(radiograph, assessment, comparison=comparison).save(f"{stem}{OVERLAY}", compress_level=1)
        if outcome.header is None:
            return None
        try:
            results = build_results(outcome.header, radiograph, assessment, comparison=comparison)
        except Exception as error:  # one film's header must not end a run over an archive
            return f"No DICOM results: {error if isinstance(error, ValueError) else type(error).__name__}"
        for kind, dataset in results.items():
            dataset.save_as(f"{stem}.{kind}.dcm", enforce_file_format=True)
        return None
