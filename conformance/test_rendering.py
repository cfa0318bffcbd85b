"""DCMTK applies the presentation state to its film. It draws no lines, so they are laid over its picture here."""

import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import map_coordinates

from tests.needs import program
from tests.outputs.cases import STORAGE, case, drawn, gsps_lines, with_overlay

STORED = STORAGE | {"negative": {"negative": True}}


def rendered(film, state, folder):
    film.source.save_as(folder / "film")
    state.save_as(folder / "state")
    subprocess.run([program("dcmp2pgm"), "--pstate", "state", "film", "shown.pgm"], cwd=folder, check=True)
    return np.asarray(Image.open(folder / "shown.pgm"), float)


def test_the_films_own_overlay_stays_switched_on(tmp_path):
    film = case()
    with_overlay(film.source)
    state = film.results("gsps")["gsps"]
    assert state[0x6002, 0x1001].value == state.GraphicLayerSequence[0].GraphicLayer == "OVERLAYS"
    film.source.save_as(tmp_path / "film")
    state.save_as(tmp_path / "state")
    said = subprocess.run([program("dcmp2pgm"), "-v", "--pstate", "state", "film"], cwd=tmp_path, capture_output=True)
    assert b"group=0x6002" in said.stderr


def test_a_negative_that_its_header_does_not_own_to_is_shown_with_bright_bone(tmp_path):
    film = case()
    film.source.PhotometricInterpretation = "MONOCHROME1"
    film = film.having(frame=replace(film.film.frame, negative=True))
    assert np.abs(rendered(film, film.results("gsps")["gsps"], tmp_path) - drawn().pixels).max() <= 2


@pytest.mark.parametrize("stored", STORED.values(), ids=STORED)
def test_bone_is_bright_and_the_lines_lie_on_the_endplates(stored, tmp_path):
    film = case(**stored)
    state = film.results("gsps")["gsps"]
    shown = rendered(film, state, tmp_path)

    points, (rows, columns) = gsps_lines(state, "ENDPLATES")[2:-1], (film.source.Rows, film.source.Columns)
    for _ in range(state.get("ImageRotation", 0) // 90):
        points, rows, columns = np.stack([rows - points[..., 1], points[..., 0]], axis=-1), columns, rows
    assert shown.shape == (rows, columns)

    upright = drawn().pixels[:, :: -1 if stored.get("mirrored") else 1]
    assert np.abs(shown - cv2.resize(upright, (columns, rows), interpolation=cv2.INTER_AREA)).max() <= 2

    x, y = np.linspace(points[:, 0], points[:, 1], 12)[2:-2].T - 0.5
    above, on, below = (map_coordinates(shown, [y + shift, x], order=1).mean(axis=1) for shift in (-2, 0, 2))
    assert (on > np.maximum(above, below)).all()
