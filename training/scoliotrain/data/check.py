"""The check of labels against their films. It mends what has one cure, names the rest, and drops only the unusable."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from scolio.errors import UnreadableError
from scolio.image.radiograph import Radiograph
from scolio.image.reading import read
from scolio.landmarks.spine import Spine, half_plates, midpoints
from scoliotrain.data.labelled_film import LabelledFilm
from scoliotrain.errors import warn


def checked(films: Sequence[LabelledFilm], activity: str) -> Iterator[tuple[LabelledFilm, Radiograph]]:
    """Each usable film, mended, with its radiograph."""
    for film in tqdm(films, activity, leave=False, disable=None):
        try:
            radiograph = read(film.path)
        except UnreadableError as error:
            warn(f"{film.path}: left out: {error}")
            continue
        if fault := _unusable(film, radiograph):
            warn(f"{film.path}: left out: {fault}")
            continue
        film, notes = _mended(film, radiograph)
        for note in notes + _warnings(film, radiograph):
            warn(f"{film.path}: {note}")
        yield film, radiograph


def without_leaks(films: Sequence[LabelledFilm]) -> list[LabelledFilm]:
    """Without the films whose patient or file also trains, since their scores would flatter a model."""
    training = [film for film in films if film.split == "train"]
    cases, files = {(film.folder, film.case) for film in training}, {film.fingerprint: film for film in training}
    kept = []
    for film in films:
        if film.split != "train" and film.fingerprint in files:
            warn(f"{film.path}: a copy of the training film {files[film.fingerprint].path}, so it is never scored")
        elif film.split != "train" and (film.folder, film.case) in cases:
            warn(f"{film.path}: its case is in both splits, so it is never scored")
        else:
            kept.append(film)
    return kept


def with_same_levels(films: Sequence[LabelledFilm]) -> list[LabelledFilm]:
    """For a model of whole frontal films: those films, cut to the levels that all of them have."""
    if others := [film for film in films if not film.whole_frontal]:
        warn(f"{len(others)} films are left out: this preset needs frontal films of T1 to L5; see {others[0].path}")
        films = [film for film in films if film.whole_frontal]
    counts = Counter(len(film.levels) for film in films)
    if len(counts) < 2:
        return list(films)
    example = next(film for film in films if len(film.levels) == counts.most_common()[-1][0])
    warn(f"{counts[18]} films have C7 and {counts[17]} do not, so the model starts at T1; see {example.path}")
    return [
        replace(film, corners=film.corners[1:], ends=film.ends and tuple(sorted({max(e - 1, 0) for e in film.ends})))
        if len(film.levels) == 18
        else film
        for film in films
    ]


def _unusable(film: LabelledFilm, radiograph: Radiograph) -> str | None:
    spine, size = film.spine(radiograph), radiograph.pixels.shape[::-1]
    if radiograph.lateral and film.view == "frontal":
        return "its header says that it is not a frontal view"
    if film.canvas not in (None, (1, 1)) and not 0.98 < np.divide(*np.divide(film.canvas or 1, size)) < 1.02:
        return "the labels were drawn on a picture of other proportions"
    if ((spine.centres < 0) | (spine.centres > size)).any(axis=1).mean() > 0.5:
        return "most of its labels lie outside the image"
    if np.linalg.norm(half_plates(spine.corners), axis=-1).min() < 1 or spine.pitch < 2:
        return "an endplate or the spine has no length; corners must be in pixels"
    across, along = np.ptp(spine.centres, axis=0)
    if across > along:
        return "the labelled spine lies sideways; corners must be [x, y] on a film that is read head up"
    return None


def _mended(film: LabelledFilm, radiograph: Radiograph) -> tuple[LabelledFilm, list[str]]:
    notes = []
    spine = film.spine(radiograph)
    # A severe curve runs level for a step or two, so only a clear step upwards is a fault.
    if (np.diff(spine.centres[:, 1]) < -0.25 * np.median(np.linalg.norm(np.diff(spine.centres, axis=0), axis=1))).any():
        film = replace(film, corners=film.corners[np.argsort(spine.centres[:, 1])])
        notes.append("its vertebrae are out of order; sorted from head to foot")
    swapped = half_plates(film.spine(radiograph).corners)[..., 0] < 0
    if swapped.any():
        plates = film.corners.reshape(-1, 2, 2, 2)
        film = replace(film, corners=np.where(swapped[..., None, None], plates[:, :, ::-1], plates).reshape(-1, 4, 2))
        notes.append(f"left and right are swapped at {_named(film, swapped.any(axis=1))}; put right")
    if _upside_down(film.spine(radiograph)).mean() > 0.5:
        film = replace(film, corners=film.corners[:, [2, 3, 0, 1]])
        notes.append("the lower endplates are listed before the upper ones; put right")
    if film.ends is not None and len(film.ends) < 2:
        film = replace(film, ends=None)
        notes.append("one end vertebra makes no curve; the ends are derived from the corners")
    return film, notes


def _warnings(film: LabelledFilm, radiograph: Radiograph) -> list[str]:
    spine = film.spine(radiograph)
    margin = 0.05 * spine.pitch
    outside = (spine.corners < -margin) | (spine.corners > np.add(radiograph.pixels.shape[::-1], margin))
    steps = np.linalg.norm(np.diff(spine.centres, axis=0), axis=1)
    around = np.pad(steps, 1, mode="reflect")
    faults = {
        "labels lie outside the image at": outside.any(axis=(1, 2)),
        "the upper endplate lies below the lower one at": _upside_down(spine),
        "a vertebra seems to be skipped below": steps > 1.7 * np.maximum(around[:-2], around[2:]),
        "a vertebra seems to be labelled twice at": steps < 0.3 * spine.pitch,
    }
    return [f"{text} {_named(film, where)}" for text, where in faults.items() if where.any()]


def _upside_down(spine: Spine) -> np.ndarray:
    across = np.diff(midpoints(spine.corners), axis=1)[:, 0]
    return np.asarray((across * np.gradient(spine.centres, axis=0)).sum(axis=1) < 0)


def _named(film: LabelledFilm, chosen: np.ndarray | np.bool) -> str:
    return "every level" if chosen.all() else ", ".join(film.levels[index] for index in np.flatnonzero(chosen))
