import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception.camera.orientation import turned_box, turned_image, turns_to_upright, up_for


@given(st.integers(0, 3), st.integers(0, 8), st.integers(0, 4), st.integers(1, 3), st.integers(1, 3))
def test_a_box_turns_with_its_image(turns, x, y, width, height):
    image = np.arange(12 * 8, dtype=np.uint8).reshape(8, 12)
    x0, y0, x1, y1 = turned_box((x, y, x + width, y + height), turns, (12, 8))
    expected = np.rot90(image[y : y + height, x : x + width], turns)
    assert turned_image(image, turns)[y0:y1, x0:x1].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("up", "current", "turns"),
    [
        ((0, -1, 0), 2, 0),
        ((1, 0, 0), 0, 1),
        ((0, 0.7, -0.7), 0, 2),
        ((-1, 0, 0), 0, 3),
        pytest.param((0.75, -0.66, 0), 0, 0, id="near 45 degrees, not yet turned"),
        pytest.param((0.66, -0.75, 0), 1, 1, id="near 45 degrees, already turned"),
        pytest.param((0, 0.2, -0.98), 3, 3, id="straight down"),
        (None, 1, 1),
    ],
)
def test_up_gives_the_turns(up, current, turns):
    assert turns_to_upright(up, current) == turns == turns_to_upright(up_for(turns))
