import pytest

from scolio.synthetic.phantom import draw_phantom


@pytest.fixture(scope="session")
def grey():
    return draw_phantom(rows=400).pixels
