"""The threads that decode frames, run the tasks and hand the results on."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Thread
from typing import Any, NamedTuple

from smtl_perception.camera.frame import Frame
from smtl_perception.camera.messages import to_frame
from smtl_perception.camera.pairing import Pair
from smtl_perception.detection.external import detected_boxes
from smtl_perception.errors import SmtlError
from smtl_perception.ros.input.frame_queue import FrameQueue, QueuedFrame
from smtl_perception.ros.input.rates import RateLimiter
from smtl_perception.ros.input.serialised import SerialisedMessage
from smtl_perception.ros.settings import Settings
from smtl_perception.ros.throttled_log import ThrottledLog
from smtl_perception.runtime.perception import Perception
from smtl_perception.tasks.answers import ObjectsAnswer, Result

_TIMINGS = 1000


class ProcessedFrame(NamedTuple):
    """A decoded frame, with the answers of the tasks that were due and the colour image's header.

    While a detector is in use, a frame may come twice: at once as a `whole_frame`, and after newer ones
    `per_box`. Each sort comes in order.
    """

    frame: Frame
    result: Result
    header: Any
    whole_frame: bool = True
    per_box: bool = True


Observer = Callable[[ProcessedFrame], None]


class FrameTiming(NamedTuple):
    """When a frame's answers went out, how long after its arrival, and how long the worker spent on it."""

    published_s: float
    latency_s: float
    busy_s: float


class InferenceWorker:
    """Answers an inbox's work until it closes.

    `publish` and then the `observers`, a list that may change, see each frame on one other thread, and must
    be quick. While there is an observer, even frames that no task is due for are decoded.
    """

    def __init__(
        self,
        inbox: FrameQueue,
        perception: Perception,
        settings: Settings,
        publish: Observer,
        observers: Sequence[Observer],
        notices: ThrottledLog,
    ) -> None:
        self.settings = settings
        self.answered = self.broken = 0
        self.boxes = ""
        self.timings: deque[FrameTiming] = deque(maxlen=_TIMINGS)
        self._inbox, self._perception, self._notices = inbox, perception, notices
        self._publish, self._observers = publish, observers
        self._limiter = RateLimiter()
        self._frame_id: str | None = None
        self._sender = ThreadPoolExecutor(1, "sender")
        self._sending: Future[None] | None = None
        self._thread = Thread(target=self._run, name="perception", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Finish the frame that is under way, and end the threads."""
        self._inbox.close()
        self._thread.join()
        self._sender.shutdown()

    def _run(self) -> None:
        while work := self._inbox.take():
            with self._notices.surviving("A frame was dropped"):
                try:
                    self._answer(work)
                except Exception:
                    self.broken += work.whole_frame
                    raise

    def _answer(self, work: QueuedFrame) -> None:
        start_s, settings = time.monotonic(), self.settings
        if work.shot.colour.frame_id != self._frame_id:
            self._frame_id = work.shot.colour.frame_id
            self._perception.reset()
        tasks = self._perception.tasks
        rates_hz = {
            name: settings.task(name).max_rate_hz
            for name, task in tasks.items()
            if (work.per_box if task.per_box else work.whole_frame)
        }
        due = self._limiter.due(rates_hz, work.shot.time_s)
        # The tracker sees every frame, so that ids do not depend on which tasks are due.
        is_tracked = work.per_box and any(task.per_box for task in tasks.values())
        if not (due or is_tracked or self._observers):
            return
        colour = work.shot.colour.open()
        depth, info = self._open(work.shot.depth, "Depth"), self._open(work.info, "camera_info")
        frame, warnings = to_frame(Pair(colour, depth), [info] if info else [])
        for warning in warnings:
            self._notices.warn(warning)
        seen = ProcessedFrame(
            frame, self._process(work, frame, due), colour.header, work.whole_frame, work.per_box
        )
        # Messages are built while the next frame is under way, and never more than one frame behind.
        previous = self._sending
        self._sending = self._sender.submit(self._send, seen, work, time.monotonic() - start_s)
        if previous:
            previous.result()

    def _open(self, packet: SerialisedMessage | None, name: str) -> Any:
        try:
            return packet.open() if packet else None
        except SmtlError as error:
            self._notices.warn(f"{name} is not used: {error}")
            return None

    def _process(self, work: QueuedFrame, frame: Frame, due: list[str]) -> Result:
        if detections := self._open(work.detections, "The detector's message"):
            boxes = detected_boxes(detections, frame.size, self.settings.max_objects)
            return self._perception.process_frame(frame, boxes, only=due)
        # A frame that runs ahead of its detections must not reach the tracker, which is still behind it.
        find_objects = work.per_box and self.settings.boxes != "detector"
        return self._perception.process_frame(frame, only=due, find_objects=find_objects)

    def _send(self, seen: ProcessedFrame, work: QueuedFrame, busy_s: float) -> None:
        with self._notices.surviving("Answers were not published"):
            self._publish(seen)
            if seen.result.tasks:
                self.answered += 1
                now_s = time.monotonic()
                self.timings.append(FrameTiming(now_s, now_s - work.shot.colour.arrival_s, busy_s))
        for answer in seen.result.tasks.values():
            if isinstance(answer, ObjectsAnswer) and answer.boxes:
                self.boxes = "detector" if answer.boxes == "given" else answer.boxes
        for observer in tuple(self._observers):
            with self._notices.surviving("A frame was not passed on"):
                observer(seen)
