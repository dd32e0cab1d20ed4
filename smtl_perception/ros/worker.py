"""The two threads that take a frame from the queue to its published answers.

The thread `perception` decodes a frame and runs the tasks, while `publisher` publishes the frame before it.
The clock is read only for the timings in the diagnostics: rate limits follow the frames' own times.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Thread
from typing import Any, NamedTuple

from smtl_perception.camera import Box, Frame
from smtl_perception.detection.external import detected_boxes
from smtl_perception.errors import SmtlError
from smtl_perception.ros.input import FrameQueue
from smtl_perception.ros.input.decoder import FrameDecoder
from smtl_perception.ros.input.frame_queue import QueuedFrame
from smtl_perception.ros.input.rates import RateLimiter
from smtl_perception.ros.settings import Settings
from smtl_perception.ros.throttled_log import ThrottledLog
from smtl_perception.runtime import Perception
from smtl_perception.tasks import ObjectsAnswer, Result

_TIMINGS = 1000


class ProcessedFrame(NamedTuple):
    """A decoded frame, with the answers of the tasks that were due and the colour image's header.

    While a detector is in use, a frame may come twice: at once for the `whole_frame` tasks, and later for
    the `per_box` tasks. Each of the two sequences is in order.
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
    """Answers a queue's frames until it closes.

    `publish` and then the `observers`, a list that may change, see each frame on one other thread, and must
    be quick. While there is an observer, even frames that no task is due for are decoded.
    """

    def __init__(
        self,
        queue: FrameQueue,
        decoder: FrameDecoder,
        perception: Perception,
        settings: Settings,
        publish: Observer,
        observers: Sequence[Observer],
        warnings: ThrottledLog,
    ) -> None:
        self.settings = settings
        self.answered = self.broken = self.unusable_boxes = 0
        self.boxes = ""
        self.latest_frame: Frame | None = None
        self.timings: deque[FrameTiming] = deque(maxlen=_TIMINGS)
        self._queue, self._perception, self._warnings = queue, perception, warnings
        self._decoder, self._publish, self._observers = decoder, publish, observers
        self._limiter = RateLimiter()
        self._frame_id: str | None = None
        self._publisher_thread = ThreadPoolExecutor(1, "publisher")
        self._publishing: Future[None] | None = None
        self._thread = Thread(target=self._run, name="perception", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Finish the frame that is under way, and end the threads."""
        self._queue.close()
        self._thread.join()
        self._publisher_thread.shutdown()

    def _run(self) -> None:
        while queued := self._queue.take():
            with self._warnings.surviving("A frame was dropped"):
                try:
                    self._answer(queued)
                except Exception:
                    self.broken += queued.whole_frame
                    raise

    def _answer(self, queued: QueuedFrame) -> None:
        start_s = time.monotonic()
        if queued.pair.colour.frame_id != self._frame_id:  # Another camera has taken over.
            self._frame_id = queued.pair.colour.frame_id
            self._perception.reset()
        due = self._due_tasks(queued)
        # The tracker sees every frame, so that ids do not depend on which tasks are due.
        is_tracked = queued.per_box and self._has_per_box_task()
        is_needed = due or is_tracked or self._observers
        if not (is_needed or self._decoder.affects_later_frames(queued.pair.colour, self.settings)):
            return
        frame, header = self._decoder.decode(queued, self.settings)
        self.latest_frame = frame
        result = self._process(queued, frame, due)
        for problem in result.problems:
            self._warnings.warn(problem)
        processed = ProcessedFrame(frame, result, header, queued.whole_frame, queued.per_box)
        busy_s, previous = time.monotonic() - start_s, self._publishing
        self._publishing = self._publisher_thread.submit(self._publish_and_observe, processed, queued, busy_s)
        if previous:  # Publishing may fall one frame behind, and no further.
            previous.result()

    def _has_per_box_task(self) -> bool:
        return any(task.per_box for task in self._perception.tasks.values())

    def _due_tasks(self, queued: QueuedFrame) -> list[str]:
        rates_hz = {
            name: self.settings.task(name).max_rate_hz
            for name, task in self._perception.tasks.items()
            if (queued.per_box if task.per_box else queued.whole_frame)
        }
        return self._limiter.due(rates_hz, queued.pair.time_s)

    def _process(self, queued: QueuedFrame, frame: Frame, due: list[str]) -> Result:
        if (boxes := self._detected_boxes(queued, frame)) is not None:
            return self._perception.process_frame(frame, boxes, only=due)
        # A frame that runs ahead of its detections must not reach the tracker, which is still behind it.
        find_objects = queued.per_box and self.settings.boxes != "detector"
        if queued.per_box and not find_objects and self._has_per_box_task():
            self._warnings.warn("Tasks that need boxes say no_data: no usable boxes came from the detector.")
        return self._perception.process_frame(frame, only=due, find_objects=find_objects)

    def _detected_boxes(self, queued: QueuedFrame, frame: Frame) -> list[Box] | None:
        """Return the detector's boxes, or None if it gave none that can be used."""
        if queued.detections is None:
            return None
        try:
            message = queued.detections.deserialise()
        except SmtlError as error:
            self._warnings.warn(f"The detector's message is not used: {error}")
            return None
        found = detected_boxes(message, queued.pair.colour.frame_id, frame.size, self.settings.max_objects)
        self.unusable_boxes += found.unusable
        for problem in found.problems:
            self._warnings.warn(problem)
        return found.boxes

    def _publish_and_observe(self, processed: ProcessedFrame, queued: QueuedFrame, busy_s: float) -> None:
        with self._warnings.surviving("Answers were not published"):
            self._publish(processed)
            if processed.result.tasks:
                self.answered += 1
                now_s = time.monotonic()
                self.timings.append(FrameTiming(now_s, now_s - queued.pair.colour.arrival_s, busy_s))
        for answer in processed.result.tasks.values():
            if isinstance(answer, ObjectsAnswer) and answer.boxes:
                self.boxes = "detector" if answer.boxes == "given" else answer.boxes
        for observer in tuple(self._observers):
            with self._warnings.surviving("A frame was not passed on"):
                observer(processed)
