from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception.ros.playback.pacing import Pacer, Timeline
from smtl_perception.stamps import APART_S


@given(st.lists(st.integers(0, 4000), min_size=2))
def test_published_stamps_keep_every_step_forward_and_never_go_back(quarters):
    pacer, timeline, stamps = Pacer(0), Timeline(5), [1.7e9 + quarter / 4 for quarter in quarters]
    published, times_s = zip(*map(timeline.advance, stamps), strict=True)
    waits = [pacer.delay_s(time_s, 0) for time_s in times_s]
    assert (published[0], max(waits)) == (stamps[0], 0)
    for (a, b), (x, y) in zip(pairwise(stamps), pairwise(published), strict=True):
        assert y - x == b - a if b > a else y - x >= APART_S


def test_the_rate_is_kept_and_lost_time_is_not_made_up():
    pacer, timeline = Pacer(2, catch_up_s=0), Timeline(5)
    steps = [(10, 0), (11, 0.1), (12, 7), (13, 7.1), (13 + APART_S, 7.5), (0, 7.6)]
    waits = [pacer.delay_s(timeline.advance(stamp_s)[1], now_s) for stamp_s, now_s in steps]
    assert waits == pytest.approx([0, 0.4, 0, 0.4, 0.1, 0.1])


def test_a_short_stall_is_made_up_and_a_long_one_is_not():
    pacer, steps = Pacer(), [(5, 0), (6, 1.05), (7, 1.1), (8, 9), (9, 9.1)]
    assert [pacer.delay_s(*step) for step in steps] == pytest.approx([0, 0, 0.9, 0, 0.9])


def test_an_endless_loop_stays_within_what_a_header_holds():
    timeline = Timeline(5)
    assert all(0 <= timeline.advance(2**31 - 250)[0] < 2**31 for _ in range(5))
