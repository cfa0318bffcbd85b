"""A study and the others under its Patient ID in, its follow-up out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from scolio.followup.aligned import SAME, Aligned, lay_over
from scolio.followup.baselines import baselines, posture
from scolio.followup.comparison import PROGRESSION, Comparison
from scolio.followup.comparison_words import worded
from scolio.followup.curve_changes import curve_changes
from scolio.followup.eligibility import earlier_visits, ruled_out
from scolio.followup.facts import DatedFilm, StudyFacts
from scolio.followup.history import History
from scolio.followup.lineage import Lineage
from scolio.followup.measurement_changes import frontal_changes, lateral_changes
from scolio.measurements.anatomy import CurveName
from scolio.measurements.film import FilmReport
from scolio.measurements.film_roles import best_film
from scolio.measurements.words import cobb_text, listed, uncapital

REASONS = {
    "not-standing": "No earlier film was taken in today's posture.",
    "prior-not-standing": "That film was not a plain standing one.",
    "prior-not-measured": "That film could not be measured.",
    "several-films": "That day's films differ, and their headers do not say which one is the standing film.",
    "sides-disagree": "The two films disagree about left and right. Check the side markers.",
    "not-aligned": "The two spines differ too much in shape. Check that both films are this patient's.",
    "metal-gone": "That film shows metal over the spine, and today's does not.",
    "by-hand": "A film that was measured with two lines names no levels.",
}
_BRACED = "That film was taken in a brace."
_NO_ANGLE = "Only one of the two studies has a frontal angle."
_BENT = "Bending and traction films are not compared."


@dataclass(frozen=True)
class FollowUp:
    """What a study's report takes from the patient's earlier visits."""

    comparison: Comparison | None = None
    history: History | None = None
    names: tuple[CurveName, ...] = ()
    """The lasting name of each curve of the main film. Empty where their apexes name them."""
    before_surgery: tuple[float | None, ...] = ()
    """For a main film with metal, each curve's angle as it was last reported without."""
    lateral_before_surgery: FilmReport | None = None


def compare(study: StudyFacts, others: Iterable[StudyFacts], threshold: float = PROGRESSION) -> Comparison | None:
    return follow_up(study, others, threshold).comparison


def follow_up(study: StudyFacts, others: Iterable[StudyFacts], threshold: float = PROGRESSION) -> FollowUp:
    """Against the last and the first earlier film of like posture.

    Studies of other patients and of later days are left out here, whoever found them.
    """
    visits, strangers = earlier_visits(study, others)
    today, lateral = study.main, _lateral(study)
    if not (visits or strangers) or not (_is_measured(today.film) or lateral):
        return FollowUp()
    found = [each.main for each in visits if each.main.film.view != "lateral" and not ruled_out(each.main.film)]
    lineage = Lineage([each for each in (*found, today) if _is_measured(each.film) and not _is_bent(each.film)])
    laterals = [film for film in map(_lateral, visits) if film and not ruled_out(film.film)]
    laterals = [film for film in laterals if not lineage.is_stranger(film)]
    comparison = _compare(today, found, threshold, lineage) if found and _has_angle(today.film) else None
    if lateral and (changes := lateral_changes(lateral, laterals)):
        prior = next(each for each in reversed(laterals) if each.day == max(change.prior_date for change in changes))
        if comparison is None and _is_measured(today.film):
            # With no word on the curves, an unchanged lateral film must not read as an unchanged spine.
            comparison = replace(_against(lateral, prior), reason=_NO_ANGLE, reason_code="prior-not-measured")
        comparison = comparison or _against(lateral, prior)
        comparison = replace(comparison, measurements=(*changes, *comparison.measurements))
    comparison = _with_strangers(comparison, today, strangers)
    sided = bool(today.film.frame and today.film.frame.right_side)
    result = FollowUp(comparison and worded(comparison, sided))
    if _is_bent(today.film) and not lateral:
        return result
    history = lineage.history([film for film in (*laterals, lateral) if film and not _is_bent(film.film)])
    unoperated = [each.film for each in laterals if not any(film.has_metal for film in each.study.settled)]
    result = replace(result, history=history, lateral_before_surgery=unoperated[-1] if unoperated else None)
    if not _is_measured(today.film) or _is_bent(today.film):
        return result
    followed, before = lineage.of(today), lineage.before_surgery(today)
    angles = (curve.cobb if before and (curve := before.curve(track)) else None for track in followed.tracks)
    return replace(result, names=tuple(followed.names), before_surgery=tuple(angles))


