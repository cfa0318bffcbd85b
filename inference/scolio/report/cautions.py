"""The tool's doubts about a report, each said once. They stand beside the impression, and never in it."""

from collections.abc import Iterator

from scolio.followup.comparison import POSTURE_REASONS, Comparison
from scolio.followup.comparison_words import curve_title, major_first
from scolio.measurements.film import BRACE_SUSPECTED, METAL, NEEDS_REVIEWER, REJECTED, SIDE_DOUBTFUL, FilmReport
from scolio.measurements.words import film_title, listed, uncapital
from scolio.report.study import StudyReport

_BRIEFLY = {
    SIDE_DOUBTFUL: "The heart contradicts the header's side, so no side is named. Check the side marker.",
    BRACE_SUSPECTED: "A strap buckle is seen, so the film is taken as one in a brace.",
}


def cautions(report: StudyReport) -> tuple[str, ...]:
    measured = [film for film in report.films if film.status == "measured"]
    measured.sort(key=lambda film: (film is not report.main, film is not report.lateral))
    titles: dict[str, list[str]] = {}
    for film in measured:
        for sentence in dict.fromkeys(_of_film(film)):
            titles.setdefault(sentence, []).append(film_title(film).partition(",")[0].lower())
    found = [
        sentence
        if len(which) == len(measured) or any(view in sentence for view in ("frontal", "lateral"))
        else f"{listed(list(dict.fromkeys(which))).capitalize()}: {uncapital(sentence)}"
        for sentence, which in titles.items()
    ]
    frontal = [film for film in measured if film.view == "frontal" and (film.curves or film.measurement("t1-tilt"))]
    if any(_side_is_unexplained(film) for film in frontal):
        found.insert(0, "The patient's side is unknown.")
    if count := sum(film.bent_by_lean for film in measured):
        found.append(f"{'One film was' if count == 1 else f'{count} films were'} taken as bending from the lean alone.")
    unmeasured = [film for film in report.films if film.status in ("refused", "failed")] if measured else []
    found += [f"Another film was not measured. {film.reason}" for film in unmeasured if film.reason_code != REJECTED]
    found += _of_comparison(report.comparison) if report.comparison else ()
    found += ["The Lenke type has not been validated." for each in report.findings if each.name == "lenke"]
    return tuple(dict.fromkeys(found))


def _of_film(film: FilmReport) -> Iterator[str]:
    unstable = [" to ".join(each.levels) for each in film.warnings if each.code == "angle-unstable" and each.levels]
    if film.warns(NEEDS_REVIEWER):
        yield from (each.message for each in film.warnings if each.code == NEEDS_REVIEWER)
    for warning in film.warnings:
        if warning.code == METAL and film.instrumented and not film.warns(NEEDS_REVIEWER):
            widest = max((curve.uncertainty or 0 for curve in film.curves), default=0)
            amount = f" by up to {widest:.0f}°" if widest else ""
            yield f"Under metal, angles may read low{amount}. Check the lines and the instrumented levels."
        elif film.warns(NEEDS_REVIEWER) and warning.code in (METAL, "angle-unstable", "endplate-unclear"):
            continue
        elif warning.code == "angle-unstable" and unstable:
            yield f"Repeated measurements disagree for {listed(unstable)}."
        else:
            yield _BRIEFLY.get(warning.code, warning.message)


def _side_is_unexplained(film: FilmReport) -> bool:
    return not (film.frame and film.frame.right_side) and not film.warns(SIDE_DOUBTFUL) and not film.warns("turned")


def _of_comparison(comparison: Comparison) -> Iterator[str]:
    if comparison.reason and comparison.reason_code not in POSTURE_REASONS:
        angles = f" It measured {comparison.prior_angles}." if comparison.prior_angles else ""
        yield f"Not compared with {comparison.prior_date}: {uncapital(comparison.reason)}{angles}"
    for change in major_first(comparison.curves):
        title = curve_title(change, comparison.curves)
        if change.verdict == "doubtful":
            yield f"The rise of {title} is in doubt: {change.doubt}."
        elif change.verdict == "unchanged" and change.doubt:
            fall = round(change.history[-2].quoted) - round(change.history[-1].quoted)
            yield f"A fall of {fall}° in {title} is in doubt: {change.doubt}."
    if comparison.level_shift:
        yield f"The level names differ from those of {comparison.prior_date}. Count them."
    yield from comparison.notes
