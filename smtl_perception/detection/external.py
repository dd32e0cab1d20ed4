"""An outside detector's vision_msgs/Detection2DArray: finding its frame, and reading its boxes."""

import math
from collections import defaultdict, deque
from typing import Any, Generic, NamedTuple, TypeVar

from smtl_perception.camera import Box
from smtl_perception.errors import SmtlError

F = TypeVar("F")
D = TypeVar("D")
T = TypeVar("T")
# A detector copies its image's header; this only allows for rounding.
_SLOP_S = 0.001
_CAPACITY = 64
# Detectors let boxes overshoot an edge. One that is almost wholly beyond it was meant for another image.
_LEAST_SHARE_INSIDE = 0.2
# A box in fractions of the image may overshoot too.
_LARGEST_FRACTION = 1.5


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


class DetectedBoxes(NamedTuple):
    """A message's usable boxes, the count of the others, and a sentence for each reason to leave one out.

    `boxes` is empty if the detector found nothing, and None if nothing that it found can be used.
    """

    boxes: list[Box] | None
    unusable: int
    problems: list[str]


def is_other_camera(detected_frame_id: str, colour_frame_id: str) -> bool:
    """Whether a header names another frame than the colour image's. An empty name says nothing."""
    detected, colour = detected_frame_id.lstrip("/"), colour_frame_id.lstrip("/")
    return bool(detected and colour) and detected != colour


def detected_boxes(message: Any, frame_id: str, size: tuple[int, int], most: int) -> DetectedBoxes:
    """Return the upright boxes round the surest detections, clipped to the colour image of that frame."""
    scored = []
    unusable: dict[str, int] = defaultdict(int)
    for detection in message.detections:
        try:
            _check_camera(message.header.frame_id, frame_id)
            _check_camera(detection.header.frame_id, frame_id)
            box = _pixel_box(detection.bbox, *size)
        except SmtlError as error:
            unusable[str(error)] += 1
        else:
            scored.append((max((result.hypothesis.score for result in detection.results), default=0.0), box))
    boxes = [box for _, box in sorted(scored, key=lambda entry: -entry[0])[:most]]
    problems = [
        f"{count} of the detector's {len(message.detections)} boxes cannot be used: {reason}"
        for reason, count in unusable.items()
    ]
    return DetectedBoxes(None if unusable and not boxes else boxes, sum(unusable.values()), problems)


def _check_camera(detected_frame_id: str, colour_frame_id: str) -> None:
    if is_other_camera(detected_frame_id, colour_frame_id):
        raise SmtlError(
            f"their frame_id is {detected_frame_id!r}, and the colour image's is {colour_frame_id!r}. Run "
            "the detector on this camera, and make it copy the image's header."
        )


def _pixel_box(bbox: Any, width: int, height: int) -> Box:
    x, y, theta = bbox.center.position.x, bbox.center.position.y, bbox.center.theta
    if not math.isfinite(x + y + theta + bbox.size_x + bbox.size_y) or min(bbox.size_x, bbox.size_y) <= 0:
        raise SmtlError("they have no size, or a value that is not a number. Check the detector.")
    if max(abs(x), abs(y), bbox.size_x, bbox.size_y) <= _LARGEST_FRACTION:
        raise SmtlError("they are in fractions of the image (0..1). Make the detector publish pixels.")
    cos, sin = abs(math.cos(theta)), abs(math.sin(theta))
    across, down = bbox.size_x * cos + bbox.size_y * sin, bbox.size_x * sin + bbox.size_y * cos
    left, right = (min(max(x + side / 2, 0), width) for side in (-across, across))
    top, bottom = (min(max(y + side / 2, 0), height) for side in (-down, down))
    if (right - left) * (bottom - top) < _LEAST_SHARE_INSIDE * across * down:
        raise SmtlError(
            f"they lie outside the {width}x{height} colour image. If the detector works on an image of "
            "another size, its other boxes are misplaced too: make it scale them to this one."
        )
    x0, y0, x1, y1 = map(round, (left, top, right, bottom))
    if x0 == x1 or y0 == y1:
        raise SmtlError("they hold no whole pixel. Check the detector.")
    return x0, y0, x1, y1
