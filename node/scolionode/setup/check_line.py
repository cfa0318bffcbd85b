"""One line of `scolionode check`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Line:
    verdict: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str
    """What works, or else the cause and the cure."""

    def __str__(self) -> str:
        return f"{self.verdict:<5} {self.subject}: {self.text}"
