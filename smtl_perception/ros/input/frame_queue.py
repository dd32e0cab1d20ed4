"""The hand-over of frames from the executor's thread to the worker's.

The executor calls `add_*`. Colour is paired with depth, and each pair replaces the one that still waits, so
the worker's `take` always gets the newest. While a detector is in use, a pair is taken twice: at once for
the whole-frame tasks, and for the per-box tasks when its detections arrive.

This module reads the monotonic clock for its deadlines, and passes the time on to the parts that it uses.
"""

from __future__ import annotations

import math
import time
from collections import deque
from threading import Condition
from typing import TYPE_CHECKING, NamedTuple

from smtl_perception.camera.pairing import Pair, Pairer
from smtl_perception.camera.selection import CameraSelector
from smtl_perception.detection.external import DetectionMatcher, is_other_camera
from smtl_perception.ros.input.calibrations import RecentCalibrations
from smtl_perception.ros.input.rates import FrameClock
from smtl_perception.ros.settings import Settings

if TYPE_CHECKING:
    from smtl_perception.ros.input.serialised import SerialisedMessage

# During a swap and just after it, frames may queue for this long instead of being skipped.
_SWAP_S, _LONGEST_QUEUE_S = 3.0, 0.5
# A node that already skips more than this share of recent frames would never catch up.
_BUSY_SHARE, _RECENT_FRAMES = 0.25, 20
_RECENT_S = 3.0


class ImagePair(NamedTuple):
    """A paired frame, still serialised. `time_s` grows from each to the next, whatever the stamps do."""

    colour: SerialisedMessage
    depth: SerialisedMessage | None
    time_s: float


class QueuedFrame(NamedTuple):
    """A pair, with whether the `whole_frame` tasks and the `per_box` tasks are to answer it this time."""

    pair: ImagePair
    infos: list[SerialisedMessage]
    depth_infos: list[SerialisedMessage]
    whole_frame: bool
    per_box: bool
    detections: SerialisedMessage | None


