import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception.tasks.place.filter import PlaceFilter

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


@pytest.mark.parametrize("hz", [5, 30])
def test_a_doorway_that_looks_like_each_room_in_turn_does_not_flicker(hz):
    steady, sides = settled(hz), np.array([[0.3, 0.6, 0.1], [0.6, 0.3, 0.1]])
    assert {steady.update(sides[step % 2], 10 + (step + 1) / hz).argmax() for step in range(3 * hz)} == {0}


def test_the_belief_follows_time_and_not_the_number_of_frames():
    beliefs = []
    for hz in (5, 30):
        steady = settled(hz)
        beliefs.append(
            [steady.update(THERE, 10 + step / hz) for step in range(1, hz + 1)][hz // 5 - 1 :: hz // 5]
        )
    assert np.array(beliefs[0])[[0, 2, 4]] == pytest.approx(np.array(beliefs[1])[[0, 2, 4]], abs=0.03)


@pytest.mark.parametrize("hz", [1, 5, 30])
def test_a_robot_that_is_carried_off_recovers_within_two_seconds_on_weak_evidence(hz):
    steady, certain, faint = PlaceFilter(), np.eye(51)[0], np.full(51, 0.6 / 50)
    faint[7] = 0.4
    for step in range(60 * hz + 1):
        steady.update(certain, step / hz)
    assert [steady.update(faint, 60 + step / hz) for step in range(1, 2 * hz + 1)][-1].argmax() == 7


@given(st.lists(st.tuples(st.floats(-1e9, 1e9), st.integers(0, 2)), min_size=1, max_size=30))
def test_beliefs_stay_probabilities(frames):
    steady = PlaceFilter()
    for stamp, room in frames:
        belief = steady.update(np.eye(3)[room], stamp)
        assert belief.min() >= 0
        assert belief.sum() == pytest.approx(1)
