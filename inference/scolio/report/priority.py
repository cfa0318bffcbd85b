"""How much a report matters to its patient, for the order of a worklist."""

from collections.abc import Iterator
from dataclasses import dataclass

from scolio.measurements.words import cobb_text
from scolio.report.study import StudyReport


@dataclass(frozen=True)
class Priority:
    weight: int = 0
    """From 0, for a routine study, to 100. Findings weigh 40 or more, and the tool's doubts less."""
    reason: str = ""
    """A few words, such as `New curve of 71°`. Empty for a routine study."""


def priority(report: StudyReport) -> Priority:
    """It does not depend on the signature, but a withdrawn report has none."""
    return max(() if report.rejected else _reasons(report), key=lambda each: each.weight, default=Priority())


def _reasons(report: StudyReport) -> Iterator[Priority]:
    verdict = report.comparison.verdict if report.comparison else None
    largest = 0.0 if report.main_film is None else report.films[report.main_film].max_cobb or 0.0
    if verdict == "progression":
        yield Priority(80, "Possible progression")
    if verdict is None and largest >= 45:
        yield Priority(90, f"New curve of {cobb_text(largest)}")
    if report.cautions:
        yield Priority(10, "Has a caution")
