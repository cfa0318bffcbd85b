"""What the formats share: reading a label file, and telling whose film an image is."""

import hashlib
import json
from pathlib import Path
from typing import Any

from scolio.errors import UnreadableError
from scolio.image.header import read_header
from scoliotrain.errors import TrainingError


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise TrainingError(f"{path} is not valid JSON: {error}") from None


def case_of(path: Path, folder: Path) -> str:
    """For labels that name no case: a digest of a DICOM file's Patient ID, or else the file's own name."""
    try:
        patient = str(read_header(path).get("PatientID") or "").strip()
    except (UnreadableError, OSError):
        patient = ""
    return hashlib.sha256(patient.encode()).hexdigest()[:12] if patient else path.relative_to(folder).as_posix()
