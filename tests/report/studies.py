"""A fake patient's yearly studies of drawn spines, and their reports."""

from dataclasses import replace
from datetime import date

import numpy as np
from pydicom.uid import DigitalXRayImageStorageForPresentation

from scolio.followup.comparison import Reference
from scolio.followup.facts import FilmFacts, StudyFacts
from scolio.image.patient import Filing, Patient
from scolio.landmarks.landmarks import AngleErrors
from scolio.landmarks.spine import C7_TO_S1
from scolio.measurements.measure_film import measure_film
from scolio.report.assembly import derive
from tests.measurements.spines import film, tilts_through


def single(angle, **options):
    """One curve from T5 to T11, convex to the patient's right for a positive angle."""
    return film(np.interp(range(18), [5, 11], [angle / 2, -angle / 2]), **options)


def double(thoracic, lumbar, **options):
    """A right curve from T5 to T11, and a left one from there to L4."""
    shape = tilts_through(18, T1=thoracic / 2 - 3, T5=thoracic / 2, T11=-thoracic / 2, L4=lumbar - thoracic / 2)
    return film(shape, **options)


def shifted(report, millimetres, **frame):
    """With S1 placed so that C7 lies so far to the patient's right, or in front on a lateral film."""
    marks = report.landmarks()
    c7, y = marks.spine.centres[0, 0], marks.spine.centres[-1, 1] + 40
    left = c7 + 2 * millimetres - 40 if marks.view == "frontal" else c7 - 2 * millimetres
    drop = 0 if marks.view == "frontal" else 80 * np.tan(np.radians(35))
    points = {"s1-left": np.array([left, y]), "s1-right": np.array([left + 80, y + drop])}
    return measure_film(replace(marks, points=points), replace(report.frame, **frame), posture=report.posture)


def changed(report, *, rods=None, interval=None):
    """With instrumented levels, or as from a model that gives each angle between two endplates this interval."""
    errors = interval and AngleErrors(C7_TO_S1, np.zeros((2, 19, 2)), None, interval / 2)
    marks = replace(report.landmarks(), instrumented=rods, errors=errors)
    ends = [(curve.upper_end, curve.lower_end) for curve in report.curves] or None
    return measure_film(marks, report.frame, report.warnings, report.posture, ends)


def study(year, *films, age=13.5):
    """Each film is a report, or its facts."""
    filing = Filing(Patient("TEST-0001", birth_date="20100101", sex="F"), str(year), date(year, 1, 1), age)
    facts = (each if isinstance(each, FilmFacts) else FilmFacts(each) for each in films)
    uids = f"2.25.{year}", f"2.25.{year}0", DigitalXRayImageStorageForPresentation
    placed = (replace(each, reference=Reference(*uids, f"2.25.{year}1{n}")) for n, each in enumerate(facts))
    return StudyFacts(filing, tuple(placed))


def reports(*visits, age=13.5):
    """One for each visit, the last in 2026. A visit is a film, or a list of them."""
    first = 2027 - len(visits)
    studies = [
        study(first + n, *(each if isinstance(each, list) else [each]), age=age) for n, each in enumerate(visits)
    ]
    return [derive(each, studies) for each in studies]


def report(*visits, **options):
    return reports(*visits, **options)[-1]


def words(*visits, **options):
    return report(*visits, **options).impression


def findings(*visits, **options):
    return {each.name: each.text for each in report(*visits, **options).findings}
