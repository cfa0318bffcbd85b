"""A film of a report as an `Assessment`."""

from dataclasses import replace

from scolio.landmarks.spine import C7_TO_L5
from scolio.measurements.assessment import Assessment
from scolio.measurements.film import FilmReport

_NOT_FOR_MEASURE = {
    "lateral": "This is a lateral film, which has no Cobb angle. `scolionode report` measures it.",
    "partial-spine": "The film does not show the whole thoracic and lumbar spine. `scolionode report` measures a part.",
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
    if film.status != "measured":
        return replace(blank, reason=film.reason, reason_code=film.reason_code)
    partial = not set(C7_TO_L5[1:]) <= {vertebra.level for vertebra in film.vertebrae}
    if code := "lateral" if film.view == "lateral" else "partial-spine" if whole_only and partial else None:
        return replace(blank, reason=_NOT_FOR_MEASURE[code], reason_code=code)
    vertebrae = film.vertebrae[film.vertebrae[0].level == "C7" :]
    centres, spacing = film.landmarks().spine.centres[-len(vertebrae) :], film.frame and film.frame.spacing
    return replace(
        blank,
        status="measured",
        warnings=film.warnings,
        vertebrae=vertebrae,
        curves=film.curves,
        max_cobb=film.max_cobb,
        severity=film.severity,
        offset_mm=round(float(centres[0, 0] - centres[-1, 0]) * spacing, 1) if spacing and not partial else None,
    )
