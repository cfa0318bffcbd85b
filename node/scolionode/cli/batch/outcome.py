"""Everything that is known about one input."""

from dataclasses import dataclass
from typing import Any

from pydicom import Dataset

from scolio.followup.comparison import Comparison
from scolio.image.radiograph import Radiograph
from scolio.measurements.assessment import Assessment
from scolionode.cli.batch.inputs import Input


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
