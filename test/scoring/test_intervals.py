import numpy as np
import pytest
from scipy.stats import binomtest

from smtl_perception.scoring.intervals import accuracy_interval, percentile_interval, redrawn_accuracies


@pytest.mark.parametrize("right", [0, 1, 37, 50])
def test_independent_samples_get_wilsons_interval(right):
    expected = binomtest(right, 50).proportion_ci(method="wilson")
    assert accuracy_interval(np.arange(50) < right, range(50)) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize("right", [7, 10])
def test_copies_of_a_sample_do_not_narrow_the_interval(right):
    hits = np.arange(10) < right
    copied = accuracy_interval(hits.repeat(20), np.arange(10).repeat(20))
    assert copied == pytest.approx(accuracy_interval(hits, range(10)))


def test_methods_meet_the_same_redrawn_test_sets():
    hits, groups = np.arange(400) < 200, np.arange(400)
    worse, better = (redrawn_accuracies(x, groups, seed=1) for x in (hits, hits | (groups > 395)))
    assert (better >= worse).all()
    assert percentile_interval(worse.tolist()) == pytest.approx((0.451, 0.549), abs=0.01)


def test_draws_that_are_often_undefined_or_never_differ_give_no_interval():
    assert percentile_interval([1.0, 2.0] * 50 + [None]) == (1, 2)
    assert percentile_interval([1.0, 2.0] * 50 + [None] * 10) is None
    assert percentile_interval([1.0] * 100) is None
