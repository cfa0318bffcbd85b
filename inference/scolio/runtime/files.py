"""The files of one network in a model folder."""

import hashlib
from pathlib import Path

from scolio.errors import ModelError

SOURCE_KEY = "source_sha256"
"""In an INT8 graph's metadata: the digest of the network that it was made from."""


def int8_path(graph: Path) -> Path:
    return graph.with_suffix(".int8.onnx")


def digest(graph: Path) -> str:
    """Of the graph and of the weights that it reads."""
    weights = graph.with_suffix(".safetensors")
    try:
        hashed = hashlib.sha256(graph.read_bytes())
        hashed.update(weights.read_bytes() if weights.exists() else b"")
    except OSError as error:
        raise ModelError(f"{error.filename}: {error.strerror}; give a folder that `scolionode train` wrote") from None
    return hashed.hexdigest()
