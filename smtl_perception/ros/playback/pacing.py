"""When each frame of a replay is due, and the stamp that it is published with."""

import math
import time

from smtl_perception.datasets.bags.writer import LATEST_STAMP_S
from smtl_perception.stamps import APART_S, pause_s


class Pacer:
    """Keeps to `rate` times the recorded speed, or to no speed if it is 0.

    After a stall longer than `catch_up_s`, the schedule starts anew, since catching up would send a burst.
    """

    def __init__(self, rate: float = 1.0, catch_up_s: float = 0.1) -> None:
        self._rate, self._catch_up_s = rate, catch_up_s
        self._origin_s: float | None = None

    def delay_s(self, recorded_s: float, now_s: float) -> float:
        """Return how long it is until what was recorded at `recorded_s` is due."""
        if not self._rate:
            return 0.0
        offset_s = recorded_s / self._rate
        if self._origin_s is None or now_s - (self._origin_s + offset_s) > self._catch_up_s:
            self._origin_s = now_s - offset_s
        return max(0.0, self._origin_s + offset_s - now_s)

    def wait(self, recorded_s: float) -> None:
        """Sleep until then."""
        time.sleep(self.delay_s(recorded_s, time.monotonic()))


class Timeline:
    """Joins stills, runs and loops into one recording, whose stamps only grow."""

    def __init__(self, fps: float) -> None:
        self._fps, self._recorded_s, self._shift_s = fps, 0.0, 0
        self._stamp_s: float | None = None

    def advance(self, stamp_s: float) -> tuple[float, float]:
        """Return the stamp to publish, and the frame's time for a Pacer.

        The node drops a late frame, so a step back, as in a loop, is published as a long step forward.
        """
        if self._stamp_s is not None:
            if stamp_s <= self._stamp_s:
                self._shift_s += math.ceil(self._stamp_s - stamp_s + APART_S)
            self._recorded_s += pause_s(self._stamp_s, stamp_s, self._fps)
        if not 0 <= stamp_s + self._shift_s <= LATEST_STAMP_S:
            self._shift_s = -math.floor(stamp_s)
        self._stamp_s = stamp_s
        return stamp_s + self._shift_s, self._recorded_s
