"""Making scores into probabilities, on samples that they were not fitted to."""

import numpy as np
from scipy.optimize import Bounds, minimize, minimize_scalar
from scipy.special import log_softmax

from smtl_perception.arrays import Array

_PRIOR_DEVIATION = 0.25


def fit_temperature(logits: Array, truth: Array, prior: Array | float = 0.0) -> tuple[float, float]:
    """Return the factor that best calibrates logits before `prior` is added, and the loss that is left."""
    if logits.shape[1] == 1:
        return 1.0, 0.0
    spread = float(logits.std(axis=1).mean()) + 1e-9
    targets = _smoothed(truth, logits.shape[1])

    def loss(log_factor: float) -> float:
        return _cross_entropy(logits * (np.exp(log_factor) / spread) + prior, targets)

    best = minimize_scalar(loss, bounds=(-5, 6), method="bounded")
    return float(np.exp(best.x)) / spread, float(best.fun)


def fit_choice(
    evidence: Array,
    truth: Array,
    available: Array | None = None,
    usual: Array | None = None,
    least: Array | float = -np.inf,
) -> Array:
    """Return the weights that make softmax(evidence @ weights) fit; evidence is samples x choices x terms.

    Given the `usual` weights, it takes many samples to move the fit far from them.
    """
    allowed = np.ones(evidence.shape[:2], bool) if available is None else available
    targets = _smoothed(truth, evidence.shape[1]) * allowed
    targets /= targets.sum(axis=1, keepdims=True)
    size = np.sqrt((evidence[allowed] ** 2).mean(axis=0)) + 1e-9

    def loss(weights: Array) -> float:
        penalty = (
            0.0 if usual is None else np.square((weights / size / usual - 1) / _PRIOR_DEVIATION).sum() / 2
        )
        fit = _cross_entropy(np.where(allowed, evidence @ (weights / size), -1e9), targets)
        return fit + penalty / len(truth)

    start = np.zeros(len(size)) if usual is None else usual * size
    weights: Array = minimize(loss, start, method="L-BFGS-B", bounds=Bounds(least * size)).x / size
    return weights


def fit_hits(evidence: Array, hits: Array) -> dict[str, float]:
    """Fit the logistic curve from one number about each rotation to its chance of being a hit."""
    terms = np.zeros((hits.size, 2, 2))
    terms[:, 1] = np.column_stack([np.ones(hits.size), evidence.ravel()])
    bias, slope = fit_choice(terms, hits.ravel().astype(int)).tolist()
    return {"hit_bias": bias, "hit_slope": slope}


def _smoothed(truth: Array, choices: int) -> Array:
    """Apply the rule of succession, so that n right answers give a target of (n + 1) / (n + 2)."""
    doubt = 1 / (len(truth) + 2)
    return np.where(np.arange(choices) == truth[:, None], 1 - doubt, doubt / (choices - 1))


def _cross_entropy(logits: Array, targets: Array) -> float:
    return float(-(targets * log_softmax(logits.astype(np.float64), axis=1)).sum(axis=1).mean())
