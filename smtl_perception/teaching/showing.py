"""Showing a task one label, and choosing the frames that add something."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Box, Frame, checked_boxes, resize
from smtl_perception.camera.orientation import turned_box, turned_frame, turns_to_upright
from smtl_perception.datasets import Sample
from smtl_perception.defaults import DEFAULT_FPS
from smtl_perception.errors import SmtlError
from smtl_perception.teaching.frame_store import frames_by_label, write_pictures
from smtl_perception.teaching.update import TaskUpdate

_MOST_OBJECT_FRAMES, _MOST_ROOM_FRAMES = 200, 600
MOST_TASK_FRAMES = 4000
# Between two showings' times, so that nothing is smoothed from one into the next.
_PAUSE_S = 10.0
_THUMBNAIL = (12, 12)
# Mean differences between thumbnails, in levels of 255: a camera's noise, and another view altogether.
_NOISE, _NEW_VIEW = 2.0, 25.0
_MOVING_PERIOD_S = 0.2
# A still view is kept a few times too, so that there is something to calibrate on.
_STILL_PERIOD_S, _STILL_FRAMES = 0.4, 12


@contextmanager
def disk_errors(path: Path) -> Iterator[None]:
    """Report a full or closed disk as what it is."""
    try:
        yield
    except FileNotFoundError as error:
        raise SmtlError(
            f"{error.filename or path} has gone. Bring its folder back, and try again."
        ) from error
    except OSError as error:
        raise SmtlError(
            f"{error.filename or path}: cannot write there ({error.strerror}). Make room or allow writing, "
            "and try again. What was taught before is kept."
        ) from error


class Showing(AbstractContextManager["Showing"]):
    """Takes frames, from one thread at a time, until `finish`. Closed without that, it leaves no trace."""

    def __init__(self, update: TaskUpdate, label: str, cleanup: ExitStack) -> None:
        before = update.store.samples
        self.label, self.kind, self.frames = label, update.kind.name, 0
        self._per_box = update.kind.per_box
        most_frames = _MOST_OBJECT_FRAMES if self._per_box else _MOST_ROOM_FRAMES
        self.limit = min(most_frames, MOST_TASK_FRAMES - len(before))
        if self.limit < 1:
            raise SmtlError(
                f"{update.store.folder} has reached the limit of {MOST_TASK_FRAMES} frames. "
                "Forget a label, or teach a task of another name."
            )
        update.load_features(before, self.limit)
        cleanup.callback(update.discard_unlisted)
        self._update, self._thinner, self._samples = update, Thinner(), list[Sample]()
        self.dropped_labels = update.dropped_labels
        self._has_splits = any(sample.split for sample in before)
        # Rows may have been sorted, so the latest time need not be the last row's.
        times_s = [sample.time for sample in before if sample.time is not None]
        self._start_s = max(times_s) + _PAUSE_S if times_s else None if before else 0.0
        self._folder = update.store.begin_showing()
        self._stamp: float | None = None
        self._cleanup = cleanup.pop_all()
        self._is_open = True

    @property
    def needs_depth(self) -> bool:
        """Whether the task has an adapter that looks at depth."""
        return self._update.input.name != "rgb"

    @property
    def taught(self) -> dict[str, int]:
        """The frames of each of the task's labels, which include this showing's once it is learned."""
        return frames_by_label(self._update.store.samples)

    @property
    def is_full(self) -> bool:
        """Whether the showing has reached its limit, and so takes no more frames."""
        return self.frames >= self.limit

    def add(self, frame: Frame, box: Sequence[float] | None = None) -> bool:
        """Offer a frame, and say whether it was kept. An object's box defaults to the whole image."""
        self._require_open()
        region = (0, 0, *frame.size)
        if box is not None and self._per_box:
            (region,) = checked_boxes([box], frame.size)
        turns = turns_to_upright(frame.up) if self._update.kind.sees_upright else 0
        frame, region = turned_frame(frame, turns), turned_box(region, turns, frame.size)
        lacks_depth = self.needs_depth and (frame.depth_m is None or not frame.depth_m.any())
        if self.is_full or lacks_depth or not self._thinner.keeps(frame, region):
            return False
        try:
            with disk_errors(self._folder):
                self._keep(frame, region)
        except BaseException:
            self.close()
            raise
        return True

    def finish(self) -> Path:
        """Learn from the frames kept, and return the pack."""
        self._require_open()
        try:
            if not self.frames:
                needs = " This task needs depth." if self.needs_depth else ""
                raise SmtlError(f"No frame of {self.label!r} was kept, so nothing was taught.{needs}")
            with disk_errors(self._update.path):
                self._update.grow(self._folder, self._samples)
        finally:
            self.close()
        return self._update.path

    def close(self) -> None:
        """Discard the frames, unless they have been learned."""
        self._is_open = False
        self._cleanup.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _require_open(self) -> None:
        if not self._is_open:
            raise SmtlError(f"The showing of {self.label!r} has ended. Start another.")

    def _keep(self, frame: Frame, box: Box) -> None:
        image, depth = write_pictures(self._folder / f"{self.frames:04}", frame)
        # The table gives a box back as floats, and the fingerprint must be the same then.
        x0, y0, x1, y1 = map(float, box)
        sample = Sample(
            image,
            self.label,
            depth,
            group=self._folder.name,
            split="train" if self._has_splits else None,
            time=self._time_of(frame),
            box=(x0, y0, x1, y1) if self._per_box else None,
            intrinsics=frame.intrinsics,
        )
        self._update.add(sample)
        self._samples.append(sample)
        self._stamp, self.frames = frame.stamp, self.frames + 1

    def _time_of(self, frame: Frame) -> float | None:
        """Go on from the table's latest time, so that rows stay in order whatever the camera's clock does."""
        if not self._samples:
            return None if self._start_s is None else round(self._start_s, 4)
        last_s = self._samples[-1].time
        passed_s = 0.0 if frame.stamp is None or self._stamp is None else frame.stamp - self._stamp
        step_s = passed_s if passed_s > 1e-3 else 1 / DEFAULT_FPS
        return None if last_s is None else round(last_s + step_s, 4)


class Thinner:
    """Passes about five frames a second of a moving view, and only a few of a still one."""

    def __init__(self) -> None:
        self._thumbnail: Array | None = None
        self._stamp: float | None = None
        self._kept = 0

    def keeps(self, frame: Frame, box: Box) -> bool:
        """Say whether the box shows enough that the last frame kept did not."""
        thumbnail = resize(frame.rgb[box[1] : box[3], box[0] : box[2]], _THUMBNAIL).astype(np.float32)
        change = math.inf if self._thumbnail is None else np.abs(thumbnail - self._thumbnail).mean()
        passed_s = 0.0 if frame.stamp is None or self._stamp is None else frame.stamp - self._stamp
        # Where stamps are missing, frozen or have jumped back, the pictures alone decide.
        moved = change > (_NEW_VIEW if 0 < passed_s < _MOVING_PERIOD_S - 0.01 else _NOISE)
        if not moved and not (passed_s >= _STILL_PERIOD_S and self._kept < _STILL_FRAMES):
            return False
        self._thumbnail, self._stamp, self._kept = thumbnail, frame.stamp, self._kept + 1
        return True
