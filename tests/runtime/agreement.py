import numpy as np

from scolio.reading import read
from scolionode.benchmark.trial import Trial
from scoliotrain.data.labels import load_folders
from tests.needs import data_folder


def assert_keeps_the_major_angle(variant):
    """Within 0.5 degrees of float32 on 95% of the validation films. The rest are printed."""
    films = [film for film in load_folders([data_folder("cropped"), data_folder("full-length")]) if film.split == "val"]
    exact, tried = Trial.of("fp32", None), Trial.of(variant, None)
    for film in films:
        radiograph = read(film.path)
        exact.add(film, radiograph)
        tried.add(film, radiograph)
    differences = np.array(tried.differences(exact))
    apart = {film.path.name: float(each) for film, each in zip(films, differences, strict=True) if each > 0.5}
    print(f"{tried.title}: further than 0.5 degrees from float32 on {len(apart)} of {len(films)} films: {apart}")
    assert differences.any() and len(apart) <= 0.05 * len(films), apart
