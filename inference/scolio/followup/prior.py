"""A measured film with its patient and date, as follow-up compares it."""

from dataclasses import dataclass
from datetime import date, datetime

from scolio.followup.comparison import Reference
from scolio.measurements.film import FilmReport

_NOWHERE = Reference("", "", "", "")


@dataclass(frozen=True)
class Patient:
    """Values as a result carries them; empty where the film has none."""

    id: str
    issuer: str
    birth_date: str
    universal_issuer: str = ""
    """Some sites name the issuer only by its Universal Entity ID."""


@dataclass(frozen=True, kw_only=True)
class DatedFilm:
    film: FilmReport
    """Of a study with no measured frontal film, another of its films."""
    other_uids: tuple[str, ...] = ()
    """The SOP Instance UIDs of the report's other films."""
    patient: Patient
    name: str = ""
    sex: str = ""
    study_uid: str
    acquired: datetime | None
    created: datetime
    """When the report was made."""
    revision: int = 1
    reviewed: bool = False
    """A person approved, corrected or rejected the result."""
    rejected: bool = False
    reference: Reference = _NOWHERE
    """The SR, or the film itself where no SR was sent."""
    predecessors: tuple[str, ...] = ()
    """The SRs that this one replaces."""

    @property
    def uid(self) -> str:
        return self.reference.sop_instance_uid

    @property
    def day(self) -> date:
        assert self.acquired is not None
        return self.acquired.date()
