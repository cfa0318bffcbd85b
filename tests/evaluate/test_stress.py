import numpy as np
import pytest

from scolio.image.reading import read
from scolio.measurements.curves import find_curves
from scolio.report.model import Model
from scoliotrain.data.bending import Bend
from scoliotrain.evaluate import stability
from tests.films import dx


def test_a_bend_moves_points_and_pixels_alike():
    bend = Bend(20 * np.sin(np.arange(300) / 50), 100.0)
    y, x = np.indices((300, 200))
    spot = np.exp(-((x - 120) ** 2 + (y - 90) ** 2) / 8).astype(np.float32)
    moved = bend.image(spot)
    centre = np.array([(moved * x).sum(), (moved * y).sum()]) / moved.sum()
    assert bend.points(np.array([120.0, 90])) == pytest.approx(centre, abs=0.1)


def test_the_phantom_keeps_its_angle_and_follows_a_bend():
    model, radiograph = Model(), read(dx())
    found = model.examine(radiograph)[1].vertebrae
    (bent,) = stability.bent(model, radiograph, found, 20)
    assert bent.expected == pytest.approx(find_curves(found)[1] + 20, abs=2)
    assert max(trial.error for trial in (bent, *stability.changed(model, radiograph, found))) < 2.5
