"""Steadying the place answer over time, from earlier frames only."""

from __future__ import annotations

import math

import numpy as np

from smtl_perception.arrays import Array

_MEMORY_S = 0.4
# No single frame rules a room out: the rooms share at least this much.
_LEAST_DOUBT = 0.01


class PlaceFilter:
    """A running geometric mean of the frames' probabilities, which fades with time and not with frames.

    Neighbouring frames make the same mistakes. Multiplying their evidence, as a Bayes filter does, grows too
    sure and then lags at every door; averaging it does not.
    """

    def __init__(self) -> None:
        self._last: tuple[float, Array] | None = None

    def update(self, probabilities: Array, stamp: float) -> Array:
        """Weigh a frame's probabilities against the past. A stamp that does not advance starts afresh."""
        belief = probabilities
        if self._last is not None and stamp > self._last[0]:
            kept = math.exp((self._last[0] - stamp) / _MEMORY_S)
            past, present = np.maximum([self._last[1], probabilities], _LEAST_DOUBT / len(belief))
            belief = past**kept * present ** (1 - kept)
            belief /= belief.sum()
        self._last = stamp, belief
        return belief
