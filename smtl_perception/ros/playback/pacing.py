"""When each frame of a replay is due, and the stamp that it is published with."""

from __future__ import annotations

import math

from smtl_perception.datasets.bags.writer import LATEST_STAMP_S
from smtl_perception.datasets.stills import APART_S, pause_s


class Pacer:
    """Keeps to `rate` times the recorded speed, or to no speed if it is 0. The caller passes the time in."""

    def __init__(self, rate: float, fps: float) -> None:
        self._rate, self._fps = rate, fps
        self._stamp_s: float | None = None
        self._offset_s = 0
        self._due_s = -math.inf

    def advance(self, stamp_s: float, now_s: float) -> tuple[float, float]:
        """Return the stamp to publish, and how long to wait first.

        The node drops a late frame, so a step back, as in a loop, is published as a long step forward.
        """
        if self._stamp_s is not None:
            if stamp_s <= self._stamp_s:
                self._offset_s += math.ceil(self._stamp_s - stamp_s + APART_S)
            if self._rate:
                self._due_s += pause_s(self._stamp_s, stamp_s, self._fps) / self._rate
        if not 0 <= stamp_s + self._offset_s <= LATEST_STAMP_S:
            self._offset_s = -math.floor(stamp_s)
        # Time that the node took is not made up for, which would send a burst.
        self._stamp_s, self._due_s = stamp_s, max(self._due_s, now_s)
        return stamp_s + self._offset_s, self._due_s - now_s
