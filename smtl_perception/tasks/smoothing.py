"""Smoothing each object's label over time, from earlier frames only."""

import math
from weakref import WeakKeyDictionary

from smtl_perception.arrays import Array
from smtl_perception.detection import Track

_MEMORY_S = 0.4


class TrackSmoother:
    """A mean of each track's probabilities, in which a frame's weight fades with its age.

    A mean is never surer than its surest frame, so repeating a doubtful view does not make it certain.
    """

    def __init__(self) -> None:
        # An entry ends with its track.
        self._past: WeakKeyDictionary[Track, tuple[float, Array]] = WeakKeyDictionary()

    def update(self, track: Track | None, probabilities: Array) -> Array:
        """Weigh the track's latest detection against its past."""
        if track is None:
            return probabilities
        votes = probabilities
        if past := self._past.get(track):
            votes = votes + past[1] * math.exp((past[0] - track.seen_s) / _MEMORY_S)
        self._past[track] = track.seen_s, votes
        smoothed: Array = votes / votes.sum() if past else votes
        return smoothed