class FrameQueue:
    """Pairs messages by their headers alone, and counts what becomes of them. Any thread may call it."""

    def __init__(self, settings: Settings) -> None:
        self.paired = self.skipped = self.matched = 0
        self.offset_s = math.nan
        # How many of a detector's messages were another camera's, and the latest of them.
        self.other_detections = 0
        self._other_detection: SerialisedMessage | None = None
        self.pairer = Pairer(settings.pairing_slop_s, settings.pairing_wait_s)
        self.cameras = CameraSelector()
        self._settings = settings
        self._matcher: DetectionMatcher[ImagePair, SerialisedMessage] = DetectionMatcher(
            settings.detector_wait_s
        )
        self._frame_clock = FrameClock()
        self._infos, self._depth_infos = RecentCalibrations(), RecentCalibrations()
        self._waiting: deque[ImagePair] = deque()
        self._skipped_share = 0.0
        # The newest pair whose detections have arrived. It may have left `_waiting` already.
        self._with_detections: tuple[ImagePair, SerialisedMessage] | None = None
        self._has_detector = self._last_had_detections = self._closed = False
        # Until these times, per-box tasks wait for detections, and pairs queue instead of being skipped.
        self._detector_until_s = self._queue_until_s = -math.inf
        self._last_per_box_time_s = -math.inf
        self._changed = Condition()

    def expect_depth(self, expected: bool) -> None:
        """Say whether depth is subscribed to."""
        with self._changed:
            self.pairer.set_wait(self._settings.pairing_wait_s if expected else 0.0)

    def expect_detections(self, expected: bool) -> None:
        """Say whether a detector is there. Only then are frames kept for it."""
        with self._changed:
            if not expected:
                self._detector_until_s = -math.inf
                self._matcher.clear()
            elif not self._has_detector and self._settings.boxes == "detector":
                self._wait_for_detector()
            self._has_detector = expected

    def expect_swap(self) -> None:
        """Say that loading a task is about to slow the worker for a moment, which should cost no frame."""
        with self._changed:
            if self._skipped_share < _BUSY_SHARE:
                self._queue_until_s = time.monotonic() + _SWAP_S

    def add_colour(self, message: SerialisedMessage) -> None:
        """Add a colour image."""
        with self._changed:
            selected = self.cameras.frame_id
            if not self.cameras.accepts_colour(message.frame_id, message.arrival_s):
                return
            if selected not in (None, message.frame_id):
                self._forget_camera(selected)
            self._enqueue(self.pairer.add_colour(message, message.stamp_s, message.arrival_s))
            self._changed.notify()

    def add_depth(self, message: SerialisedMessage) -> None:
        """Add a depth image."""
        with self._changed:
            if self._is_selected_camera(message):
                self._enqueue(self.pairer.add_depth(message, message.stamp_s, message.arrival_s))
            if self._waiting:
                self._changed.notify()

    def add_info(self, message: SerialisedMessage) -> None:
        """Add a message of the colour camera's calibration topic."""
        with self._changed:
            if self._is_selected_camera(message):
                self._infos.add(message)

    def add_depth_info(self, message: SerialisedMessage) -> None:
        """Add a message of the depth camera's calibration topic."""
        with self._changed:
            if self._is_selected_camera(message):
                self._depth_infos.add(message)

    def add_detections(self, message: SerialisedMessage) -> None:
        """Add a detector's boxes, unless they are another camera's, whose stamps may be the same."""
        with self._changed:
            if is_other_camera(message.frame_id, self.cameras.frame_id or ""):
                self.other_detections, self._other_detection = self.other_detections + 1, message
                return
            self._has_detector = True
            if pair := self._matcher.add_detections(message, message.stamp_s, message.arrival_s):
                self._match(pair, message)
                self._changed.notify()

    def take(self) -> QueuedFrame | None:
        """Wait for a frame, or return None once closed. No task is offered a pair twice."""
        with self._changed:
            while not self._closed:
                now_s = time.monotonic()
                self._enqueue(self.pairer.poll(now_s))
                if queued := self._next(now_s):
                    return queued
                deadline_s = self.pairer.deadline_s
                self._changed.wait(None if deadline_s is None else deadline_s - now_s)
        return None

    def ignored_cameras(self) -> list[str]:
        """Name the cameras that publish on the same topic, and get no answers."""
        with self._changed:
            return self.cameras.ignored(time.monotonic())

    def other_detector(self) -> str | None:
        """Return the frame_id of another camera's detections, if some came just now."""
        latest = self._other_detection
        return latest.frame_id if latest and time.monotonic() - latest.arrival_s < _RECENT_S else None

    def close(self) -> None:
        """Make `take` return None from now on."""
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _is_selected_camera(self, message: SerialisedMessage) -> bool:
        return self.cameras.accepts_other(message.frame_id, message.arrival_s)

    def _forget_camera(self, frame_id: str | None) -> None:
        self.pairer.restart()
        self._matcher.clear()
        self._waiting.clear()
        self._with_detections = None
        self._infos.forget(frame_id)
        self._depth_infos.forget(frame_id)

    def _enqueue(self, pairs: list[Pair]) -> None:
        for colour, depth in pairs:
            if depth:
                self.paired, self.offset_s = self.paired + 1, depth.stamp_s - colour.stamp_s
            self._skip_older(colour.arrival_s)
            pair = ImagePair(colour, depth, self._frame_clock.advance(colour.stamp_s, colour.arrival_s))
            self._waiting.append(pair)
            if self._has_detector and (
                found := self._matcher.add_frame(pair, colour.stamp_s, colour.arrival_s)
            ):
                self._match(pair, found)

    def _skip_older(self, arrival_s: float) -> None:
        """Drop the waiting pairs for one that has just arrived, unless a swap lets them queue."""
        if self._waiting and arrival_s - self._waiting[0].colour.arrival_s > _LONGEST_QUEUE_S:
            self._queue_until_s = -math.inf
        skips = bool(self._waiting) and arrival_s >= self._queue_until_s
        self._skipped_share += (skips - self._skipped_share) / _RECENT_FRAMES
        if skips:
            self.skipped += len(self._waiting)
            self._waiting.clear()

    def _match(self, pair: ImagePair, detections: SerialisedMessage) -> None:
        self.matched += 1
        self._wait_for_detector()
        if pair.time_s > self._last_per_box_time_s:
            self._with_detections = pair, detections

    def _wait_for_detector(self) -> None:
        self._detector_until_s = time.monotonic() + 2 * self._settings.detector_wait_s

    def _next(self, now_s: float) -> QueuedFrame | None:
        oldest = self._waiting[0] if self._waiting else None
        pair, detections = self._with_detections or (None, None)
        # A new pair and an earlier pair's detections take turns, so that neither starves the other.
        if pair is None or (oldest and oldest is not pair and self._last_had_detections):
            pair, detections = oldest, None
        if pair is None:
            return None
        self._last_had_detections = detections is not None
        whole_frame = pair is oldest
        per_box = detections is not None or now_s >= self._detector_until_s
        if whole_frame:
            self._waiting.popleft()
        if per_box:
            self._last_per_box_time_s, self._with_detections = pair.time_s, None
        return QueuedFrame(pair, *self._calibrations(pair), whole_frame, per_box, detections)

    def _calibrations(self, pair: ImagePair) -> tuple[list[SerialisedMessage], list[SerialisedMessage]]:
        """Return the calibrations that may be colour's, and those that may be depth's."""
        infos = self._infos.candidates(pair.colour.stamp_s)
        if pair.depth is None:
            return infos, []
        depth_infos = self._depth_infos.candidates(pair.depth.stamp_s)
        if not depth_infos and pair.depth.frame_id != pair.colour.frame_id:
            # Two sensors whose images share a namespace also share its camera_info topic.
            shared = self._infos.candidates(pair.depth.stamp_s)
            depth_infos = [info for info in shared if info.frame_id == pair.depth.frame_id]
        return infos, depth_infos
