"""A showing, fed from the node's frames on a thread of its own so that answers keep flowing."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Condition, Thread
from typing import TYPE_CHECKING

from smtl_perception.camera.regions import Box, most_central
from smtl_perception.detection.finder import ObjectFinder
from smtl_perception.errors import SmtlError
from smtl_perception.ros.settings import Settings
from smtl_perception.ros.throttled_log import explanation
from smtl_perception.ros.worker import ProcessedFrame
from smtl_perception.tasks.answers import ObjectsAnswer

if TYPE_CHECKING:
    from smtl_perception.teaching.showing import Showing

LONGEST_S = 600.0
# Few, since whatever waits here at the stop delays the new pack.
_WAITING_FRAMES = 4
# The node may only just have subscribed to depth, so a camera is taken to have none only after this long.
_DEPTH_PATIENCE_S = 1.5


class Recorder:
    """Runs until it is ended, its time is up or the showing is full, and then learns."""

    def __init__(
        self,
        task: str,
        showing: Showing,
        settings: Settings,
        seconds: float,
        run: Callable[[Path], None],
        ended: Callable[[Recorder], None],
    ) -> None:
        self.task, self.showing = task, showing
        self.outcome, self.failure = "", False
        self._run_pack, self._ended = run, ended
        self._finder = ObjectFinder(settings.boxes.replace("detector", "auto"), settings.max_objects)
        self._deadline_s = time.monotonic() + (seconds or LONGEST_S)
        self._waiting: deque[ProcessedFrame] = deque(maxlen=_WAITING_FRAMES)
        self._changed = Condition()
        self._learn = True
        self._arrived = self._with_object = 0
        self._has_detector = False
        self._thread = Thread(target=self._work, name="teaching", daemon=True)
        self.start = self._thread.start

    @property
    def is_running(self) -> bool:
        """Whether there is no outcome yet."""
        return self._thread.is_alive()

    def see(self, seen: ProcessedFrame) -> None:
        """Take a frame, at once. When frames come faster than they are kept, the oldest gives way."""
        is_own_sort = seen.per_box if self.showing.kind == "objects" else seen.whole_frame
        with self._changed:
            if is_own_sort and time.monotonic() < self._deadline_s:
                self._waiting.append(seen)
                self._changed.notify()

    def end(self, *, learn: bool) -> None:
        """Take no more frames, and wait for the outcome."""
        with self._changed:
            self._learn, self._deadline_s = learn, -math.inf
            self._changed.notify()
        self._thread.join()

    def _work(self) -> None:
        try:
            with self.showing:
                for seen in self._alike_in_depth():
                    self._offer(seen)
                    if self.showing.is_full:
                        break
                self.outcome = self._finish() if self._learn else f"{self.showing.label!r} was not taught."
        except Exception as error:  # noqa: BLE001 - whoever stops the showing is told.
            self.outcome, self.failure = explanation(error), True
        self._ended(self)

    def _frames(self) -> Iterator[ProcessedFrame]:
        while True:
            with self._changed:
                while not self._waiting and (left_s := self._deadline_s - time.monotonic()) > 0:
                    self._changed.wait(left_s)
                if not self._waiting or not self._learn:
                    return
                seen = self._waiting.popleft()
            self._arrived += 1
            yield seen

    def _alike_in_depth(self) -> Iterator[ProcessedFrame]:
        """Yield only frames with depth, if the camera has any: the others would give other boxes."""
        held: list[ProcessedFrame] = []
        has_depth, decided_s = False, math.inf
        for seen in self._frames():
            decided_s = min(decided_s, time.monotonic() + _DEPTH_PATIENCE_S)
            if seen.frame.depth_m is not None:
                has_depth, held = True, []
                yield seen
            elif not has_depth:
                held.append(seen)
                if time.monotonic() >= decided_s:
                    yield from held
                    held = []
        yield from held if self._learn else ()

    def _offer(self, seen: ProcessedFrame) -> None:
        if self.showing.kind != "objects":
            self.showing.add(seen.frame)
        elif box := most_central(self._boxes(seen), seen.frame.size):
            self._with_object += 1
            self.showing.add(seen.frame, box)

    def _boxes(self, seen: ProcessedFrame) -> list[Box]:
        """Return the boxes that the task will be asked about, though no task may have asked for them yet."""
        for answer in seen.result.tasks.values():
            if isinstance(answer, ObjectsAnswer) and answer.status == "known":
                self._has_detector |= answer.boxes == "given"
                return [found.box for found in answer.objects]
        detections = None if self._has_detector else self._finder.find(seen.frame)[1]
        return [detection.box for detection in detections or []]

    def _finish(self) -> str:
        showing = self.showing
        if not self._arrived:
            raise SmtlError(
                "No frames arrived, so nothing was taught. Check that the camera runs and that the node is "
                "active; the node's log says what it lacks."
            )
        if showing.kind == "objects" and not self._with_object:
            raise SmtlError(
                f"No object was found in {self._arrived} frames, so nothing was taught. Stand it on a table "
                "or the floor, or start the node with boxes:=image."
            )
        self._run_pack(showing.finish())
        limit = ", which is the limit" if showing.is_full else ""
        return f"{self.task} has learned {showing.label!r} from {showing.frames} frames{limit}."
