"""A film and the reports that were found for its patient in, a comparison out."""

from collections.abc import Iterable
from dataclasses import replace

from pydicom.uid import Comprehensive3DSRStorage

from scolio.followup.changes import PROGRESSION, Aligned, curve_changes, lay_over, spine_of
from scolio.followup.comparison import Comparison, Reference
from scolio.followup.eligibility import day, earlier, standing
from scolio.followup.prior import Report
from scolio.measurements.alignment import align

REASONS = {
    "not-standing": "Bending, supine and in-brace films are not compared.",
    "prior-not-standing": "That was a bending, supine or in-brace film.",
    "prior-not-measured": "That film could not be measured.",
    "several-films": "That day's films differ, and their headers do not say which one is the standing film.",
    "sides-disagree": "The two films disagree about left and right. Check the side markers.",
    "not-aligned": "The two spines could not be aligned.",
}
_WRONG_SIDE_MISFIT = 2
"""Films whose mirror image fits this many times better than their headers' sides do are taken to disagree."""


def compare(today: Report, reports: Iterable[Report]) -> Comparison | None:
    """Against the latest earlier standing film. None when today's is not measured, or the patient has no prior.

    Reports of other patients, of later studies, and superseded ones are left out here, whoever found them.
    """
    days = earlier(today, reports)
    if not days or today.assessment.status != "measured":
        return None
    visits = [films for same_day in days if (films := standing(same_day))]
    if not visits:
        prior = next((each for each in days[0] if each.assessment.status == "measured"), None)
        return _against(today, prior or days[0][0], "prior-not-standing" if prior else "prior-not-measured")
    prior = visits[0][0]
    if today.assessment.conditions:
        return _against(today, prior, "not-standing")
    if not _agree(visits[0]):
        return _against(today, prior, "several-films")
    aligned = lay_over(prior, today)
    if code := _misaligned(today, aligned):
        return _against(today, prior, code)
    older = [lay_over(films[0], today) for films in reversed(visits[1:]) if _agree(films)]
    curves = curve_changes(today, aligned, [film for film in older if not _misaligned(today, film)])
    if curves and len(aligned.alignments) > 1 and all(curve.change is None for curve in curves):
        return _against(today, prior, "not-aligned")
    return replace(_against(today, prior), curves=curves, level_shift=aligned.alignments[0].slip)


def _agree(films: list[Report]) -> bool:
    """Whether a day's films could be repeats of one view. Bending films often come with no label."""
    angles = [film.assessment.max_cobb or 0.0 for film in films]
    return max(angles) - min(angles) < PROGRESSION


def _misaligned(today: Report, prior: Aligned) -> str | None:
    """The code of the reason why an alignment cannot be used."""
    sides = (prior.report.right_side, today.right_side)
    if None not in sides and prior.report.assessment.curves and today.assessment.curves:
        flipped = align(spine_of(prior.report), spine_of(today), mirrored=sides[0] == sides[1])
        stated = prior.alignments[0].misfit if prior.alignments else float("inf")
        if flipped and flipped[0].misfit * _WRONG_SIDE_MISFIT < stated:
            return "sides-disagree"
    return None if prior.alignments else "not-aligned"


def _against(today: Report, prior: Report, code: str | None = None) -> Comparison:
    return Comparison(
        prior=Reference(prior.study_uid, prior.series_uid, Comprehensive3DSRStorage, prior.uid),
        prior_date=day(prior),
        interval_days=(day(today) - day(prior)).days,
        reason=code and REASONS[code],
        reason_code=code,
    )
