"""Model-labelled additions to the public films that the shipped model trains on. No person has checked them.

Each file maps a film's name to its labels, which hold only for the film with that `fingerprint`.

- `vertebrae.json`: whole entries of the project's format, for films that were published without corners, and for
  training films whose published corners hold a vertebra too many under the rods.
- `ends.json`: C7, S1, metal, and the side of the heart or the front.
- `points.json`: the named points.
- `names.json`: the true name of the `last` vertebra, where the published names are off; null if it is unclear.
- `copies.json`: validation films whose patient trains under another case. They count as training films.
- `misplaced.json`: training films whose published corners frame the discs. They teach nothing.
"""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from scolio.landmarks.spine import C7_TO_S1
from scoliotrain.data.labelled_film import LabelledFilm, fingerprint

FOLDER = Path(__file__).parent


def entries(folder: Path) -> dict[str, dict[str, Any]]:
    """What takes the place of `folder`'s own labels: whole entries, and the split of copies."""
    return {
        name: labels | {"model_labelled": True} if "corners" in labels else {"split": labels["split"]}
        for name, labels in _all().items()
        if labels.keys() & {"corners", "split"}
        and (folder / name).is_file()
        and fingerprint(folder / name) == labels["fingerprint"]
    }


def with_model_labels(film: LabelledFilm) -> LabelledFilm:
    """With all that the files add to this very film's own labels."""
    if not (labels := _of(film)):
        return film
    if "c7" in labels and film.levels[0] == "T1" and film.ends is None:
        film = replace(film, corners=np.concatenate([[labels["c7"]], film.corners]))
    if "s1_upper" in labels and film.s1 is None:
        film = replace(film, s1=np.array(labels["s1_upper"]))
    points = {name: None if point is None else np.array(point) for name, point in labels.get("points", {}).items()}
    metal = film.metal or tuple(labels.get("metal", ()))
    film = replace(film, side=film.side or labels.get("side"), metal=metal, points=points | dict(film.points))
    return _renamed(film, labels["last"]) if "last" in labels else film


def misplaced(film: LabelledFilm) -> bool:
    return "misplaced" in _of(film)


def _of(film: LabelledFilm) -> dict[str, Any]:
    labels = _all().get(film.path.name)
    return labels if labels and labels["fingerprint"] == film.fingerprint else {}


def _renamed(film: LabelledFilm, last: str | None) -> LabelledFilm:
    """The same vertebrae, counted up from another name. Those above C7 are dropped, and S1 keeps its upper endplate."""
    corners = film.corners[-(C7_TO_S1.index(last or "L5") + 1) :]
    if last == "S1":
        return replace(film, corners=corners[:-1], s1=corners[-1, :2])
    return replace(film, corners=corners, last=last, s1=None)


@cache
def _all() -> dict[str, dict[str, Any]]:
    films: dict[str, dict[str, Any]] = {}
    for path in sorted(FOLDER.glob("*.json")):
        for name, labels in json.loads(path.read_bytes())["films"].items():
            earlier = films.get(name, {})
            films[name] = earlier | labels | {"points": earlier.get("points", {}) | labels.get("points", {})}
    return films