def _with_strangers(
    comparison: Comparison | None, today: DatedFilm, strangers: Sequence[tuple[StudyFacts, str]]
) -> Comparison | None:
    """It says why the studies under the same ID that may be another patient's were not used."""
    if comparison:
        unused = (f"The study of {each.filing.day} under this ID was not used: {why}." for each, why in strangers)
        return replace(comparison, notes=(*comparison.notes, *dict.fromkeys(unused)))
    if not strangers:
        return None
    stranger, why = strangers[-1]
    reason = f"It may be another patient's, since {why}."
    return replace(_against(today, stranger.main), reason=reason, reason_code="another-person", prior_angles=None)


def _compare(today: DatedFilm, found: list[DatedFilm], threshold: float, lineage: Lineage) -> Comparison:
    measured = [each for each in found if _has_angle(each.film)]
    if not measured:
        return _against(today, found[-1], "prior-not-measured")
    if _is_bent(today.film):
        return replace(_against(today, measured[-1], "not-standing"), reason=_BENT, prior_angles=None)
    days, treatment = baselines(today.film, measured)
    if not days and posture(measured[-1].film) == "in-brace":
        return replace(_against(today, measured[-1], "prior-not-standing"), reason=_BRACED)
    if not days:
        return _against(
            today, measured[-1], "prior-not-standing" if posture(today.film) == "standing" else "not-standing"
        )
    laid = [lay_over(day[-1], today) if _agree(day) else "several-films" for day in days]
    priors, latest = [each for each in laid if isinstance(each, Aligned)], days[-1][-1]
    code = laid[-1] if isinstance(laid[-1], str) else None
    if not priors:
        return replace(_against(today, latest, code), notes=_unmatched_rise(today.film, latest.film, code, threshold))
    notes = []
    if code:
        why = uncapital(REASONS[code])
        notes.append(f"The film of {latest.day}, which measured {_angles(latest.film)}, was not compared: {why}")
    if found[-1].film.has_metal and found[-1].day > latest.day:
        why = uncapital(REASONS["prior-not-measured" if today.film.has_metal else "metal-gone"])
        notes.append(f"The film of {found[-1].day} was not compared: {why}")
    curves = curve_changes(Aligned(today, [SAME]), priors, threshold, treatment, lineage)
    treated = treatment == "brace" or any(curve.verdict == "corrected" for curve in curves)
    return replace(
        _against(today, priors[-1].dated),
        curves=curves,
        measurements=tuple(frontal_changes(priors[-1], today)),
        level_shift=priors[-1].alignments[0].slip,
        first_date=priors[0].dated.day,
        treatment=treatment if treated else None,
        notes=tuple(notes),
    )


def _lateral(study: StudyFacts) -> DatedFilm | None:
    index = best_film(study.settled, "lateral")
    return None if index is None else DatedFilm(study, index)


def _is_bent(film: FilmReport) -> bool:
    return posture(film) in ("bending", "traction")


def _has_angle(film: FilmReport) -> bool:
    return _is_measured(film) and film.max_cobb is not None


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
    return listed(curves) or cobb_text(film.max_cobb or 0.0)


def _against(today: DatedFilm, prior: DatedFilm, code: str | None = None) -> Comparison:
    return Comparison(
        prior=prior.reference,
        prior_date=prior.day,
        interval_days=(today.day - prior.day).days,
        reason=code and REASONS[code],
        reason_code=code,
        prior_reviewed=prior.film.reviewed,
        prior_angles=_angles(prior.film) if _has_angle(prior.film) else None,
    )
