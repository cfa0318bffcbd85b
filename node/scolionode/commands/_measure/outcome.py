"""Everything that is known about one input."""

from dataclasses import dataclass
from typing import Any

from pydicom import Dataset

from scolio.assessment import Assessment
from scolio.radiograph import Radiograph
from scolionode.commands._measure.inputs import Input
from scolionode.followup.comparison import Comparison


@dataclass(frozen=True)
class Outcome:
    input: Input
    assessment: Assessment
    header: Dataset | None = None
    """None for a picture and for an unreadable file."""
    radiograph: Radiograph | None = None
    comparison: Comparison | None = None

    def to_dict(self) -> dict[str, Any]:
        return self.assessment.to_dict() | {"comparison": self.comparison and self.comparison.to_dict()}
