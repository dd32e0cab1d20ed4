"""Pairing colour with depth by stamp. The caller passes the time in, so the node and bags behave alike."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

# Free-running 30 Hz streams are never more than 17 ms apart.
SLOP_S = 0.02
WAIT_S = 0.25
# Once depth has failed to come, colour waits only long enough to notice that it is back.
_GRACE_S = 0.01
# A longer step back is a new start; a shorter one may be a single late frame.
_JUMP_S = 1.0
_DEPTH_LIFETIME_S = 1.0
_CAPACITY = 64


class Pair(NamedTuple):
    """A colour message, and the depth message nearest to it in time if one is near enough."""

    colour: Any
    depth: Any | None


@dataclass(eq=False)
class _Arrival:
    message: Any
    stamp_s: float
    arrival_s: float
    # With frozen stamps, this keeps one depth image from serving every later colour image.
    served_stamp_s: float | None = None


class Pairer:
    """Releases each colour message once, in order of arrival, as soon as no better depth can come.

    A `recorded` stream cannot lag, so its colour always waits in full, and late frames are kept.
    `late` counts the colour that was dropped, and `restarts` the times that the clock jumped back.
    """

    def __init__(self, slop_s: float = SLOP_S, wait_s: float = WAIT_S, *, recorded: bool = False) -> None:
        self.late = self.restarts = 0
        self._slop_s, self._wait_s, self._recorded = slop_s, wait_s, recorded
        self._waiting: deque[_Arrival] = deque()
        self._depths: deque[_Arrival] = deque(maxlen=_CAPACITY)
        self._colour_stamp_s = -math.inf
        self._previous_was_late = False
        self._depth_expected = True

    @property
    def deadline_s(self) -> float | None:
        """When `poll` will next release a colour message that is waiting."""
        if not self._waiting:
            return None
        patient = self._depth_expected or self._recorded
        return self._waiting[0].arrival_s + (self._wait_s if patient else min(self._wait_s, _GRACE_S))

    def set_wait(self, wait_s: float) -> None:
        """Change the wait. Colour that is already flowing waits longer only once depth has come."""
        if wait_s > self._wait_s and self._colour_stamp_s > -math.inf:
            self._depth_expected = False
        self._wait_s = wait_s

    def add_colour(self, message: Any, stamp_s: float, now_s: float) -> list[Pair]:
        """Take a colour message and return the pairs that are ready."""
        pairs = []
        if stamp_s < self._colour_stamp_s:
            is_late = self._colour_stamp_s - stamp_s < _JUMP_S and not self._previous_was_late
            if is_late and not self._recorded:
                self._previous_was_late, self.late = True, self.late + 1
                return self.poll(now_s)
            pairs, self.restarts = self.flush(), self.restarts + 1
            self._forget_depth_after(stamp_s + self._slop_s)
        self._colour_stamp_s, self._previous_was_late = stamp_s, False
        self._waiting.append(_Arrival(message, stamp_s, now_s))
        return pairs + self.poll(now_s)

    def add_depth(self, message: Any, stamp_s: float, now_s: float) -> list[Pair]:
        """Take a depth message and return the pairs that are ready."""
        if self._depths and self._depths[-1].stamp_s - stamp_s >= _JUMP_S:
            self._forget_depth_after(stamp_s)
        self._depths.append(_Arrival(message, stamp_s, now_s))
        # Depth that trails by more than the wait never pairs, and must not make colour lag.
        self._depth_expected |= stamp_s >= self._colour_stamp_s - self._wait_s
        return self.poll(now_s)

    def poll(self, now_s: float) -> list[Pair]:
        """Return the pairs that are ready, including colour that has waited long enough."""
        pairs = []
        while (deadline_s := self.deadline_s) is not None:
            if not self._is_settled(self._waiting[0]) and now_s < deadline_s:
                break
            pairs.append(self._release())
            if now_s >= deadline_s and pairs[-1].depth is None:
                self._depth_expected = False
        return pairs

    def flush(self) -> list[Pair]:
        """Release everything that is waiting, as at the end of a stream."""
        return [self._release() for _ in range(len(self._waiting))]

    def restart(self) -> None:
        """Forget the colour so far, as when the camera is replaced by one with another clock."""
        self._waiting.clear()
        self._colour_stamp_s = -math.inf

    def _candidates(self, colour: _Arrival) -> list[_Arrival]:
        return [
            depth
            for depth in self._depths
            if depth.served_stamp_s != colour.stamp_s
            and colour.arrival_s - depth.arrival_s <= _DEPTH_LIFETIME_S
        ]

    def _is_settled(self, colour: _Arrival) -> bool:
        """Whether the next depth message would be farther from `colour` than one already here."""
        if len(self._waiting) > _CAPACITY:
            return True
        if not (candidates := self._candidates(colour)):
            return False
        period_s = min((abs(b.stamp_s - a.stamp_s) for a, b in pairwise(self._depths)), default=0.0)
        return colour.stamp_s - candidates[-1].stamp_s <= min(period_s / 2, self._slop_s)

    def _release(self) -> Pair:
        colour = self._waiting.popleft()
        # Reversed, so that the newest wins a tie.
        candidates = reversed(self._candidates(colour))
        nearest = min(candidates, key=lambda depth: abs(depth.stamp_s - colour.stamp_s), default=None)
        if nearest is None or abs(nearest.stamp_s - colour.stamp_s) > self._slop_s:
            return Pair(colour.message, None)
        nearest.served_stamp_s = colour.stamp_s
        # Earlier depth is of no more use, but for one entry that keeps the period known.
        while len(self._depths) > 2 and self._depths[0] is not nearest and self._depths[1] is not nearest:
            self._depths.popleft()
        return Pair(colour.message, nearest.message)

    def _forget_depth_after(self, stamp_s: float) -> None:
        self._depths = deque((depth for depth in self._depths if depth.stamp_s <= stamp_s), _CAPACITY)
