"""The `follow_up` section of the configuration."""

from typing import Literal

from pydantic import Field

from scolionode.config.fields import Listed, Section


class FollowUpSettings(Section):
    never_blank = ("search",)

    enabled: bool = False
    retrieve: Literal["get", "move"] = "move"
    """C-MOVE is what nearly every PACS offers; C-GET needs no route back to the node."""
    search: Listed[str] = ()
    """Names of the destinations that may be asked; empty for every DICOM one that gets the SR. A film's PACS is the
    first of them that its source sends to."""
    timeout_seconds: float = Field(default=5, gt=0, le=300)
    """How long a film waits for its priors at most."""
    max_visits: int = Field(default=8, ge=1, le=50)
    """How many of the latest days with a report are fetched. The first visit is fetched as well."""
    threshold: float = Field(default=5, ge=3, le=30)
    """Degrees from which a rise is possible progression."""
    measure_earlier: bool = False
    """Fetch and measure the patient's earlier spine studies that have no report, and then revise today's."""
    send_earlier: bool = False
    """Whether the results of those studies go to the destinations too."""
