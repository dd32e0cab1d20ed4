"""The arithmetic of scores."""

from collections.abc import Sequence

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.tasks.answers import Status

RIGHT_POINTS = 1.0
WRONG_POINTS = -0.5
# A found box stands for a true one that it overlaps this much.
LEAST_OVERLAP = 0.5


def rotation_error_deg(found: Array, true: Array) -> Array:
    """Return the angle between each pair of rotation matrices."""
    cosine = ((found * true).sum(axis=(-2, -1)) - 1) / 2
    angles: Array = np.degrees(np.arccos(np.clip(cosine, -1, 1)))
    return angles


def contest_points(status: Status, label: str, truth: str) -> float:
    """Score one place answer by the RobotVision rules."""
    if status in ("abstain", "no_data"):
        return 0.0
    return RIGHT_POINTS if label == truth else WRONG_POINTS


def calibration_error(confidences: Sequence[float], right: Sequence[bool]) -> float:
    """Return the mean gap between confidence and accuracy, over ten bins of confidence."""
    sure = np.asarray(confidences)
    gaps = np.bincount(np.minimum(sure * 10, 9).astype(int), weights=sure - np.asarray(right))
    return float(np.abs(gaps).sum() / len(sure))


def mean_class_accuracy(truths: Sequence[str], right: Sequence[bool]) -> float:
    """Return the mean, over the true labels, of the share of each that was answered rightly."""
    _, classes = np.unique(truths, return_inverse=True)
    return float(np.mean(np.bincount(classes, weights=right) / np.bincount(classes)))
