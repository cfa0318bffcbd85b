"""Ties what is derived from a network to that very network."""

import hashlib
from pathlib import Path


def digest(graph: Path) -> str:
    """Of the graph and of the weights that it reads."""
    files = (graph, graph.with_suffix(".safetensors"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files if file.exists())).hexdigest()
