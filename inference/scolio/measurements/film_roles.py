"""What each film of a study is for: the main frontal film, the lateral, the bent ones, and a stitched image's parts."""

from collections.abc import Sequence
from dataclasses import replace

from scolio.image.radiograph import View
from scolio.measurements.alignment import align
from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.film import REJECTED, SIDE_DOUBTFUL, FilmReport
from scolio.measurements.lean import BENT, lean, with_posture
from scolio.measurements.measure_film import remeasured

PART, COPY = "part-of-whole", "copy"
POSTURE_UNKNOWN = "posture-unknown"

_SKIPPED = {
    PART: "It shows part of the spine, and another film of the study shows the whole.",
    COPY: "It is a screen capture, and the study has an original film.",
}
_PREFERENCE = ("standing", None, "sitting", "supine", "in-brace", "traction", "bending")
_LEANS_MORE = 6.0
"""Degrees by which a bent film leans more than the most upright one."""
_SAME_EXPOSURE = 0.3
"""The misfit of two spines under which one film can be a piece of the other."""
_SAME_PICTURE = 0.6
"""The same for a copy, which the model reads less well."""


def settle_roles(films: Sequence[FilmReport]) -> tuple[FilmReport, ...]:
    """The same films, with parts and copies skipped and bending films recognised. Settling them again changes nothing.

    Whether a film has been reviewed plays no part, or signing a report could change it.
    """
    films = [_as_labelled(film) for film in films]
    films = [_skipped(film, COPY) if any(_is_copy(film, other) for other in films) else film for film in films]
    films = [_skipped(film, PART) if any(_is_part(film, other) for other in films) else film for film in films]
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
    """The index of the measured film that speaks for a view: standing, upright and whole if there is one."""

    def rank(index: int) -> tuple[float, ...]:
        film = films[index]
        leaning = abs(lean(film)) if view == "frontal" and film.posture is None else 0.0
        posture = _PREFERENCE.index("bending" if leaning >= BENT else "in-brace" if film.braced else film.posture)
        lesser = film.never_prior, film.screen_capture, film.max_cobb is None
        return posture, *lesser, not film.whole, not film.stitched, leaning, -index

    return min((index for index, film in enumerate(films) if _measured(film, view)), key=rank, default=None)


def _measured(film: FilmReport, view: View) -> bool:
    return (film.status, film.view) == ("measured", view)


def _as_labelled(film: FilmReport) -> FilmReport:
    film = replace(film, warnings=tuple(warning for warning in film.warnings if warning.code != POSTURE_UNKNOWN))
    if film.warns(SIDE_DOUBTFUL) and film.vertebrae and film.frame and film.frame.right_side:
        # An earlier release named the header's side all the same.
        film = remeasured(film, film.landmarks())
    if film.bent_by_lean:
        return replace(with_posture(film, None), bent_by_lean=False)
    return film


def _placed(film: FilmReport, main: bool, upright: FilmReport | None) -> FilmReport:
    """`upright` is the main film, or None when that is bent itself."""
    if film.posture is not None:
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
    if film is whole or whole.status != "measured" or film.status not in ("measured", "refused"):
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


def _is_copy(film: FilmReport, original: FilmReport) -> bool:
    """A screen capture may be smaller, cut, mirrored or a little turned. One that was refused is no film at all."""
    if not film.screen_capture or original.screen_capture or original.status != "measured":
        return False
    if film.status != "measured":
        return film.status == "refused" and film.reason_code != REJECTED
    if film.copy_of and film.copy_of == original.uid:
        return True
    if film.view != original.view or not film.vertebrae or not original.vertebrae:
        return False
    fits = align(original.landmarks().spine, film.landmarks().spine, mirrored=None)
    return bool(fits) and min(fit.misfit for fit in fits) < _SAME_PICTURE


def _skipped(film: FilmReport, code: str) -> FilmReport:
    return FilmReport(
        source=film.source,
        uid=film.uid,
        model_version=film.model_version,
        runtime=film.runtime,
        status="skipped",
        reason=_SKIPPED[code],
        reason_code=code,
        view=film.view,
        posture=film.posture,
        conditions=film.conditions,
        frame=film.frame,
    )
