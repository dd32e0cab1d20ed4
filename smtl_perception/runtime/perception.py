"""Every loaded task, run on one frame."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import msgspec
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.cutout import MAX_OBJECTS
from smtl_perception.camera.encodings import Crop, Encoding, camera_of, encode
from smtl_perception.camera.finder import BoxFinder
from smtl_perception.camera.frame import Frame
from smtl_perception.camera.regions import Box, checked_boxes, grown
from smtl_perception.camera.tracking import Tracker
from smtl_perception.runtime.backbone import load_backbone
from smtl_perception.runtime.lanes import Job, Lanes, one_thread_libraries
from smtl_perception.runtime.network import Network
from smtl_perception.runtime.task import Task, open_packs, read_pack
from smtl_perception.runtime.trunk import Chain, Trunk
from smtl_perception.tasks.answers import Answer, ObjectsAnswer, Result
from smtl_perception.tasks.kinds.base import Sighting

# The pixels in a batch: enough to be worth a job, and few enough to stay in the processor's cache.
_BATCH_PIXELS = (9_000, 80_000)

_Features = dict[tuple[str, int], Array]


class _View(NamedTuple):
    """Tasks with equal views see the same pixels, and so share their frozen stages."""

    per_box: bool
    margin: float
    crop: Crop
    encoding: Encoding
    size: tuple[int, int]


class Perception:
    """Answers every task for a frame.

    Frames come from one thread at a time. `prepare`, `put` and `remove` may be called from any other.
    """

    def __init__(
        self,
        tasks: Mapping[str, Task],
        trunk: Trunk,
        *,
        threads: int = 2,
        boxes: str = "auto",
        max_objects: int = MAX_OBJECTS,
    ) -> None:
        self._finder, self._tracker = BoxFinder(boxes, max_objects), Tracker()
        self.tasks = dict(tasks)
        self.precision, self.provider = trunk.precision, trunk.provider
        self.trunk, self._swapping = trunk, Lock()
        self._lanes = Lanes(threads)

    @classmethod
    def load(
        cls,
        paths: str | Path | Iterable[str | Path],
        *,
        threads: int = 2,
        precision: str = "auto",
        provider: str = "cpu",
        boxes: str = "auto",
        max_objects: int = MAX_OBJECTS,
        backbone: str | Path | None = None,
    ) -> Perception:
        """Load packs, given as files or folders. `boxes` says where boxes come from when a call has none."""
        packs = open_packs([paths] if isinstance(paths, str | os.PathLike) else paths)
        trunk = Trunk(load_backbone(backbone), precision, provider)
        tasks = {name: Task.activate(path, pack, trunk) for name, (path, pack) in packs.items()}
        return cls(tasks, trunk, threads=threads, boxes=boxes, max_objects=max_objects)

    def prepare(self, path: str | Path) -> Task:
        """Check a pack and make it ready for `put`. This is the slow part of a swap, and stops no frame."""
        pack = read_pack(Path(path))
        with self._swapping:
            return Task.activate(Path(path), pack, self.trunk)

    def put(self, name: str, task: Task) -> None:
        """Add or replace a task, from the next frame on."""
        with self._swapping:
            self.tasks = self.tasks | {name: task}

    def remove(self, name: str) -> None:
        """Drop a task, from the next frame on."""
        with self._swapping:
            self.tasks = {other: task for other, task in self.tasks.items() if other != name}

    @property
    def uses_depth(self) -> bool:
        """Whether depth can change any answer."""
        return any(task.needs_depth or task.per_box for task in self.tasks.values())

    def process(
        self,
        rgb: Any,
        depth: Any = None,
        stamp: float | None = None,
        intrinsics: Any = None,
        boxes: Any = None,
    ) -> Result:
        """Answer for HxWx3 uint8 colour, with depth as uint16 millimetres or float metres."""
        return self.process_frame(Frame.of(rgb, depth, stamp, intrinsics), boxes)

    def process_frame(self, frame: Frame, boxes: Any = None, only: Collection[str] | None = None) -> Result:
        """Answer for a checked frame, with all tasks or `only` some. Boxes are end-exclusive."""
        loaded = self.tasks
        tasks = {name: task for name, task in loaded.items() if only is None or name in only}
        given = None if boxes is None else checked_boxes(boxes, frame.size)
        has_depth = frame.depth_m is not None and self.uses_depth and bool(frame.depth_m.max() > 0)
        fed = {name: task for name, task in tasks.items() if has_depth or not task.needs_depth}
        with one_thread_libraries():
            # The whole-frame streams start first, so that finding boxes overlaps them.
            frame_jobs = self._start(frame, [(0, 0, *frame.size)], fed, per_box=False)
            source, things = "", None
            # Objects are followed even while their tasks are skipped, so that ids depend on no task's rate.
            if any(task.per_box for task in loaded.values()):
                source, things = self._finder.things(frame, given)
            if things is None:
                fed = {name: task for name, task in fed.items() if not task.per_box}
            found, extents = [x.box for x in things or []], [x.extent for x in things or []]
            box_jobs = self._start(frame, found, fed, per_box=True)
            sighting = Sighting(frame, found, extents, self._tracker.update(frame, found))
            for job in frame_jobs + box_jobs:
                job.take_over()
            # And they are decided first, while the helpers finish the last boxes.
            answers = {
                name: _decide(name, task, box_jobs if task.per_box else frame_jobs, sighting)
                for name, task in sorted(fed.items(), key=lambda item: item[1].per_box)
            }
        answers = {name: answers.get(name) or task.rule.no_data() for name, task in tasks.items()}
        return Result(frame.stamp, {name: _sourced(answer, source) for name, answer in answers.items()})

    def reset(self) -> None:
        """Forget earlier frames."""
        self._finder.reset()
        self._tracker.reset()
        for task in self.tasks.values():
            task.rule.reset()

    def close(self) -> None:
        """End the helper threads."""
        self._lanes.close()

    def _start(
        self, frame: Frame, boxes: list[Box], tasks: Mapping[str, Task], *, per_box: bool
    ) -> list[Job[_Features]]:
        return [
            self._lanes.start(partial(_look, frame, some, view, chains))
            for view, chains in _views(tasks).items()
            if view.per_box == per_box
            for some in _batches(boxes, view.size[0] * view.size[1])
        ]


def _views(tasks: Mapping[str, Task]) -> dict[_View, dict[tuple[str, int], Chain]]:
    views: dict[_View, dict[tuple[str, int], Chain]] = defaultdict(dict)
    for name, task in tasks.items():
        for index, chain in enumerate(task.chains):
            rule, stream = task.header.input, chain.stream
            views[_View(task.per_box, rule.margin, rule.crop, stream.encoding, stream.size)][name, index] = (
                chain
            )
    return views


def _decide(name: str, task: Task, jobs: list[Job[_Features]], sighting: Sighting) -> Answer:
    parts = [job.result() for job in jobs]
    if task.per_box and not sighting.boxes:
        return task.rule.decide(np.empty((0, task.header.input.length), np.float32), sighting)
    streams = [
        np.concatenate([part[name, index] for part in parts if (name, index) in part])
        for index in range(len(task.chains))
    ]
    return task.rule.decide(np.concatenate(streams, axis=1), sighting)


def _sourced(answer: Answer, source: str) -> Answer:
    return msgspec.structs.replace(answer, boxes=source) if isinstance(answer, ObjectsAnswer) else answer


def _batches(boxes: list[Box], pixels: int) -> Iterator[list[Box]]:
    """Yield ever smaller batches, so that the threads finish together."""
    fewest, most = (-(-limit // pixels) for limit in _BATCH_PIXELS)
    while boxes:
        count = min(most, max(fewest, (len(boxes) + 2) // 3))
        yield boxes[:count]
        boxes = boxes[count:]


def _look(frame: Frame, boxes: list[Box], view: _View, chains: Mapping[tuple[str, int], Chain]) -> _Features:
    camera = camera_of(frame, per_box=view.per_box)
    regions = [grown(box, view.margin, frame.size) for box in boxes]
    pictures = np.stack(
        [encode(frame, region, camera, view.crop, view.encoding, view.size) for region in regions]
    )
    done: dict[Network, Array] = {}
    return {key: chain.pool(chain.run(pictures, done)) for key, chain in chains.items()}
