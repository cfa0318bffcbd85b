"""Runs the studies of stability and of odd pictures on labelled films, and tabulates them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
from tqdm import tqdm

from scolio.image.radiograph import Radiograph
from scolio.image.reading import read
from scolio.report.model import Model
from scoliotrain.data.labelled_film import LabelledFilm
from scoliotrain.data.model_labels import with_model_labels
from scoliotrain.evaluate import odd_pictures, stability
from scoliotrain.evaluate.odd_pictures import OddPicture
from scoliotrain.evaluate.stability import Trial
from scoliotrain.evaluate.tables import markdown

_BENDS = (10.0, 20.0, 30.0)
_SEVERE = 60.0
_SAME, _RIGHT = 2.0, 5.0
_COLUMNS = ("Picture", "Should be", "Count", "Cobb angle", f"Within {_RIGHT:.0f} deg", "Named lateral", "Side doubted")


@dataclass(frozen=True)
class _Outcome:
    name: str
    wanted: str
    counts: tuple[bool | None, ...]
    """For the columns from `Cobb angle` on, and for C7 or S1 wrongly found. None where the question has no meaning."""


def stress(model: Model, films: Sequence[LabelledFilm], negatives: Sequence[Path], frontal: Sequence[Path] = ()) -> str:
    """Two Markdown tables. `negatives` are pictures of no spine, and `frontal` are frontal films with no labels."""
    rng = np.random.default_rng(0)
    steady: list[Trial] = []
    outcomes: list[_Outcome] = []
    for index, film in enumerate(
        tqdm([film for film in films if film.long_enough], "Stressing", leave=False, disable=None)
    ):
        radiograph = read(film.path)
        pixels, labels = radiograph.pixels, film.spine(radiograph)
        if film.view == "lateral":
            outcomes += [_tried(model, radiograph, each) for each in odd_pictures.of_lateral(pixels, labels)]
            continue
        report, finding = model.examine(radiograph)
        if finding and report.max_cobb is not None and not (report.frame and report.frame.turns):
            steady += stability.changed(model, radiograph, finding.vertebrae)
            steady += stability.bent(model, radiograph, finding.vertebrae, _BENDS[index % len(_BENDS)])
        pictures = odd_pictures.of_frontal(pixels, labels if film.last else None, with_model_labels(film).side)
        outcomes += [_tried(model, radiograph, p, report.max_cobb) for p in chain(pictures, odd_pictures.empty(rng))]
    for path in (*frontal, *negatives):
        radiograph = read(path)
        picture = OddPicture(path.parent.name, radiograph.pixels, "frontal" if path in frontal else "refused")
        outcomes.append(_tried(model, radiograph, picture))
    return f"Model {model.version}.\n\n{_stability_table(steady)}\n\n{_picture_table(outcomes)}"


def _tried(model: Model, radiograph: Radiograph, picture: OddPicture, angle: float | None = None) -> _Outcome:
    film = model.report_film(replace(radiograph, pixels=picture.pixels, right_side=picture.right_side))
    close = film.max_cobb is not None and angle is not None and abs(film.max_cobb - angle) <= _RIGHT
    has_end = "s1-left" in film.points or any(vertebra.level == "C7" for vertebra in film.vertebrae)
    counts = (
        film.max_cobb is not None,
        close if picture.same_angle else None,
        film.view == "lateral",
        any(warning.code == "side-doubtful" for warning in film.warnings) if picture.right_side else None,
        has_end if picture.lacks_ends else None,
    )
    return _Outcome(picture.name, picture.wanted, counts)


def _by_name(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.name].append(trial)
    return groups


def _stability_table(trials: Sequence[Trial]) -> str:
    groups = _by_name([trial for trial in trials if trial.name in stability.CHANGES])
    groups["All four"] = [trial for group in groups.values() for trial in group]
    groups["Bent by a known warp"] = bent = [trial for trial in trials if trial.name not in stability.CHANGES]
    groups[f"Bent to over {_SEVERE:.0f} deg"] = [trial for trial in bent if trial.expected > _SEVERE]
    rows = [["Change", "Films", "Refused", f"Within {_SAME:.0f} deg, %", "Mean error, deg", "Bias", "Largest"]]
    for name, group in groups.items():
        errors = np.array([trial.reported - trial.expected for trial in group if trial.reported is not None])
        if errors.size:
            close = 100 * np.mean([trial.error <= _SAME for trial in group])
            figures = f"{close:.1f}", f"{abs(errors).mean():.2f}", f"{errors.mean():+.2f}", f"{abs(errors).max():.1f}"
            rows.append([name, str(len(group)), str(len(group) - len(errors)), *figures])
    return markdown(rows)


def _picture_table(outcomes: Sequence[_Outcome]) -> str:
    rows = [[*_COLUMNS, "False C7 or S1"]]
    for name, wanted in sorted(dict.fromkeys((each.name, each.wanted) for each in outcomes), key=lambda pair: pair[1]):
        group = [each.counts for each in outcomes if each.name == name]
        sums = ["" if None in column else str(sum(column)) for column in zip(*group, strict=True)]
        rows.append([name, wanted, str(len(group)), *sums])
    return markdown(rows)
