"""Smoothing the place answer over time, from earlier frames only."""

import math
from typing import NamedTuple

import numpy as np

from smtl_perception.arrays import Array, softmax

# The share of frames that probabilities expect to come from untaught rooms.
UNKNOWN_SHARE = 0.25
_EVIDENCE_S = 0.4
# How long the robot is likely to stay where it was, when no frame comes.
_STAY_S = 3.0
# A run of frames is worth this many single ones.
_RUN_WEIGHT = 1.3
# The last answer holds until another is twice as likely, so a doorway does not flicker.
_LEAD_LOGIT = math.log(2)
# No single frame rules a room out.
_LIKELIHOOD_FLOOR = 0.01


def prior(choices: int) -> Array:
    """Return the probabilities of the rooms and, last, Unknown, before a frame is seen."""
    return np.append(np.full(choices - 1, (1 - UNKNOWN_SHARE) / (choices - 1)), UNKNOWN_SHARE)


class _FilterState(NamedTuple):
    stamp: float
    evidence: Array
    weight: float
    leader: int


class PlaceFilter:
    """A running mean of the frames' log-odds, which fades with time and not with frames.

    Neighbouring frames make the same mistakes. Adding their evidence, as a Bayes filter does, grows too
    sure and then lags at every door; averaging it does not.
    """

    def __init__(self) -> None:
        self._past: _FilterState | None = None

    def update(self, probabilities: Array, stamp: float) -> Array:
        """Weigh a frame's probabilities against the past. A stamp that does not advance starts afresh."""
        expected, past = prior(len(probabilities)), self._past
        evidence = np.log((1 - _LIKELIHOOD_FLOOR) * probabilities / expected + _LIKELIHOOD_FLOOR)
        belief, weight = probabilities, 1.0
        if past is not None and 0 < (gap_s := stamp - past.stamp) < 5 * _STAY_S:
            kept, stayed = math.exp(-gap_s / _EVIDENCE_S), math.exp(-gap_s / _STAY_S)
            evidence = kept * past.evidence + (1 - kept) * evidence
            weight = kept * past.weight + (1 - kept) * (1 + (_RUN_WEIGHT - 1) * stayed)
            logits = np.log(expected) + weight * evidence
            logits[past.leader] += _LEAD_LOGIT * stayed
            belief = softmax(logits)
        self._past = _FilterState(stamp, evidence, weight, int(belief.argmax()))
        return belief
