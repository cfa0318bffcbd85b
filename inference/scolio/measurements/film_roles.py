"""What each film of a study is for: the main frontal film, the lateral, the bent ones, and a stitched image's parts."""

from collections.abc import Sequence
from dataclasses import replace

from scolio.image.radiograph import View
from scolio.measurements.alignment import align
from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.film import FilmReport
from scolio.measurements.lean import BENT, lean, with_posture

PART = "part-of-whole"
POSTURE_UNKNOWN = "posture-unknown"

_PREFERENCE = ("standing", None, "sitting", "supine", "in-brace", "traction", "bending")
_LEANS_MORE = 6.0
"""Degrees by which a bent film leans more than the most upright one."""
_SAME_EXPOSURE = 0.3
"""The misfit of two spines under which one film can be a piece of the other."""


def settle_roles(films: Sequence[FilmReport]) -> tuple[FilmReport, ...]:
    """The same films, with parts skipped and bending films recognised. Settling them again changes nothing."""
    films = [_as_labelled(film) for film in films]
    films = [_skipped(film) if any(_is_part(film, other) for other in films) else film for film in films]
    main = best_film(films, "frontal")
    if main is None:
        return tuple(films)
    bent = films[main].posture == "bending" or (films[main].posture is None and abs(lean(films[main])) >= BENT)
    upright = None if bent else films[main]
    return tuple(
        _placed(film, index == main, upright) if _measured(film, "frontal") else film
        for index, film in enumerate(films)
    )


def best_film(films: Sequence[FilmReport], view: View) -> int | None:
    """The index of the measured film that speaks for a view: standing, upright, reviewed and whole if there is one."""

    def rank(index: int) -> tuple[float, ...]:
        film = films[index]
        leaning = abs(lean(film)) if view == "frontal" and film.posture is None else 0.0
        posture = _PREFERENCE.index("bending" if leaning >= BENT else "in-brace" if film.braced else film.posture)
        return posture, film.never_prior, not film.reviewed, not film.whole, not film.stitched, leaning, -index

    return min((index for index, film in enumerate(films) if _measured(film, view)), key=rank, default=None)


def _measured(film: FilmReport, view: View) -> bool:
    return (film.status, film.view) == ("measured", view)


def _as_labelled(film: FilmReport) -> FilmReport:
    film = replace(film, warnings=tuple(warning for warning in film.warnings if warning.code != POSTURE_UNKNOWN))
    if film.bent_by_lean and not film.reviewed:
        return replace(with_posture(film, None), bent_by_lean=False)
    return film


def _placed(film: FilmReport, main: bool, upright: FilmReport | None) -> FilmReport:
    """`upright` is the main film, or None when that is bent itself."""
    if film.posture is not None or film.reviewed:
        return with_posture(film, film.posture, upright)
    leaning = lean(film)
    if upright and abs(leaning) >= BENT and abs(lean(film, upright)) >= _LEANS_MORE:
        return replace(with_posture(film, "bending", upright), bent_by_lean=True)
    if abs(leaning) >= BENT:
        message = f"The trunk leans {abs(leaning):.0f}°, so this may be a bending film. Its header gives no posture."
    elif not main and not film.braced:
        message = "Neither the header nor the lean tells whether the second frontal film is a bending film."
    else:
        return film
    return replace(film, warnings=(*film.warnings, FilmWarning(POSTURE_UNKNOWN, message)))


def _is_part(film: FilmReport, whole: FilmReport) -> bool:
    if film is whole or whole.status != "measured" or film.status not in ("measured", "refused") or film.reviewed:
        return False
    if whole.parts and film.uid:
        return film.uid in whole.parts
    alike = film.view in (None, whole.view) and film.posture in (None, whole.posture)
    if not alike or film.whole or film.stitched or not (whole.whole or whole.stitched):
        return False
    if film.status == "refused":
        return film.reason_code == "partial-spine" or (whole.stitched and film.reason_code in ("no-spine", "chest"))
    if not film.vertebrae or not whole.vertebrae:
        return False
    spines = whole.landmarks().spine, film.landmarks().spine
    fits = align(*spines, mirrored=False)
    return (
        bool(fits)
        and fits[0].misfit < (1 if whole.stitched else _SAME_EXPOSURE)
        and abs(lean(film, whole)) < _LEANS_MORE
    )


def _skipped(film: FilmReport) -> FilmReport:
    return FilmReport(
        source=film.source,
        uid=film.uid,
        model_version=film.model_version,
        runtime=film.runtime,
        status="skipped",
        reason="It shows part of the spine, and another film of the study shows the whole.",
        reason_code=PART,
        view=film.view,
        posture=film.posture,
        conditions=film.conditions,
        frame=film.frame,
    )
