"""How a study differs from the last and the first earlier one. Every output renders this."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from pydantic import TypeAdapter

from scolio.measurements.measurement import Plane

PROGRESSION = 5.0
"""Degrees from which a rise is possible progression, unless a site sets another threshold."""
MILESTONES = (25, 45)
"""The angles from which a brace and surgery are usually considered."""

POSTURE_REASONS = ("not-standing", "prior-not-standing")
"""These reasons for not comparing are facts about the films. The others are the tool's doubts."""

Verdict = Literal["progression", "doubtful", "corrected", "changed", "improved", "stable", "unchanged"]
"""The gravest first. `doubtful` is a rise with something against it, `changed` is said of a lateral angle or of
balance, and `stable` of a curve that grew long ago and has stopped."""
VERDICTS: tuple[Verdict, ...] = ("progression", "doubtful", "corrected", "changed", "improved", "stable", "unchanged")
Treatment = Literal["brace", "metal"]


@dataclass(frozen=True)
class Reference:
    """Where a report or a film lies in the PACS."""

    study_uid: str
    series_uid: str
    sop_class_uid: str
    sop_instance_uid: str


@dataclass(frozen=True)
class DatedAngle:
    """One curve on one day."""

    date: date
    cobb: float
    """Degrees between the same two vertebrae on that day's film; negative if they bent the other way."""
    doubted: bool = False
    """That film has a warning about this curve."""
    reported: float | None = None
    """The curve's angle in that day's report, whose end vertebrae may differ. None where it had no curve here."""

    @property
    def quoted(self) -> float:
        return self.cobb if self.reported is None else self.reported


@dataclass(frozen=True, kw_only=True)
class CurveChange:
    """One curve, measured between the same two vertebrae on every film."""

    name: str = ""
    """The curve's lasting name, such as `thoracic`."""
    earlier_name: str | None = None
    """What the prior called it, if its apex has since moved too far for that name."""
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
    """Half the width of the change's 90% interval in degrees, from the model's repeatability alone."""
    possible_progression: bool = False
    note: str | None = None
    """A sentence: why this curve was not compared, or how to read its angles."""
    history: tuple[DatedAngle, ...] = ()
    """Oldest first, ending with the prior and today."""
    verdict: Verdict = "unchanged"
    doubt: str | None = None
    """What speaks against the change, such as `today's film has metal over the spine`."""
    model_change: float | None = None
    """The rise between the model's marks on both films, where a person's marks on the prior hide it."""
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
    """In percent, between the reported angles, for a film in a brace or after surgery."""

    @property
    def levels(self) -> str:
        return f"{self.upper_end} to {self.lower_end}"

    @property
    def text(self) -> str:
        """Such as `T5 to T12: 25° to 32° (+7°)`, with decimals where whole degrees seem to reach the threshold."""
        before, after = self.prior_cobb, self.cobb
        if before is None or after is None:
            return f"{self.levels}: not compared"

        def reaches(then: float, now: float) -> bool:
            return abs(round(now - then, 2)) >= self.threshold

        digits = next((n for n in (0, 1) if reaches(round(before, n), round(after, n)) == reaches(before, after)), 2)
        then, now = round(before, digits) + 0.0, round(after, digits) + 0.0
        rise = f"{now - then:+.{digits}f}" if now != then else "0"
        return f"{self.levels}: {then:.{digits}f}° to {now:.{digits}f}° ({rise}°)"


@dataclass(frozen=True, kw_only=True)
class MeasurementChange:
    """A lateral angle, a balance or a height, against the last film of like posture that has it."""

    name: str
    """The measurement's."""
    unit: str
    plane: Plane | None = None
    prior_date: date
    prior_value: float
    value: float
    change: float
    verdict: Verdict = "unchanged"
    """`progression` for a kyphosis that has grown to above the usual range. A height is never judged."""
    rate: float | None = None
    """A height's gain a year."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Either `curves`, or the `reason` why the frontal films were not compared. Two straight spines have neither."""

    prior: Reference
    """The earlier frontal film, or the earlier lateral one where only those can be compared."""
    prior_date: date
    interval_days: int
    curves: tuple[CurveChange, ...] = ()
    """Head to foot."""
    measurements: tuple[MeasurementChange, ...] = ()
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
    summary: str = ""
    """The answer, which opens with the verdict. It is kept, so that an old report reads as it did."""
    details: tuple[str, ...] = ()
    """Sentences with the numbers behind the answer."""

    @property
    def verdict(self) -> Verdict | None:
        """The gravest of the curves' and the measurements'. None when no curve was compared and nothing moved."""
        found = {each.verdict for each in self.curves if each.change is not None}
        found |= {each.verdict for each in self.measurements if each.verdict != "unchanged"}
        if not found:
            return None if self.reason or self.curves else "unchanged"
        return min(found, key=VERDICTS.index)

    @property
    def possible_progression(self) -> bool:
        return self.verdict == "progression" or any(curve.possible_progression for curve in self.curves)

    @property
    def sentences(self) -> tuple[str, ...]:
        """All that there is to say."""
        return tuple(each for each in (self.summary, *self.details, *self.notes) if each)

    def to_dict(self) -> dict[str, Any]:
        """The `comparison` key of a report."""
        derived = {"verdict": self.verdict, "possible_progression": self.possible_progression}
        return {**_JSON.dump_python(self, mode="json"), **derived}


_JSON = TypeAdapter(Comparison)
