from functools import cache

import numpy as np

from scolio.image.reading import read
from scoliotrain.data.labels import load_folders
from tests.needs import data_folder
from tools.runtime_trial import Trial


def _films():
    return [film for film in load_folders([data_folder("cropped"), data_folder("full-length")]) if film.split == "val"]


def _tried(variant):
    films, trial = _films(), Trial.of(variant, None)
    for film in films:
        trial.add(film, read(film.path))
    return trial


@cache
def _exact():
    return _tried("fp32")


def assert_keeps_the_major_angle(variant, degrees=0.5):
    """Within `degrees` of float32 on 95% of the validation films, and within 0.3 on average."""
    films, tried = _films(), _tried(variant)
    differences = np.array(tried.differences(_exact()))
    apart = {film.path.name: float(each) for film, each in zip(films, differences, strict=True) if each > degrees}
    print(f"{tried.title}: over {degrees} degrees from float32 on {len(apart)} of {len(films)} films: {apart}")
    assert differences.any() and len(apart) <= 0.05 * len(films), apart
    assert differences.mean() <= 0.3
    assert tried.endplate_difference(_exact()) < 0.15
