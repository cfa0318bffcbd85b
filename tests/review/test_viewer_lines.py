import numpy as np
import pytest

from scolio.measurements.film import FilmReport
from scolionode.review.checks import ImpossibleError
from scolionode.review.corrections import Versions, corrected_films
from scolionode.review.draft import Draft
from scolionode.review.marks import Marks
from scolionode.review.viewer_lines import marks_with
from tests.review.films import measured_frontal, measured_lateral


def turned(lines, which, degrees):
    """With one line turned about its own middle."""
    points = np.array(lines) @ (1, 1j)
    middle = points[which].mean()
    points[which] = middle + (points[which] - middle) * np.exp(1j * np.radians(degrees))
    return np.stack([points.real, points.imag], axis=-1)


def after(film, shown, measurement, line):
    """The film as it is saved when a line of a measurement has been turned by 3 degrees."""
    tool = shown.frame.stored(turned(shown.frame.upright(np.array(measurement.lines)), line, 3))
    draft = Draft(based_on=1, films={film.uid: marks_with(Marks.of(film), film.frame, [tool])})
    return corrected_films([Versions(film.uid, film, film)], draft)[0]


@pytest.mark.parametrize("line", [0, 1])
@pytest.mark.parametrize(
    ("make", "name"),
    [(measured_frontal, "max-cobb"), (measured_lateral, "kyphosis-t5-t12"), (measured_lateral, "lordosis-l1-s1")],
)
def test_a_turned_line_turns_its_own_endplate(make, name, line):
    film = make()
    before = film.measurement(name)
    assert abs(after(film, film, before, line).measurement(name).value - before.value) == pytest.approx(3, abs=0.02)


def test_lines_on_a_refused_film_measure_it_by_hand():
    shown = measured_frontal()
    refused = FilmReport(uid=shown.uid, status="refused", view="frontal", frame=shown.frame)
    result = after(refused, shown, shown.measurement("max-cobb"), 0)
    assert abs(result.max_cobb - shown.max_cobb) == pytest.approx(3, abs=0.02)


def test_lines_on_a_refused_lateral_film_give_no_cobb_angle():
    shown = measured_frontal()
    refused = FilmReport(uid=shown.uid, status="refused", reason_code="lateral", frame=shown.frame)
    with pytest.raises(ImpossibleError, match="needs a frontal film"):
        after(refused, shown, shown.measurement("max-cobb"), 0)
