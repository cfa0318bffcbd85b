"""The CSV of `report`: one row for each measurement, and one for each film that has none."""

from collections.abc import Iterator, Sequence

from pydicom import Dataset

from scolio.followup.comparison import Comparison
from scolio.image.patient import age, day, patient_of
from scolio.image.values import text
from scolio.measurements.film import FilmReport
from scolio.measurements.measurement import Measurement
from scolio.report.study import StudyReport
from scolionode.dicom.subject import unit_of

COLUMNS = (
    *("patient_id", "study_uid", "study_date", "age", "sex", "view", "posture", "xray_unit"),
    *("measurement", "value", "unit", "interval", "at_least", "plane", "text"),
    *("curve", "major", "upper_end", "apex", "lower_end", "convexity"),
    *("prior_date", "possible_progression"),
    *("source", "main_film", "status", "reason_code", "warnings", "conditions"),
    *("accession", "sop_instance_uid", "patient_issuer", "birth_date", "model_version"),
)
Row = dict[str, object]


def rows_of(report: StudyReport, headers: Sequence[Dataset | None]) -> Iterator[Row]:
    """What needs several films is listed under the film whose curve it is about."""
    for index, (film, header) in enumerate(zip(report.films, headers, strict=True)):
        main = index == report.main_film
        shared = [each for each in report.measurements if each.film == index or (each.film is None and main)]
        rows = [_measured(each, film) for each in (*film.measurements, *shared)]
        if main:
            rows += [{"measurement": each.name, "text": each.text} for each in report.findings]
            rows += _changes(report.comparison, film) if report.comparison else ()
        about = _about(film, main) | ({} if header is None else _subject(header))
        yield from (about | row for row in rows or [{}])


def _subject(header: Dataset) -> Row:
    patient = patient_of(header)
    return {
        "patient_id": patient.id,
        "patient_issuer": patient.issuer or patient.universal_issuer,
        "birth_date": day(header, "PatientBirthDate"),
        "study_uid": text(header, "StudyInstanceUID"),
        "accession": text(header, "AccessionNumber"),
        "study_date": day(header, "StudyDate"),
        "age": age(header),
        "sex": patient.sex,
        "xray_unit": unit_of(header),
    }


def _about(film: FilmReport, main: bool) -> Row:
    copied = ("source", "view", "posture", "status", "reason_code", "model_version")
    return {name: getattr(film, name) for name in copied} | {
        "sop_instance_uid": film.uid,
        "main_film": int(main),
        "warnings": " ".join(warning.code for warning in film.warnings),
        "conditions": " ".join(film.conditions),
    }


def _measured(each: Measurement, film: FilmReport) -> Row:
    row = {name: getattr(each, name) for name in ("value", "unit", "interval", "plane", "text")}
    return row | {"measurement": each.name, "at_least": int(each.at_least)} | _curve(film, each.curve)


def _curve(film: FilmReport, index: int | None) -> Row:
    if index is None:
        return {}
    curve = film.curves[index]
    row = {name: getattr(curve, name) for name in ("upper_end", "apex", "lower_end", "convexity")}
    return row | {"curve": index + 1, "major": int(curve.major)}


def _changes(comparison: Comparison, film: FilmReport) -> Iterator[Row]:
    for change in comparison.curves:
        if change.change is not None:
            yield _curve(film, change.curve) | {
                "measurement": "cobb-change",
                "value": change.change,
                "unit": "deg",
                "interval": change.uncertainty,
                "text": change.text,
                "upper_end": change.upper_end,
                "lower_end": change.lower_end,
                "prior_date": comparison.prior_date,
                "possible_progression": int(change.possible_progression),
            }
