"""DCMTK applies the presentation state to its film. It draws no lines, so they are laid over its picture here."""

import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import map_coordinates

from tests.needs import program
from tests.outputs.cases import STORAGE, case, drawn, gsps_lines

STORED = STORAGE | {"negative": {"negative": True}}


@pytest.mark.parametrize("stored", STORED.values(), ids=STORED)
def test_bone_is_bright_and_the_lines_lie_on_the_endplates(stored, tmp_path):
    film = case(**stored)
    state = film.results("gsps")["gsps"]
    film.source.save_as(tmp_path / "film")
    state.save_as(tmp_path / "state")
    subprocess.run([program("dcmp2pgm"), "--pstate", "state", "film", "shown.pgm"], cwd=tmp_path, check=True)
    shown = np.asarray(Image.open(tmp_path / "shown.pgm"), float)

    points, (rows, columns) = gsps_lines(state, "ENDPLATES"), (film.source.Rows, film.source.Columns)
    for _ in range(state.get("ImageRotation", 0) // 90):
        points, rows, columns = np.stack([rows - points[..., 1], points[..., 0]], axis=-1), columns, rows
    assert shown.shape == (rows, columns)

    upright = drawn().pixels[:, :: -1 if stored.get("mirrored") else 1]
    assert np.abs(shown - cv2.resize(upright, (columns, rows), interpolation=cv2.INTER_AREA)).max() <= 2

    x, y = np.linspace(points[:, 0], points[:, 1], 12)[2:-2].T - 0.5
    above, on, below = (map_coordinates(shown, [y + shift, x], order=1).mean(axis=1) for shift in (-2, 0, 2))
    assert (on > np.maximum(above, below)).all()
