"""How the training commands speak of faults: one line each."""

import os
import sys

from tqdm import tqdm


class TrainingError(Exception):
    """A preset, data folder or run folder cannot be used. The message names the cause and the cure."""


def warn(message: str) -> None:
    """Under `torchrun` every process finds the same faults, and only the first speaks."""
    if os.environ.get("RANK", "0") == "0":
        tqdm.write(f"Warning: {message}", file=sys.stderr)
