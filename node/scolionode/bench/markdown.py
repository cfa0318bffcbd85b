"""Markdown for the documentation."""

import platform
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from scolio.runtime.cpu import usable_cores


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows)) + "\n"


def hardware() -> str:
    name = platform.machine()
    with suppress(OSError):
        name = next(iter(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())), name)
    return f"{name}, {usable_cores()} cores"
