from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception.datasets.stills import APART_S
from smtl_perception.ros.playback.pacing import Pacer


@given(st.lists(st.integers(0, 4000), min_size=2))
def test_published_stamps_keep_every_step_forward_and_never_go_back(quarters):
    pacer, stamps = Pacer(0, 5), [1.7e9 + quarter / 4 for quarter in quarters]
    published, waits = zip(*(pacer.advance(stamp, 0) for stamp in stamps), strict=True)
    assert (published[0], max(waits)) == (stamps[0], 0)
    for (a, b), (x, y) in zip(pairwise(stamps), pairwise(published), strict=True):
        assert y - x == b - a if b > a else y - x >= APART_S


def test_the_rate_is_kept_and_lost_time_is_not_made_up():
    pacer = Pacer(2, 5)
    steps = [(10, 0), (11, 0.1), (12, 7), (13, 7.1), (13 + APART_S, 7.5), (0, 7.6)]
    assert [pacer.advance(*step)[1] for step in steps] == pytest.approx([0, 0.4, 0, 0.4, 0.1, 0.1])


def test_an_endless_loop_stays_within_what_a_header_holds():
    pacer = Pacer(0, 5)
    assert all(0 <= pacer.advance(2**31 - 250, 0)[0] < 2**31 for _ in range(5))
