"""How much a report matters to its patient, for the order of a worklist."""

from collections.abc import Iterator
from dataclasses import dataclass

from scolio.followup.comparison import MILESTONES
from scolio.followup.comparison_words import HEADLINES
from scolio.measurements.film import NEEDS_REVIEWER, SIDE_DOUBTFUL
from scolio.measurements.words import cobb_text
from scolio.report.alerts import alerts, balance_of, is_out_of_balance, unusual_kyphosis
from scolio.report.study import StudyReport

_BRACE, _SURGERY = MILESTONES


@dataclass(frozen=True)
class Priority:
    weight: int = 0
    """From 0, for a routine study, to 100. Findings weigh 40 or more, and the tool's doubts less."""
    reason: str = ""
    """A few words, such as `New curve of 71°`. Empty for a routine study."""


def priority(report: StudyReport) -> Priority:
    """It does not depend on the signature, but a withdrawn report has none."""
    found = () if report.rejected else (*_findings(report), *_doubts(report))
    return max(found, key=lambda each: each.weight, default=Priority())


def _findings(report: StudyReport) -> Iterator[Priority]:
    main, verdict = report.main, report.comparison.verdict if report.comparison else None
    largest = main.max_cobb or 0.0 if main else 0.0
    size, angle = min(round(largest / 10), 10), cobb_text(largest)
    if verdict == "progression":
        yield Priority(85 + size, HEADLINES[verdict])
    if verdict == "doubtful":
        yield Priority(60 + size, HEADLINES[verdict])
    if verdict == "changed":
        yield Priority(45, "Change in profile or balance")
    known = bool(report.comparison and (report.comparison.curves or report.comparison.prior_angles))
    if largest >= _BRACE and main and not main.has_metal and not known:
        yield Priority((80 if largest >= _SURGERY else 50) + size, f"New curve of {angle}")
    if largest >= _SURGERY:
        yield Priority((40 if verdict else 70) + size, f"Curve of {angle}")
    yield from (Priority(75, alert.title) for alert in alerts(report))
    for film, plane in ((main, "Coronal"), (report.lateral, "Sagittal")):
        if (balance := balance_of(film)) and is_out_of_balance(balance):
            yield Priority(42, f"{plane} imbalance")
    kyphosis = report.lateral.measurement("kyphosis-t5-t12") if report.lateral else None
    if kyphosis and unusual_kyphosis(kyphosis) == "high":
        yield Priority(50, f"Kyphosis of {kyphosis.text}")


def _doubts(report: StudyReport) -> Iterator[Priority]:
    if report.main is None and report.lateral is None:
        yield Priority(35, "Not measured")
    if any(film.warns(NEEDS_REVIEWER) for film in report.films):
        yield Priority(35, "Metal hides the angles")
    if any(film.warns(SIDE_DOUBTFUL) for film in report.films):
        yield Priority(30, "Side in doubt")
    if report.comparison and report.comparison.reason_code in ("not-aligned", "sides-disagree", "another-person"):
        yield Priority(30, "Earlier study does not match")
    if report.main and report.main.warnings:
        yield Priority(10, "Has a caution")
