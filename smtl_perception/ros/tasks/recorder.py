"""A showing, fed from the node's frames on a thread of its own so that answers keep flowing."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from threading import Condition, Thread
from typing import TYPE_CHECKING

from smtl_perception.camera.orientation import up_for
from smtl_perception.camera.regions import most_central
from smtl_perception.detection import Findings, ObjectFinder
from smtl_perception.errors import SmtlError
from smtl_perception.ros.settings import Settings
from smtl_perception.ros.throttled_log import explanation
from smtl_perception.ros.worker import ProcessedFrame
from smtl_perception.tasks import KINDS

if TYPE_CHECKING:
    from smtl_perception.teaching import Showing

LONGEST_S = 600.0
# Few, since whatever waits here at the stop delays the new pack.
_WAITING_FRAMES = 4
# The node may only just have subscribed to depth, so a camera is taken to have none only after this long.
_DEPTH_PATIENCE_S = 1.5


class TeachingRecorder:
    """Runs until it is ended, its time is up or the showing is full, and then learns."""

    def __init__(
        self,
        task: str,
        showing: Showing,
        settings: Settings,
        seconds: float,
        run: Callable[[Path], None],
        ended: Callable[[TeachingRecorder], None],
    ) -> None:
        self.task, self.showing = task, showing
        self.outcome, self.failure = "", False
        self._per_box = KINDS[showing.kind].per_box
        self._run_pack, self._ended = run, ended
        self._finder = ObjectFinder(settings.own_boxes, settings.max_objects)
        self._deadline_s = time.monotonic() + (seconds or LONGEST_S)
        self._waiting: deque[ProcessedFrame] = deque(maxlen=_WAITING_FRAMES)
        self._changed = Condition()
        self._learn = True
        self._arrived = self._with_object = 0
        self._has_detector = False
        self._thread = Thread(target=self._record, name="teaching", daemon=True)
        self.start = self._thread.start

    @property
    def is_running(self) -> bool:
        """Whether there is no outcome yet."""
        return self._thread.is_alive()

    def observe(self, processed: ProcessedFrame) -> None:
        """Take a frame, at once. When frames come faster than they are kept, the oldest gives way."""
        is_for_this_kind = processed.per_box if self._per_box else processed.whole_frame
        with self._changed:
            if is_for_this_kind and time.monotonic() < self._deadline_s:
                self._waiting.append(processed)
                self._changed.notify()

    def end(self, *, learn: bool) -> None:
        """Take no more frames, and wait for the outcome."""
        with self._changed:
            self._learn, self._deadline_s = learn, -math.inf
            self._changed.notify()
        self._thread.join()

    def _record(self) -> None:
        try:
            with self.showing:
                for processed in self._frames_with_consistent_depth():
                    self._offer(processed)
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
                processed = self._waiting.popleft()
            self._arrived += 1
            yield processed

    def _frames_with_consistent_depth(self) -> Iterator[ProcessedFrame]:
        """Yield only frames with depth, if the camera has any: the others would give other boxes."""
        held: list[ProcessedFrame] = []
        has_depth, decided_s = False, math.inf
        for processed in self._frames():
            decided_s = min(decided_s, time.monotonic() + _DEPTH_PATIENCE_S)
            if processed.frame.depth_m is not None:
                has_depth, held = True, []
                yield processed
            elif not has_depth:
                held.append(processed)
                if time.monotonic() >= decided_s:
                    yield from held
                    held = []
        yield from held if self._learn else ()

    def _offer(self, processed: ProcessedFrame) -> None:
        if not self._per_box:
            self.showing.add(processed.frame)
            return
        frame, findings = processed.frame, self._findings(processed)
        if box := most_central((found.box for found in findings.detections), frame.size):
            self._with_object += 1
            self.showing.add(replace(frame, up=up_for(findings.quarter_turns)), box)

    def _findings(self, processed: ProcessedFrame) -> Findings:
        """Return the objects that the task will be asked about, even if no task has asked for them yet."""
        findings = processed.result.findings
        self._has_detector |= findings.source == "given"
        return findings if findings.source or self._has_detector else self._finder.find(processed.frame)

    def _finish(self) -> str:
        showing = self.showing
        if not self._arrived:
            raise SmtlError(
                "No frames arrived, so nothing was taught. Check that the camera runs and that the node is "
                "active; the node's log says what it lacks."
            )
        if self._per_box and not self._with_object:
            raise SmtlError(
                f"No object was found in {self._arrived} frames, so nothing was taught. Stand it on a table "
                "or the floor, or start the node with boxes:=image."
            )
        self._run_pack(showing.finish())
        limit = ", which is the limit" if showing.is_full else ""
        return f"{self.task} has learned {showing.label!r} from {showing.frames} frames{limit}."
