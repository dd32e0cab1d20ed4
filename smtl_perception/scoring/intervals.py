"""95% intervals for accuracies, on test samples that come in groups of near copies."""

import math
from collections.abc import Sequence

import numpy as np

from smtl_perception.arrays import Array

DRAWS = 1000
TAIL = 0.025
_Z = 1.959964


def accuracy_interval(hits: Array, groups: Sequence[int]) -> tuple[float, float]:
    """Return Wilson's interval, for as many independent samples as the groups are worth."""
    share, count = float(np.mean(hits)), float(len(hits))
    variance = float(np.sum(np.bincount(groups, weights=hits - share) ** 2)) / count**2
    # With no error, or one group, nothing shows how alike a group's samples are: assume the worst.
    effective_count = min(count, share * (1 - share) / variance) if variance > 1e-12 else len(set(groups))
    correction = _Z**2 / effective_count
    half_width = math.sqrt(correction * share * (1 - share) + correction**2 / 4)
    centre, scale = share + correction / 2, 1 + correction
    return max(0, (centre - half_width) / scale), min(1, (centre + half_width) / scale)


def redrawn_accuracies(hits: Array, groups: Sequence[int], seed: int) -> Array:
    """Return the accuracy on test sets of redrawn groups. One seed gives every method the same sets."""
    sizes, right = np.bincount(groups), np.bincount(groups, weights=hits)
    drawn = np.random.default_rng(seed).integers(len(sizes), size=(DRAWS, len(sizes)))
    accuracies: Array = right[drawn].sum(axis=1) / sizes[drawn].sum(axis=1)
    return accuracies


def percentile_interval(draws: Sequence[float | None]) -> tuple[float, float] | None:
    """Return the middle 95% of the draws, or None if they are all alike or over a tail are undefined."""
    defined = [draw for draw in draws if draw is not None]
    if len(defined) < (1 - TAIL) * len(draws):
        return None
    low, high = np.quantile(defined, [TAIL, 1 - TAIL]).tolist()
    return (low, high) if high - low > 1e-9 else None
