"""Limiting how often each task answers. The caller passes the time in."""

import math
from collections.abc import Mapping

# A frame may come this much early, so that jitter does not halve the rate.
_SLACK_S = 0.003
_NEW_START_S = 1000.0
_LEAST_STEP_S = 1e-6


class FrameClock:
    """Time that follows the stamps, so that a fast replay is limited like the drive, and always grows."""

    def __init__(self) -> None:
        self._time_s = 0.0
        self._stamp_s = self._arrival_s = math.inf

    def advance(self, stamp_s: float, arrival_s: float) -> float:
        """Return a frame's time. Frozen stamps go by arrival, and after a jump back every task is due."""
        step_s = arrival_s - self._arrival_s if stamp_s == self._stamp_s else stamp_s - self._stamp_s
        self._time_s += _NEW_START_S if step_s < 0 else min(max(step_s, _LEAST_STEP_S), _NEW_START_S)
        self._stamp_s, self._arrival_s = stamp_s, arrival_s
        return self._time_s


class RateLimiter:
    """Keeps each task to its rate, on average and from one answer to the next."""

    def __init__(self) -> None:
        self._slots_s: dict[str, float] = {}

    def due(self, rates_hz: Mapping[str, float], time_s: float) -> list[str]:
        """Return the tasks that are to answer now, and note that they do. A rate of 0 is no limit."""
        due = []
        for name, rate_hz in rates_hz.items():
            if rate_hz:
                slot_s = self._slots_s.get(name, -math.inf) + 1 / rate_hz
                if time_s < slot_s - _SLACK_S:
                    continue
                self._slots_s[name] = max(slot_s, time_s)
            due.append(name)
        return due
