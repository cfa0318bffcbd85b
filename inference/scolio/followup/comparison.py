"""How a film's curves changed since the last and the first earlier film. Every output renders this."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from pydantic import TypeAdapter

from scolio.followup import comparison_words

PROGRESSION = 5.0
"""Degrees from which a rise is possible progression, unless a site sets another threshold."""

Verdict = Literal["progression", "doubtful", "stable", "improved", "corrected", "unchanged"]
"""`doubtful` is a rise with a warning against it, and `stable` a curve that grew long ago and has stopped."""
_GRAVEST_FIRST: tuple[Verdict, ...] = ("progression", "doubtful", "corrected", "improved", "stable", "unchanged")
Treatment = Literal["brace", "metal"]


@dataclass(frozen=True)
class Reference:
    """Where a report or a film lies in the PACS."""

    study_uid: str
    series_uid: str
    sop_class_uid: str
    sop_instance_uid: str


@dataclass(frozen=True)
class Visit:
    """One point of a curve's trend."""

    date: date
    cobb: float
    """Degrees between the same two vertebrae on that day's film; negative if they bent the other way."""
    doubted: bool = False
    """That film has a warning about this curve."""


@dataclass(frozen=True, kw_only=True)
class CurveChange:
    """One curve, measured between the same two vertebrae on every film."""

    upper_end: str
    """As today's film names it, or as the prior does when today's film lacks it."""
    lower_end: str
    curve: int | None
    """The index of today's curve that covers this stretch; None when it is under 10 degrees today."""
    new: bool = False
    """The prior reported no curve here."""
    name: str = ""
    """The curve's lasting name, such as `thoracic`."""
    prior_cobb: float | None
    cobb: float | None
    """Today's angle. This, `prior_cobb` and `change` are None where a film lacks an end vertebra."""
    change: float | None
    """Degrees; positive when the curve has grown."""
    uncertainty: float | None = None
    """Half the width of the change's 90% interval in degrees, from the model's repeatability alone."""
    possible_progression: bool = False
    note: str | None = None
    """A sentence: why this curve was not compared, or how to read its angles."""
    history: tuple[Visit, ...] = ()
    """Oldest first, ending with the prior and today."""
    verdict: Verdict = "unchanged"
    doubt: str | None = None
    """What speaks against a rise, such as `today's film has metal over the spine`."""
    threshold: float = PROGRESSION
    first_cobb: float | None = None
    """On the first film of `history`. This and `total_change` are None when that is the prior."""
    total_change: float | None = None
    since_first: bool = False
    """The verdict, the rate and `crossed` are about the time since the first film, and not since the prior."""
    rate: float | None = None
    """Degrees a year; None over less than two months."""
    crossed: tuple[int, ...] = ()
    """The milestones that the curve has reached."""
    correction: float | None = None
    """In percent, for a film in a brace or after surgery."""

    @property
    def text(self) -> str:
        """Such as `T5 to T12: 25° to 32° (+7°)`."""
        return comparison_words.change_text(self, self.prior_cobb)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Either `curves`, or the `reason` why the films were not compared. Two straight spines have neither."""

    prior: Reference
    prior_date: date
    interval_days: int
    curves: tuple[CurveChange, ...] = ()
    level_shift: int = 0
    """1 when the prior's T5 is today's T6."""
    reason: str | None = None
    """A sentence."""
    reason_code: str | None = None
    first_date: date | None = None
    """Of the earliest film that was compared."""
    treatment: Treatment | None = None
    """What today's film has and the prior did not, so that a fall is a correction."""
    prior_reviewed: bool = False
    prior_angles: str | None = None
    """The prior's own curves in words."""
    notes: tuple[str, ...] = ()
    """Sentences about earlier films that were not compared."""

    @property
    def possible_progression(self) -> bool:
        return any(curve.possible_progression for curve in self.curves)

    @property
    def verdict(self) -> Verdict | None:
        """The gravest of the curves' verdicts. None when nothing was compared."""
        found = {curve.verdict for curve in self.curves if curve.change is not None}
        return None if self.reason else next((each for each in _GRAVEST_FIRST if each in found), "unchanged")

    @property
    def interval(self) -> str:
        """Such as `1 year 2 months`."""
        return comparison_words.interval(self.interval_days)

    @property
    def summary(self) -> str:
        """The impression's line."""
        return " ".join(comparison_words.summary(self))

    @property
    def sentences(self) -> tuple[str, ...]:
        """All that there is to say, in order: the summary, then what it leaves out."""
        return (self.summary, *comparison_words.remarks(self))

    def to_dict(self) -> dict[str, Any]:
        """The `comparison` key of `scolionode measure --json`."""
        derived = {"possible_progression": self.possible_progression, "verdict": self.verdict, "summary": self.summary}
        return {**_JSON.dump_python(self, mode="json"), **derived}


_JSON = TypeAdapter(Comparison)
