"""A patient's angles over the visits, each as it was reported."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from scolio.image.radiograph import Posture, View


@dataclass(frozen=True)
class Visit:
    date: date
    treatment: Literal["brace", "surgery"] | None = None
    """The film was taken in a brace, or shows instrumentation."""
    posture: Posture = "standing"


@dataclass(frozen=True)
class Series:
    """One curve, or one angle of the lateral film."""

    name: str
    """A curve's lasting name, such as `thoracic`, or a measurement's, such as `kyphosis-t5-t12`."""
    label: str
    """Such as `Right thoracic` or `Kyphosis`."""
    view: View
    angles: tuple[float | None, ...]
    """Degrees at each visit. None where that visit's report has none."""
    curve: int | None = None
    """The index of this curve on the last visit's main film."""


@dataclass(frozen=True)
class History:
    visits: tuple[Visit, ...]
    """Oldest first."""
    series: tuple[Series, ...]
    """The curves, the last visit's major one first, and then the lateral angles."""
