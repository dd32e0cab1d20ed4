import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smtl_perception.arrays import softmax
from smtl_perception.training.heads.calibration import fit_choice, fit_temperature
from smtl_perception.training.heads.linear import Moments, Scaling, discriminants, regressors

seeds = st.integers(0, 999)


def plain(features):
    return Scaling(features.mean(axis=(0, 1)), np.linspace(0.5, 2, features.shape[2]))


@settings(max_examples=15)
@given(seeds)
def test_regression_recovers_a_linear_map_from_the_samples_that_are_left(seed):
    rng = np.random.default_rng(seed)
    features, weight = rng.normal(3, size=(700, 2, 6)), rng.normal(size=(6, 4))
    targets = features @ weight + 5
    targets[:50] = 99
    scaling = plain(features)
    moments = Moments.of(features, targets, np.arange(700), scaling)
    (head,) = regressors(moments.without(features, targets, np.arange(50), scaling), scaling, [1e-7])
    assert np.allclose(head(features[50:, 0]), targets[50:, 0], atol=1e-2)


@settings(max_examples=15)
@given(seeds)
def test_the_discriminant_gives_the_posterior_of_gaussian_classes(seed):
    rng = np.random.default_rng(seed)
    means, truth = rng.normal(size=(3, 5)), np.arange(6000) % 3
    features = (means[truth] + rng.normal(size=(6000, 5)))[:, None]
    scaling = plain(features)
    (head,) = discriminants(
        Moments.of(features, np.eye(3)[truth][:, None], np.arange(6000), scaling), scaling, [1e-6]
    )
    posterior = softmax(-0.5 * ((features - means) ** 2).sum(axis=2))
    assert np.abs(softmax(head(features[:, 0])) - posterior).mean() < 0.02


@settings(max_examples=10)
@given(seeds, st.sampled_from([0.03, 1.0, 30.0]), st.sampled_from([discriminants, regressors]))
def test_few_samples_give_the_same_head_as_their_summed_moments(seed, shrinkage, fit):
    rng = np.random.default_rng(seed)
    features = rng.normal(3, size=(40, 2, 80)).astype(np.float32)
    # Once the first two samples are left out, the last label has none.
    targets, scaling = np.eye(4)[[3, 3, *rng.integers(3, size=38)]][:, None], plain(features)
    few = Moments.of(features, targets, np.arange(12), scaling).without(features, targets, np.r_[:2], scaling)
    summed = Moments.of(features, targets, np.arange(40), scaling)
    summed = summed.without(features, targets, np.r_[:2, 12:40], scaling)
    assert type(few.xx) is not type(summed.xx)
    (head,), (expected,) = fit(few, scaling, [shrinkage]), fit(summed, scaling, [shrinkage])
    assert np.abs(head(features) - expected(features)).max() < 1e-3 * np.abs(expected(features)).max()


@settings(max_examples=10)
@given(seeds, st.floats(0.01, 100))
def test_calibration_undoes_any_scale(seed, scale):
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 2, (3000, 4))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(logits * scale, truth)[0] * scale == pytest.approx(1, abs=0.1)
    assert fit_choice((logits * scale)[..., None], truth)[0] * scale == pytest.approx(1, abs=0.1)


def test_a_few_right_answers_do_not_make_for_certainty():
    truth = np.arange(8) % 2
    logits = np.eye(2)[truth]
    assert softmax(logits * fit_temperature(logits, truth)[0]).max() == pytest.approx(0.9, abs=0.01)
