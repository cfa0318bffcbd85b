"""The spine's height on a frontal film, measured vertically from the middle of T1's upper endplate."""

from functools import partial

import numpy as np

from scolio.landmarks.landmarks import Endplate
from scolio.measurements.definition import Definition, Reading
from scolio.measurements.lines import segment
from scolio.measurements.marked_film import LOWER, SACRUM, UPPER, MarkedFilm
from scolio.measurements.measurement import private_code
from scolio.measurements.words import length_text, rounded


def height(plate: Endplate, film: MarkedFilm) -> Reading:
    level = film.counted(plate[0])
    top, bottom = (film.endplate(each).mean(axis=0) for each in (("T1", UPPER), (level, plate[1])))
    spacing, plane = film.scale
    value, line = float(bottom[1] - top[1]) * spacing, segment(top, np.array([top[0], bottom[1]]), film.frame.shape)
    return Reading(value, length_text(rounded(value), "", plane), [line], label=f"Height T1 to {level}", plane=plane)


def _height(plate: Endplate, rank: int) -> Definition:
    return Definition(
        name=f"height-t1-{plate[0].lower()}",
        view="frontal",
        code=private_code(f"HEIGHT-T1-{plate[0]}", f"Height from T1 to {plate[0]}"),
        label=f"Height T1 to {plate[0]}",
        unit="mm",
        brief=False,
        rank=rank,
        of_film=partial(height, plate),
    )


T1_TO_T12, T1_TO_S1 = _height(("T12", LOWER), 18), _height(SACRUM, 19)
