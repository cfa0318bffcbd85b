"""A reported study as the tables take it, and the columns that both of them have."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from scolio.followup.baselines import posture
from scolio.followup.identity import real_id
from scolio.image.patient import Filing
from scolio.measurements.anatomy import Curve
from scolio.measurements.film import FilmReport
from scolio.measurements.words import zone
from scolio.report.study import StudyReport
from scolionode.research.patients import PlacedVisit, is_identified

Row = dict[str, object]

REGIONS = ("proximal_thoracic", "main_thoracic", "lumbar")
"""Lenke's three, so the last holds the thoracolumbar curves too."""
_REGION_OF = {"proximal thoracic": REGIONS[0], "thoracic": REGIONS[1]}
NOT_COMPARED = {
    "first-visit": "It is the patient's first visit.",
    "no-patient-id": "It has no real Patient ID.",
    "id-unconfirmed": "It has neither a name nor a birth date to confirm its Patient ID.",
    "no-date": "It has no Study Date.",
    "no-frontal-film": "No frontal film of it was measured.",
    "no-prior": "No study of an earlier day can serve as its prior.",
}
"""Why a study has no comparison. One that has a comparison can give a reason of its own."""


@dataclass(frozen=True)
class ReportedStudy:
    report: StudyReport
    filing: Filing
    accession: str
    xray_units: Sequence[str]
    """One for each film."""

    @property
    def treatment(self) -> str | None:
        """None when no film was measured. Rods count on either view."""
        if not (films := [film for film in (self.report.main, self.report.lateral) if film]):
            return None
        if any(film.has_metal for film in films):
            return "surgery"
        return "brace" if posture(films[0]) == "in-brace" else "none"

    def not_compared(self, visit: PlacedVisit) -> str | None:
        """The code of the reason."""
        if comparison := self.report.comparison:
            return comparison.reason_code
        causes = {
            "no-patient-id": not real_id(self.filing.patient),
            "id-unconfirmed": not is_identified(self.filing.patient),
            "no-date": not self.filing.day,
            "first-visit": visit.number == 1,
            "no-frontal-film": not self.report.main,
        }
        return next((code for code, holds in causes.items() if holds), "no-prior")

    def cells(self, visit: PlacedVisit) -> Row:
        report, patient, born = self.report, self.filing.patient, self.filing.patient.birth_date
        return {
            "patient_id": patient.id,
            "person": visit.person,
            "patient_issuer": patient.issuer or patient.universal_issuer,
            "birth_date": date.fromisoformat(born) if born else None,
            "sex": patient.sex,
            "study_uid": self.filing.study_uid,
            "accession": self.accession,
            "study_date": self.filing.day,
            "visit": visit.number,
            "age": self.filing.age,
            "treatment": self.treatment,
            "verdict": report.comparison and report.comparison.verdict,
            "not_compared": self.not_compared(visit),
            "review": report.review and report.review.verdict,
        }


def film_cells(film: FilmReport) -> Row:
    copied = ("source", "view", "posture", "status", "reason_code", "model_version")
    return {name: getattr(film, name) for name in copied} | {
        "warnings": " ".join(warning.code for warning in film.warnings),
        "conditions": " ".join(film.conditions),
        "instrumented_upper": film.instrumented and film.instrumented.upper,
        "instrumented_lower": film.instrumented and film.instrumented.lower,
    }


def name_of(curve: Curve) -> str:
    """Its lasting name. A report of an earlier release has only the name that its apex gives."""
    return curve.name or zone(curve).removeprefix("main ")


def region_of(curve_name: str) -> str:
    return _REGION_OF.get(curve_name, REGIONS[2])
