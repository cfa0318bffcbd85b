"""The table of `--visits`: one row for each study."""

from collections import defaultdict
from collections.abc import Iterator

from scolio.measurements.catalogue import all_codes, film_definitions
from scolio.measurements.measurement import Measurement
from scolionode.research.tables import followed_curve
from scolionode.research.tables.study import REGIONS, ReportedStudy, Row, film_cells, name_of, region_of


def column_of(measurement: str) -> str:
    return measurement.replace("-", "_")


_OF_CURVE = [each.name for each in film_definitions() if each.of_curve]
_LEVELS = ("convexity", "upper_end", "apex", "lower_end")
COLUMNS = (
    *("patient_id", "person", "study_date", "visit", "age", "sex"),
    *("treatment", "instrumented_upper", "instrumented_lower", "posture", "max_cobb", "major_curve", "severity"),
    *(f"{region}_{column_of(name)}" for region in REGIONS for name in (*_OF_CURVE, *_LEVELS)),
    *(column_of(name) for name in all_codes() if name not in ("max-cobb", *_OF_CURVE)),
    *("at_least", "magnified", "verdict", "prior_date", "not_compared", *followed_curve.COLUMNS),
    *("status", "reason_code", "warnings", "cautions", "review", "model_version"),
    *("xray_unit", "source", "study_uid", "accession", "patient_issuer", "birth_date"),
)


def rows_of(study: ReportedStudy) -> Iterator[Row]:
    """Less the cells that both tables have. Flexibility and correction are those of the major curve."""
    report, frontal = study.report, study.report.main
    index = next((each for each in (report.main_film, report.lateral_film) if each is not None), 0)
    row = film_cells(report.films[index]) | {
        "xray_unit": study.xray_units[index],
        "severity": frontal and frontal.severity,
        "prior_date": report.comparison.prior_date if report.comparison and not report.comparison.reason else None,
        "cautions": " ".join(report.shown_cautions),
    }
    curves = frontal.curves if frontal else ()
    major = next((at for at, curve in enumerate(curves) if curve.major), None)
    shared = [each for each in report.measurements if each.curve in (None, major)]
    of_films = [each for film in (frontal, report.lateral) if film for each in film.measurements if each.curve is None]
    found: dict[str, Measurement] = {column_of(each.name): each for each in reversed([*of_films, *shared])}
    largest = {region_of(name_of(curves[at])): at for at in sorted(range(len(curves)), key=lambda at: curves[at].cobb)}
    for region, at in largest.items():
        assert frontal
        row |= {f"{region}_{name}": getattr(curves[at], name) for name in ("cobb", "vwi", *_LEVELS)}
        found |= {f"{region}_{column_of(each.name)}": each for each in frontal.measurements if each.curve == at}
    findings = defaultdict(list)
    for finding in report.findings:
        findings[finding.name].append(finding.text)
    yield row | {
        "max_cobb": frontal and frontal.max_cobb,
        "major_curve": None if major is None else name_of(curves[major]),
        **{column: each.value for column, each in found.items()},
        **{column_of(name): "; ".join(texts) for name, texts in findings.items()},
        "at_least": " ".join(sorted(column for column, each in found.items() if each.at_least)),
        "magnified": " ".join(sorted(column for column, each in found.items() if each.plane == "detector")),
    }
