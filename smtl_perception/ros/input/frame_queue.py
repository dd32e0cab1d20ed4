"""The hand-over from the executor's thread to the worker: the newest pair and, but for a swap, no other."""

from __future__ import annotations

import math
import time
from collections import deque
from threading import Condition
from typing import TYPE_CHECKING, NamedTuple

from smtl_perception.camera.messages import RECENT_INFOS
from smtl_perception.camera.pairing import Pair, Pairer
from smtl_perception.camera.selection import CameraSelector
from smtl_perception.detection.external import DetectionMatcher
from smtl_perception.ros.input.rates import FrameClock
from smtl_perception.ros.settings import Settings

if TYPE_CHECKING:
    from smtl_perception.ros.input.serialised import SerialisedMessage

# During a swap and just after it, frames may queue for this long instead of being skipped.
_SWAP_S, _LONGEST_QUEUE_S = 3.0, 0.5
# A node that already skips more than this share of recent frames would never catch up.
_BUSY_SHARE, _RECENT_FRAMES = 0.25, 20


class ImagePair(NamedTuple):
    """A paired frame, still serialised. `time_s` grows from each to the next, whatever the stamps do."""

    colour: SerialisedMessage
    depth: SerialisedMessage | None
    time_s: float


class QueuedFrame(NamedTuple):
    """A shot, and which tasks are to answer it. While a detector is in use, the two sorts go apart."""

    shot: ImagePair
    info: SerialisedMessage | None
    whole_frame: bool
    per_box: bool
    detections: SerialisedMessage | None


class FrameQueue:
    """Pairs messages without reading them, and counts what becomes of them."""

    def __init__(self, settings: Settings) -> None:
        self.paired = self.skipped = self.matched = 0
        self.offset_s = math.nan
        self.pairer = Pairer(settings.pairing_slop_s, settings.pairing_wait_s)
        self.cameras = CameraSelector()
        self._settings = settings
        self._matcher: DetectionMatcher[ImagePair, SerialisedMessage] = DetectionMatcher(
            settings.detector_wait_s
        )
        self._clock = FrameClock()
        self._infos: deque[SerialisedMessage] = deque(maxlen=RECENT_INFOS)
        self._waiting: deque[ImagePair] = deque()
        self._skipped_share = 0.0
        self._detected: tuple[ImagePair, SerialisedMessage] | None = None
        self._has_detector = self._took_detected = self._closed = False
        self._detector_until_s = self._queue_until_s = self._boxed_time_s = -math.inf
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
                self._trust_detector()
            self._has_detector = expected

    def expect_swap(self) -> None:
        """Say that other work is about to slow the worker for a moment, which should cost no frame."""
        with self._changed:
            if self._skipped_share < _BUSY_SHARE:
                self._queue_until_s = time.monotonic() + _SWAP_S

    def add_colour(self, packet: SerialisedMessage) -> None:
        """Take a colour image."""
        with self._changed:
            followed = self.cameras.frame_id
            if not self.cameras.accepts_colour(packet.frame_id, packet.arrival_s):
                return
            if followed not in (None, packet.frame_id):
                self._forget_camera(followed)
            self._keep(self.pairer.add_colour(packet, packet.stamp_s, packet.arrival_s))
            self._changed.notify()

    def add_depth(self, packet: SerialisedMessage) -> None:
        """Take a depth image."""
        with self._changed:
            if self._is_own(packet):
                self._keep(self.pairer.add_depth(packet, packet.stamp_s, packet.arrival_s))
            if self._waiting:
                self._changed.notify()

    def add_info(self, packet: SerialisedMessage) -> None:
        """Take a calibration."""
        with self._changed:
            if self._is_own(packet):
                self._infos.append(packet)

    def add_detections(self, packet: SerialisedMessage) -> None:
        """Take a detector's boxes."""
        with self._changed:
            if not self._is_own(packet):
                return
            self._has_detector = True
            if shot := self._matcher.add_detections(packet, packet.stamp_s, packet.arrival_s):
                self._match(shot, packet)
                self._changed.notify()

    def take(self) -> QueuedFrame | None:
        """Wait for work. No task is offered a shot twice."""
        with self._changed:
            while not self._closed:
                now_s = time.monotonic()
                self._keep(self.pairer.poll(now_s))
                if work := self._next(now_s):
                    return work
                deadline_s = self.pairer.deadline_s
                self._changed.wait(None if deadline_s is None else deadline_s - now_s)
        return None

    def ignored_cameras(self) -> list[str]:
        """Name the cameras that publish on the same topic, and get no answers."""
        with self._changed:
            return self.cameras.ignored(time.monotonic())

    def close(self) -> None:
        """Make `take` return None from now on."""
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _is_own(self, packet: SerialisedMessage) -> bool:
        return self.cameras.accepts_other(packet.frame_id, packet.arrival_s)

    def _forget_camera(self, frame_id: str | None) -> None:
        self.pairer.restart()
        self._matcher.clear()
        self._waiting.clear()
        self._detected = None
        self._infos = deque((info for info in self._infos if info.frame_id != frame_id), RECENT_INFOS)

    def _keep(self, pairs: list[Pair]) -> None:
        for colour, depth in pairs:
            if depth:
                self.paired, self.offset_s = self.paired + 1, depth.stamp_s - colour.stamp_s
            self._make_room(colour.arrival_s)
            shot = ImagePair(colour, depth, self._clock.advance(colour.stamp_s, colour.arrival_s))
            self._waiting.append(shot)
            if self._has_detector and (
                found := self._matcher.add_frame(shot, colour.stamp_s, colour.arrival_s)
            ):
                self._match(shot, found)

    def _make_room(self, arrival_s: float) -> None:
        if self._waiting and arrival_s - self._waiting[0].colour.arrival_s > _LONGEST_QUEUE_S:
            self._queue_until_s = -math.inf
        skips = bool(self._waiting) and arrival_s >= self._queue_until_s
        self._skipped_share += (skips - self._skipped_share) / _RECENT_FRAMES
        if skips:
            self.skipped += len(self._waiting)
            self._waiting.clear()

    def _match(self, shot: ImagePair, detections: SerialisedMessage) -> None:
        self.matched += 1
        self._trust_detector()
        if shot.time_s > self._boxed_time_s:
            self._detected = shot, detections

    def _trust_detector(self) -> None:
        self._detector_until_s = time.monotonic() + 2 * self._settings.detector_wait_s

    def _next(self, now_s: float) -> QueuedFrame | None:
        shot = first = self._waiting[0] if self._waiting else None
        detections = None
        # When both sorts of work wait, they take turns.
        if self._detected and (shot is None or shot is self._detected[0] or not self._took_detected):
            (shot, detections), self._detected = self._detected, None
        if shot is None:
            return None
        self._took_detected = detections is not None
        if whole_frame := shot is first:
            self._waiting.popleft()
        if per_box := self._took_detected or now_s >= self._detector_until_s:
            self._boxed_time_s, self._detected = shot.time_s, None
        own = (info for info in reversed(self._infos) if info.stamp_s == shot.colour.stamp_s)
        return QueuedFrame(
            shot, next(own, self._infos[-1] if self._infos else None), whole_frame, per_box, detections
        )
