"""What a signature answers for."""

from scolio.measurements.film import FilmReport
from scolio.measurements.measurement import Measurement
from scolio.report.study import StudyReport


def signed_content(report: StudyReport) -> object:
    """A report's words and numbers, to compare. Who made it, the patient's particulars and its cautions are no part."""
    comparison = report.comparison
    changes = (
        [(each.upper_end, each.lower_end, each.prior_cobb, each.cobb, each.verdict) for each in comparison.curves]
        if comparison
        else []
    )
    return (
        report.impression,
        sorted((_film(film) for film in report.films if film.status != "skipped"), key=repr),
        _values(report.measurements),
        [(each.name, each.text) for each in report.findings],
        (comparison.prior_date, changes) if comparison and changes else None,
        [(each.name, each.prior_date, each.change) for each in comparison.measurements] if comparison else [],
    )


def _film(film: FilmReport) -> object:
    return film.uid, film.status, film.view, film.posture, film.instrumented, _values(film.measurements)


def _values(measurements: tuple[Measurement, ...]) -> object:
    return [(each.name, each.curve, each.value) for each in measurements]
