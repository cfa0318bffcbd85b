"""A study and the others under its Patient ID in, a comparison out."""

from collections.abc import Iterable
from dataclasses import replace

from scolio.followup.aligned import SAME, Aligned, lay_over
from scolio.followup.baselines import baselines, posture
from scolio.followup.changes import curve_changes
from scolio.followup.comparison import PROGRESSION, Comparison
from scolio.followup.eligibility import earlier_visits, ruled_out
from scolio.followup.facts import DatedFilm, StudyFacts
from scolio.measurements.film import FilmReport
from scolio.measurements.words import cobb_text, uncapital

REASONS = {
    "not-standing": "No earlier film was taken in today's posture.",
    "prior-not-standing": "That film was not a plain standing one.",
    "prior-not-measured": "That film could not be measured.",
    "several-films": "That day's films differ, and their headers do not say which one is the standing film.",
    "sides-disagree": "The two films disagree about left and right. Check the side markers.",
    "not-aligned": "The two spines could not be aligned.",
    "by-hand": "A film that was measured with two lines names no levels.",
}
_BRACED = "That film seems to have been taken in a brace."
_BENT = "Bending and traction films are not compared."


def compare(study: StudyFacts, others: Iterable[StudyFacts], threshold: float = PROGRESSION) -> Comparison | None:
    """Against the last and the first earlier film of like posture. None if today's is not measured or has no prior.

    Studies of other patients and of later days are left out here, whoever found them.
    """
    if not _is_measured((today := study.main).film):
        return None
    visits, strangers = earlier_visits(study, others)
    if found := [each.main for each in visits if not ruled_out(each.main.film)]:
        comparison = _compare(today, found, threshold)
        unused = (f"The study of {each.filing.day} under this ID was not used: {why}." for each, why in strangers)
        return replace(comparison, notes=(*comparison.notes, *dict.fromkeys(unused)))
    if not strangers:
        return None
    stranger, why = strangers[-1]
    reason = f"It may be another patient's: {why}."
    return replace(_against(today, stranger.main), reason=reason, reason_code="another-person", prior_angles=None)


def _compare(today: DatedFilm, found: list[DatedFilm], threshold: float) -> Comparison:
    measured = [each for each in found if _is_measured(each.film)]
    if not measured:
        return _against(today, found[-1], "prior-not-measured")
    if posture(today.film) in ("bending", "traction"):
        return replace(_against(today, measured[-1], "not-standing"), reason=_BENT, prior_angles=None)
    days, treatment = baselines(today.film, measured)
    if not days and posture(measured[-1].film) == "in-brace":
        return replace(_against(today, measured[-1], "prior-not-standing"), reason=_BRACED)
    if not days:
        return _against(
            today, measured[-1], "prior-not-standing" if posture(today.film) == "standing" else "not-standing"
        )
    laid = [lay_over(day[-1], today, bool(treatment)) if _agree(day) else "several-films" for day in days]
    priors, latest = [each for each in laid if isinstance(each, Aligned)], days[-1][-1]
    code = laid[-1] if isinstance(laid[-1], str) else None
    if not priors:
        return replace(_against(today, latest, code), notes=_unmatched_rise(today.film, latest.film, code, threshold))
    notes = []
    if code:
        why = uncapital(REASONS[code])
        notes.append(f"The film of {latest.day}, which measured {_angles(latest.film)}, was not compared: {why}")
    curves = curve_changes(Aligned(today, [SAME]), priors, threshold, treatment)
    treated = treatment == "brace" or any(curve.verdict == "corrected" for curve in curves)
    return replace(
        _against(today, priors[-1].dated),
        curves=curves,
        level_shift=priors[-1].alignments[0].slip,
        first_date=priors[0].dated.day,
        treatment=treatment if treated else None,
        notes=tuple(notes),
    )


def _is_measured(film: FilmReport) -> bool:
    return (film.status, film.view) == ("measured", "frontal")


def _agree(films: list[DatedFilm]) -> bool:
    """Whether a day's films could be repeats of one view. Bending films often come with no label."""
    angles = [each.film.max_cobb or 0.0 for each in films]
    return max(angles) - min(angles) < PROGRESSION


def _unmatched_rise(today: FilmReport, prior: FilmReport, code: str | None, threshold: float) -> tuple[str, ...]:
    rise = (today.max_cobb or 0.0) - (prior.max_cobb or 0.0)
    if rise < threshold or code == "several-films":
        return ()
    return (f"Today's largest angle is {rise:.0f}° more, but may not be of the same curve.",)


def _angles(film: FilmReport) -> str:
    """Such as `32° from T5 to T11 and 27° from T11 to L4`."""
    curves = [f"{cobb_text(c.cobb, c.at_least)} from {c.upper_end} to {c.lower_end}" for c in film.curves]
    return " and ".join(curves) or cobb_text(film.max_cobb or 0.0)


def _against(today: DatedFilm, prior: DatedFilm, code: str | None = None) -> Comparison:
    return Comparison(
        prior=prior.reference,
        prior_date=prior.day,
        interval_days=(today.day - prior.day).days,
        reason=code and REASONS[code],
        reason_code=code,
        prior_reviewed=prior.film.reviewed,
        prior_angles=_angles(prior.film) if _is_measured(prior.film) else None,
    )
