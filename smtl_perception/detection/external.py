"""An outside detector's vision_msgs/Detection2DArray: finding its frame, and reading its boxes."""

import math
from collections import deque
from typing import Any, Generic, TypeVar

from smtl_perception.camera import Box

F = TypeVar("F")
D = TypeVar("D")
T = TypeVar("T")
# A detector copies its image's header; this only allows for rounding.
_SLOP_S = 0.001
_CAPACITY = 64


class DetectionMatcher(Generic[F, D]):
    """Holds frames and detections for each other, whichever come first. Each is matched at most once."""

    def __init__(self, wait_s: float) -> None:
        self._wait_s = wait_s
        self._frames: deque[tuple[F, float, float]] = deque(maxlen=_CAPACITY)
        self._detections: deque[tuple[D, float, float]] = deque(maxlen=_CAPACITY)

    def add_frame(self, frame: F, stamp_s: float, now_s: float) -> D | None:
        """Take a frame, and return its detections if they are here."""
        return self._match(self._detections, self._frames, (frame, stamp_s, now_s))

    def add_detections(self, detections: D, stamp_s: float, now_s: float) -> F | None:
        """Take detections, and return their frame if it is here."""
        return self._match(self._frames, self._detections, (detections, stamp_s, now_s))

    def clear(self) -> None:
        """Let go of everything."""
        self._frames.clear()
        self._detections.clear()

    def _match(
        self, others: deque[tuple[T, float, float]], own: deque[Any], entry: tuple[Any, float, float]
    ) -> T | None:
        _, stamp_s, now_s = entry
        for waiting in (others, own):
            while waiting and now_s - waiting[0][2] > self._wait_s:
                waiting.popleft()
        for index in reversed(range(len(others))):
            if abs(others[index][1] - stamp_s) <= _SLOP_S:
                # Both streams come in order, so nothing earlier can still find its other half.
                own.clear()
                return [others.popleft() for _ in range(index + 1)][-1][0]
        own.append(entry)
        return None


def detected_boxes(message: Any, size: tuple[int, int], most: int) -> list[Box]:
    """Return the upright boxes round the surest detections, clipped, without those that hold no pixel."""
    scored = []
    for detection in message.detections:
        box, centre = detection.bbox, detection.bbox.center
        if not math.isfinite(centre.position.x + centre.position.y + centre.theta + box.size_x + box.size_y):
            continue
        cos, sin = abs(math.cos(centre.theta)), abs(math.sin(centre.theta))
        across, down = (box.size_x * cos + box.size_y * sin) / 2, (box.size_x * sin + box.size_y * cos) / 2
        x0, x1 = (round(min(max(centre.position.x + side, 0), size[0])) for side in (-across, across))
        y0, y1 = (round(min(max(centre.position.y + side, 0), size[1])) for side in (-down, down))
        if x0 < x1 and y0 < y1:
            score = max((result.hypothesis.score for result in detection.results), default=0.0)
            scored.append((score, (x0, y0, x1, y1)))
    return [box for _, box in sorted(scored, key=lambda entry: -entry[0])[:most]]
