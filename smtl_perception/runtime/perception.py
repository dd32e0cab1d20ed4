"""Every loaded task, run on one frame."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from threading import Lock
from typing import Any

import msgspec

from smtl_perception.camera.boxes.cutout import MAX_OBJECTS
from smtl_perception.camera.boxes.finder import BoxFinder
from smtl_perception.camera.boxes.tracking import Tracker
from smtl_perception.camera.depth import has_reading
from smtl_perception.camera.frame import Frame
from smtl_perception.camera.regions import checked_boxes
from smtl_perception.runtime.backbone import Backbone
from smtl_perception.runtime.lanes import Lanes
from smtl_perception.runtime.memory import return_freed_memory
from smtl_perception.runtime.task import Task, open_packs, read_pack, views_of
from smtl_perception.runtime.trunk import Trunk
from smtl_perception.runtime.views import Look
from smtl_perception.tasks.answers import Answer, ObjectsAnswer, Result
from smtl_perception.tasks.kinds.base import Sighting
from smtl_perception.tasks.pack import Header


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
        # One picture gives the other threads nothing to run beside it, so they share its convolutions.
        spread = threads if _see_the_same(pack.header for _, pack in packs.values()) else 1
        trunk = Trunk(Backbone(backbone), precision, provider, spread)
        tasks = {name: Task.activate(path, pack, trunk) for name, (path, pack) in packs.items()}
        return_freed_memory()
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
            if not _see_the_same(other.header for other in self.tasks.values()):
                self.trunk.narrow(chain for other in self.tasks.values() for chain in other.chains)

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
        has_depth = frame.depth_m is not None and self.uses_depth and has_reading(frame.depth_m)
        fed = {name: task for name, task in tasks.items() if has_depth or not task.needs_depth}
        # The whole-frame streams start first, so that finding boxes overlaps them.
        look = Look(frame, self._lanes, has_one_view=self.trunk.threads > 1)
        look.start({name: task for name, task in fed.items() if not task.per_box}, [(0, 0, *frame.size)])
        source, sighting = "", Sighting(frame, [], [], [])
        # Objects are followed even while their tasks are skipped, so that ids depend on no task's rate.
        if any(task.per_box for task in loaded.values()):
            source, things = self._finder.things(frame, given)
            found, extents = [x.box for x in things or []], [x.extent for x in things or []]
            if things is not None:
                look.start({name: task for name, task in fed.items() if task.per_box}, found)
            sighting = Sighting(frame, found, extents, self._tracker.update(frame, found))
        answers = {name: fed[name].rule.decide(rows, sighting) for name, rows in look.features()}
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


def _see_the_same(headers: Iterable[Header]) -> bool:
    return len({view for header in headers for view in views_of(header)}) == 1


def _sourced(answer: Answer, source: str) -> Answer:
    return msgspec.structs.replace(answer, boxes=source) if isinstance(answer, ObjectsAnswer) else answer
