"""One curve of each patient, measured between the same two vertebrae at every untreated visit.

It is the major curve of the first plain standing film that has one. Postures, metal and the matching of levels are
follow-up's.
"""

from scolio.followup.aligned import SAME, Aligned, lay_over
from scolio.followup.baselines import posture
from scolio.followup.eligibility import ruled_out
from scolio.followup.facts import DatedFilm, FilmFacts, StudyFacts
from scolio.followup.rule import REASONS
from scolio.measurements.curves import wedging_index
from scolio.measurements.film_roles import POSTURE_UNKNOWN
from scolionode.research.tables.study import NOT_COMPARED, ReportedStudy, Row, name_of

COLUMNS = ("followed_curve", "followed_cobb", "followed_vwi", "not_followed")
NOT_FOLLOWED = {
    **NOT_COMPARED,
    **REASONS,
    "surgery": "Its films show metal over the spine.",
    "after-surgery": "An earlier visit shows metal over the spine.",
    "brace": "Its film was taken in a brace.",
    "not-standing": "Its film is not a standing one.",
    "may-be-bending": "Its film leans as a bending film does, and its header gives no posture.",
    "ruled-out": "A reviewer has ruled its film out of follow-up.",
    "not-kept": "An earlier release measured its film, and kept too little of it.",
    "no-curve": "Its film shows no curve of 10° or more.",
    "curve-cut-off": "The curve runs off its film.",
}


class FollowedCurve:
    """It takes one patient's studies, in the order of their days."""

    def __init__(self) -> None:
        self._first: DatedFilm | None = None
        self._operated = False

    def cells(self, study: ReportedStudy) -> Row:
        if reason := self._objection(study):
            self._operated |= reason == "surgery"
            return {"not_followed": reason}
        assert study.report.main
        today = DatedFilm(StudyFacts(study.filing, (FilmFacts(study.report.main),)), 0)
        first = self._first or today
        index, curve = next((index, curve) for index, curve in enumerate(first.film.curves) if curve.major)
        named: Row = {"followed_curve": f"{name_of(curve)}, {curve.upper_end} to {curve.lower_end}"}
        if self._first is None:
            self._first = today
            return named | {"followed_cobb": curve.cobb, "followed_vwi": curve.vwi}
        if isinstance(laid := lay_over(first, today), str):
            return {"not_followed": laid}
        stretch, now = laid.stretches[index], Aligned(today, [SAME])
        if not (angles := now.angles(stretch)):
            return {"not_followed": "curve-cut-off"}
        return named | {"followed_cobb": angles[0], "followed_vwi": round(wedging_index(now.spine, stretch), 3)}

    def _objection(self, study: ReportedStudy) -> str | None:
        if not (film := study.report.main):
            return "no-frontal-film"
        if study.treatment != "none":
            return study.treatment
        causes = {
            "no-date": not study.filing.day,
            "after-surgery": self._operated,
            "not-standing": posture(film) != "standing",
            "may-be-bending": film.warns(POSTURE_UNKNOWN),
            "ruled-out": ruled_out(film),
            "not-kept": not film.frame,
            "by-hand": not film.vertebrae,
            "no-curve": not (self._first or film.major),
            "curve-cut-off": not self._first and film.major and film.major.at_least,
        }
        return next((code for code, holds in causes.items() if holds), None)
