"""The tool's doubts about a report. They stand beside the impression, and never in it."""

from scolio.report.study import StudyReport


def cautions(report: StudyReport) -> tuple[str, ...]:
    measured = [film for film in report.films if film.status == "measured"]
    found = [warning.message for film in measured for warning in film.warnings]
    if any(curve.convexity.startswith("image") for film in measured for curve in film.curves):
        found.insert(0, "The patient's side is unknown.")
    return tuple(dict.fromkeys(found))
