"""Steadying the place answer over time, from earlier frames only."""

from __future__ import annotations

import math

import numpy as np

from smtl_perception.arrays import Array

_DWELL_S = 10.0
# Frames closer together than this show much the same, and share one frame's worth of evidence.
_FRESH_EVIDENCE_S = 0.25
# No single frame rules a room out, so the filter recovers when the robot is carried elsewhere.
_LEAST_LIKELIHOOD = 0.003


class PlaceFilter:
    """A Bayes filter over the rooms and Unknown, in which any room may follow any other."""

    def __init__(self) -> None:
        self._last: tuple[float, Array] | None = None

    def update(self, probabilities: Array, stamp: float) -> Array:
        """Weigh a frame's probabilities against the past. A stamp that does not advance starts afresh."""
        belief = probabilities
        if self._last is not None and stamp > self._last[0]:
            elapsed_s = stamp - self._last[0]
            stay = math.exp(-elapsed_s / _DWELL_S)
            prior = stay * self._last[1] + (1 - stay) / len(probabilities)
            weight = min(1.0, elapsed_s / _FRESH_EVIDENCE_S)
            belief = prior * np.maximum(probabilities, _LEAST_LIKELIHOOD) ** weight
            belief /= belief.sum()
        self._last = stamp, belief
        return belief
