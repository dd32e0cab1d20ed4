from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception.ros.input.rates import FrameClock, RateLimiter


def answered(stamps_s, rate_hz):
    """Return the frames, which arrive at 30 Hz, that a limited task answers."""
    clock, limiter = FrameClock(), RateLimiter()
    due = [
        limiter.due({"slow": rate_hz, "free": 0}, clock.advance(stamp_s, index / 30))
        for index, stamp_s in enumerate(stamps_s)
    ]
    assert all("free" in names for names in due)
    return [index for index, names in enumerate(due) if "slow" in names]


@pytest.mark.parametrize("rate_hz", [1, 10, 15, 30])
def test_jitter_does_not_lower_the_rate(rate_hz):
    stamps_s = np.arange(300) / 30 + np.random.default_rng(0).uniform(-0.001, 0.001, 300)
    assert len(answered(stamps_s, rate_hz)) == 10 * rate_hz


@given(steps_s=st.lists(st.floats(0.001, 0.3), min_size=1, max_size=80), rate_hz=st.floats(0.5, 100))
def test_the_limit_is_never_passed(steps_s, rate_hz):
    stamps_s = np.cumsum(steps_s)
    times_s = stamps_s[answered(stamps_s, rate_hz)]
    assert all(later - earlier >= 1 / rate_hz - 0.0031 for earlier, later in pairwise(times_s))
    assert len(times_s) - 1 <= (times_s[-1] - times_s[0] + 0.0031) * rate_hz


def test_frozen_stamps_go_by_arrival_and_a_loop_starts_anew():
    assert answered([0.0] * 31, 2) == [0, 15, 30]
    assert answered([5.0, 5.1, 1.0, 1.1], 0.1) == [0, 2]
