"""The change of the lateral angles, of balance, and of the spine's height."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from scolio.followup.aligned import Aligned
from scolio.followup.baselines import posture
from scolio.followup.comparison import MeasurementChange, Verdict
from scolio.followup.facts import DatedFilm
from scolio.measurements.definitions.sagittal import USUAL_KYPHOSIS
from scolio.measurements.film import FilmReport
from scolio.measurements.findings import ADULT

_NOISE = {"kyphosis-t5-t12": 10.0, "lordosis-l1-s1": 15.0, "sva": 30.0, "coronal-balance": 15.0}
"""Degrees or millimetres that a change must reach. The angles' follow from the model's errors on lateral films. The
lengths' allow for the patient's sway, and have not been measured."""
_METAL_FACTOR = 1.5
_MIN_DAYS_FOR_GAIN = 120
_LIKELY_GAIN = -10.0, 40.0
"""Millimetres a year. Any other difference in height comes from the magnification or from a miscount."""


def lateral_changes(today: DatedFilm, earlier: Sequence[DatedFilm]) -> list[MeasurementChange]:
    """`earlier` are measured lateral films, oldest first."""
    like = [each for each in reversed(earlier) if posture(each.film) == posture(today.film) and not today.film.bent]
    names = ["kyphosis-t5-t12", "lordosis-l1-s1", *["sva"] * today.film.upright]
    found = (next(filter(None, (_change(name, prior, today) for prior in like)), None) for name in names)
    return list(filter(None, found))


def frontal_changes(prior: Aligned, today: DatedFilm) -> Iterator[MeasurementChange]:
    fit, then = prior.alignments[0], prior.dated
    if posture(then.film) != posture(today.film):
        return
    # An unknown side has its sign from the image, so the alignment must say which way that lies today.
    sign = _rightward(then.film) * _rightward(today.film) * (-1 if fit.mirrored else 1)
    if today.film.upright and (balance := _change("coronal-balance", then, today, sign)):
        yield balance
    days, age = (today.day - then.day).days, today.study.filing.age
    if fit.slip or days < _MIN_DAYS_FOR_GAIN or (age or 0) >= ADULT or then.film.has_metal != today.film.has_metal:
        return
    for name in ("height-t1-t12", "height-t1-s1"):
        if height := _change(name, then, today):
            rate = round(height.change * 365.25 / days, 1)
            if _LIKELY_GAIN[0] <= rate <= _LIKELY_GAIN[1]:
                yield replace(height, rate=rate)


def _change(name: str, prior: DatedFilm, today: DatedFilm, sign: int = 1) -> MeasurementChange | None:
    """None unless both films have the measurement, and a length in the same plane."""
    then, now = prior.film.measurement(name), today.film.measurement(name)
    if then is None or now is None or then.plane != now.plane:
        return None
    change, metal = round(now.value - sign * then.value, 2), (prior.film.has_metal, today.film.has_metal)
    verdict: Verdict = "unchanged"
    if name in _NOISE and abs(change) >= _NOISE[name] * (_METAL_FACTOR if any(metal) else 1):
        worse = name == "kyphosis-t5-t12" and change > 0 and now.value > USUAL_KYPHOSIS[1] and metal[0] == metal[1]
        verdict = "progression" if worse else "changed"
    return MeasurementChange(
        name=name,
        unit=now.unit,
        plane=now.plane,
        prior_date=prior.day,
        prior_value=sign * then.value + 0.0,
        value=now.value,
        change=change,
        verdict=verdict,
    )


def _rightward(film: FilmReport) -> int:
    return 1 if film.frame and film.frame.right_side == "right" else -1
