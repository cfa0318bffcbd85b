"""Model-labelled additions to the public films that the shipped model trains on. No person has checked them."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from scoliotrain.data.film import Film

PATH = Path(__file__).with_suffix(".json")


def with_model_labels(film: Film) -> Film:
    """With C7, S1, metal and the side of the heart or the front, where the file has them for this very film."""
    labels = _all().get(film.path.name)
    if labels is None or labels["fingerprint"] != film.fingerprint:
        return film
    if "c7" in labels and film.levels[0] == "T1" and film.ends is None:
        film = replace(film, corners=np.concatenate([[labels["c7"]], film.corners]))
    if "s1_upper" in labels and film.s1 is None:
        film = replace(film, s1=np.array(labels["s1_upper"]))
    return replace(film, side=film.side or labels.get("side"), metal=film.metal or tuple(labels.get("metal", ())))


@cache
def _all() -> dict[str, dict[str, Any]]:
    films: dict[str, dict[str, Any]] = json.loads(PATH.read_bytes())["films"]
    return films
