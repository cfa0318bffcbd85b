"""The table of `--csv`: one row for each measurement, and one for each film that has none."""

from collections.abc import Iterator

from scolio.followup.comparison import Comparison
from scolio.measurements.film import FilmReport
from scolio.measurements.measurement import Measurement
from scolionode.research.tables import followed_curve
from scolionode.research.tables.study import ReportedStudy, Row, film_cells, name_of

COLUMNS = (
    *("patient_id", "study_uid", "study_date", "age", "sex", "view", "posture", "xray_unit"),
    *("measurement", "value", "unit", "interval", "at_least", "plane", "text"),
    *("curve", "major", "upper_end", "apex", "lower_end", "convexity"),
    *("prior_date", "possible_progression"),
    *("source", "main_film", "status", "reason_code", "warnings", "conditions"),
    *("accession", "sop_instance_uid", "patient_issuer", "birth_date", "model_version"),
    *("person", "visit", "film", "lateral_film", "treatment", "instrumented_upper", "instrumented_lower"),
    *("curve_name", "verdict", "not_compared", *followed_curve.COLUMNS, "review", "cautions"),
)


def rows_of(study: ReportedStudy) -> Iterator[Row]:
    """Less the cells that both tables have. What needs several films is listed under the film that it is about."""
    report = study.report
    leading = next((each for each in (report.main_film, report.lateral_film) if each is not None), 0)
    for index, film in enumerate(report.films):
        shared = [each for each in report.measurements if (leading if each.film is None else each.film) == index]
        rows = [_measured(each, film) for each in (*film.measurements, *shared)]
        if index == leading:
            rows += [{"measurement": each.name, "text": each.text} for each in report.findings]
            rows += _changes(report.comparison, film) if report.comparison else ()
            rows[:1] = [next(iter(rows), {}) | {"cautions": " ".join(report.shown_cautions)}]
        about = film_cells(film) | {
            "film": index + 1,
            "sop_instance_uid": film.uid,
            "xray_unit": study.xray_units[index],
            "main_film": int(index == report.main_film),
            "lateral_film": int(index == report.lateral_film),
        }
        yield from (about | row for row in rows or [{}])


def _measured(each: Measurement, film: FilmReport) -> Row:
    row = {name: getattr(each, name) for name in ("value", "unit", "interval", "plane", "text")}
    return row | {"measurement": each.name, "at_least": int(each.at_least)} | _curve(film, each.curve)


def _curve(film: FilmReport, index: int | None) -> Row:
    if index is None:
        return {}
    curve = film.curves[index]
    row = {name: getattr(curve, name) for name in ("upper_end", "apex", "lower_end", "convexity")}
    return row | {"curve": index + 1, "major": int(curve.major), "curve_name": name_of(curve)}


def _changes(comparison: Comparison, film: FilmReport) -> Iterator[Row]:
    for change in comparison.curves:
        if change.change is not None:
            yield _curve(film, change.curve) | {
                "measurement": "cobb-change",
                "value": change.change,
                "unit": "deg",
                "interval": change.uncertainty,
                "text": change.text,
                "curve_name": change.name,
                "upper_end": change.upper_end,
                "lower_end": change.lower_end,
                "prior_date": comparison.prior_date,
                "possible_progression": int(change.possible_progression),
            }
