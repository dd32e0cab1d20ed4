import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception.tasks.place_filter import PlaceFilter

HERE, THERE = np.array([0.9, 0.05, 0.05]), np.array([0.05, 0.9, 0.05])


def settled(hz):
    steady = PlaceFilter()
    for step in range(10 * hz + 1):
        steady.update(HERE, step / hz)
    return steady


@pytest.mark.parametrize("hz", [5, 30])
def test_one_odd_frame_is_ridden_out_but_a_move_is_followed_within_a_second(hz):
    steady = settled(hz)
    rooms = [steady.update(THERE, 10 + step / hz).argmax() for step in range(1, hz + 1)]
    assert (rooms[0], rooms[-1]) == (0, 1)


@pytest.mark.parametrize("stamp", [3.0, 10.0, 1000.0])
def test_a_jump_back_a_frozen_stamp_and_a_long_gap_each_forget_the_past(stamp):
    assert settled(5).update(THERE, stamp) == pytest.approx(THERE)


@given(st.lists(st.tuples(st.floats(-1e9, 1e9), st.integers(0, 2)), min_size=1, max_size=30))
def test_beliefs_stay_probabilities(frames):
    steady = PlaceFilter()
    for stamp, room in frames:
        belief = steady.update(np.eye(3)[room], stamp)
        assert belief.min() >= 0
        assert belief.sum() == pytest.approx(1)
