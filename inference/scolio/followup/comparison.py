"""How a film's curves changed since the latest earlier standing film. The SR, capture and JSON all render this."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from pydantic import TypeAdapter

_DAYS_A_MONTH = 365.25 / 12


@dataclass(frozen=True)
class Reference:
    """Where a report lies in the PACS."""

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
    """That film's measurement carries a warning."""


@dataclass(frozen=True, kw_only=True)
class CurveChange:
    """One curve, measured between the same two vertebrae on both films: the prior's ends, or today's if it is new."""

    upper_end: str
    """As today's film names it, or as the prior does when today's film lacks it."""
    lower_end: str
    curve: int | None
    """The index of today's curve that covers this stretch; None when it is under 10 degrees today."""
    new: bool = False
    """The prior reported no curve here."""
    prior_cobb: float | None
    cobb: float | None
    """Today's angle. This, `prior_cobb` and `change` are None where a film lacks an end vertebra."""
    change: float | None
    """Degrees; positive when the curve has grown."""
    uncertainty: float | None = None
    """Half the width of the change's 90% interval in degrees; None when a model is not calibrated."""
    possible_progression: bool = False
    note: str | None = None
    """A sentence: why this curve was not compared, or why a rise of 5 degrees or more is not called progression."""
    history: tuple[Visit, ...] = ()
    """Oldest first, ending with the prior and today."""

    @property
    def text(self) -> str:
        """Such as `T5 to T12: 25° to 32° (+7°)`."""
        if self.prior_cobb is None or self.cobb is None:
            return f"{self.upper_end} to {self.lower_end}: not compared"
        then, now = round(self.prior_cobb), round(self.cobb)
        change = f"{now - then:+d}" if now != then else "0"
        return f"{self.upper_end} to {self.lower_end}: {then}° to {now}° ({change}°)"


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

    @property
    def possible_progression(self) -> bool:
        return any(curve.possible_progression for curve in self.curves)

    @property
    def interval(self) -> str:
        """Such as `1 year 2 months`."""
        if self.interval_days < 60:
            return _count(self.interval_days, "day")
        years, months = divmod(round(self.interval_days / _DAYS_A_MONTH), 12)
        return " ".join(_count(number, unit) for number, unit in ((years, "year"), (months, "month")) if number)

    @property
    def summary(self) -> str:
        """One sentence for the impression."""
        prior = f"the automated measurement of {self.prior_date.isoformat()} ({self.interval} earlier)"
        if self.reason:
            return f"Not compared with {prior}: {self.reason[0].lower()}{self.reason[1:]}"
        if self.possible_progression:
            risen = "; ".join(curve.text for curve in self.curves if curve.possible_progression)
            return f"Possible progression against {prior}, {risen}."
        if not self.curves:
            return f"No curve of 10° or more in {prior} either."
        return f"Against {prior}, {'; '.join(curve.text for curve in self.curves)}."

    @property
    def sentences(self) -> tuple[str, ...]:
        """All that there is to say, in order: the summary, the changes that it leaves out, and the notes."""
        others = [f"{change.text}." for change in self.curves if change.text not in self.summary]
        notes = [f"{change.upper_end} to {change.lower_end}: {change.note}" for change in self.curves if change.note]
        return (self.summary, *others, *notes)

    def to_dict(self) -> dict[str, Any]:
        """The `comparison` key of `scolionode measure --json`."""
        derived = {"possible_progression": self.possible_progression, "summary": self.summary}
        return {**_JSON.dump_python(self, mode="json"), **derived}


def _count(number: int, unit: str) -> str:
    return f"{number} {unit}{'' if number == 1 else 's'}"


_JSON = TypeAdapter(Comparison)
