"""A film of a report as an `Assessment`."""

from dataclasses import replace

from scolio.landmarks.spine import C7_TO_L5
from scolio.measurements.assessment import Assessment
from scolio.measurements.curves import severity
from scolio.measurements.film import FilmReport

_NOT_FOR_MEASURE = {
    "lateral": "This is a lateral film, which has no Cobb angle. `scolionode report` measures it.",
    "partial-spine": "The film does not show all of T1 to L5. `scolionode report` measures 12 vertebrae or more.",
}


def assessment_of(film: FilmReport, *, whole_only: bool = False) -> Assessment:
    """A lateral film is refused. With `whole_only`, as for `measure`, so is one that lacks a level of T1 to L5."""
    blank = Assessment(
        model_version=film.model_version,
        runtime=film.runtime,
        source=film.source,
        status="failed" if film.status == "failed" else "refused",
        conditions=film.conditions,
    )
    partial = not set(C7_TO_L5[1:]) <= {vertebra.level for vertebra in film.vertebrae}
    cut = film.reason_code == "partial-spine" or (partial and film.status == "measured")
    if film.view == "lateral" or (whole_only and cut):
        code = "lateral" if film.view == "lateral" else "partial-spine"
        return replace(blank, reason=_NOT_FOR_MEASURE[code], reason_code=code)
    if film.max_cobb is None:
        return replace(blank, reason=film.reason, reason_code=film.reason_code)
    vertebrae = tuple(vertebra for vertebra in film.vertebrae if vertebra.level != "C7" or film.c7_in_assessment)
    offset = None
    if film.frame and film.frame.spacing and not partial:
        centres = film.landmarks().spine.centres[-len(vertebrae) :]
        offset = round(float(centres[0, 0] - centres[-1, 0]) * film.frame.spacing, 1)
    return replace(
        blank,
        status="measured",
        warnings=film.warnings,
        vertebrae=vertebrae,
        curves=film.curves,
        max_cobb=film.max_cobb,
        severity=severity(film.max_cobb),
        offset_mm=offset,
    )
