"""Every loaded task, run on one camera's frames."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from threading import Lock
from typing import Any

from msgspec.structs import replace

from smtl_perception.camera import Frame, checked_boxes
from smtl_perception.camera.depth import has_reading
from smtl_perception.camera.orientation import turned_box, turned_frame, turns_to_upright
from smtl_perception.detection import MAX_OBJECTS, ObjectFinder, Tracker
from smtl_perception.memory import return_freed_memory
from smtl_perception.runtime.backbone import Backbone
from smtl_perception.runtime.engines import Engine
from smtl_perception.runtime.engines.onnx.engine import OnnxEngine
from smtl_perception.runtime.features import FeatureExtraction
from smtl_perception.runtime.task import Task, open_packs, read_pack
from smtl_perception.runtime.thread_pool import ThreadPool
from smtl_perception.runtime.trunk import Trunk
from smtl_perception.tasks import ObjectsAnswer, Observation, Result


class CameraTask:
    """One camera's view of a task: the shared, immutable `task`, and a `rule` that is this camera's alone."""

    def __init__(self, task: Task) -> None:
        self.task, self.header = task, task.header
        self.kind, self.per_box = task.kind.name, task.kind.per_box
        self.rule = task.kind.rule(task.head)


class Perception:
    """Answers every task for one camera, and holds all that is remembered from frame to frame.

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
        self.tasks = {name: CameraTask(task) for name, task in tasks.items()}
        self.trunk, self.precision, self.provider = trunk, trunk.engine.precision, trunk.engine.provider
        self._finder, self._tracker = ObjectFinder(boxes, max_objects), Tracker()
        self._pool, self._swapping = ThreadPool(threads), Lock()

    @classmethod
    def load(
        cls,
        paths: str | Path | Iterable[str | Path] | Mapping[str, Path],
        *,
        threads: int = 2,
        precision: str = "auto",
        provider: str = "cpu",
        boxes: str = "auto",
        max_objects: int = MAX_OBJECTS,
        backbone: str | Path | None = None,
        engine: Engine | None = None,
    ) -> Perception:
        """Load packs, given as files or folders, or by their tasks' names.

        `boxes` says where boxes come from when a call has none. An `engine` takes the place of ONNX Runtime,
        with its `precision` and `provider`.
        """
        if isinstance(paths, Mapping):
            packs = {name: (file, read_pack(file)) for name, file in paths.items()}
        else:
            packs = open_packs([paths] if isinstance(paths, str | os.PathLike) else paths)
        trunk = Trunk(Backbone(backbone), engine or OnnxEngine(precision, provider))
        tasks = {name: Task.compile(path, pack, trunk) for name, (path, pack) in packs.items()}
        return_freed_memory()
        return cls(tasks, trunk, threads=threads, boxes=boxes, max_objects=max_objects)

    def for_another_camera(self, **options: Any) -> Perception:
        """Share the loaded tasks, but no track, filter or threshold. `options` are the constructor's."""
        return Perception(
            {name: camera_task.task for name, camera_task in self.tasks.items()}, self.trunk, **options
        )

    def prepare(self, path: str | Path) -> CameraTask:
        """Check a pack and make it ready for `put`. This is the slow part of a swap, and stops no frame."""
        return CameraTask(Task.compile(Path(path), read_pack(Path(path)), self.trunk))

    def put(self, name: str, task: CameraTask) -> None:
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
        return any(camera_task.task.needs_depth or camera_task.per_box for camera_task in self.tasks.values())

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

    def process_frame(
        self,
        frame: Frame,
        boxes: Any = None,
        only: Collection[str] | None = None,
        *,
        find_objects: bool = True,
    ) -> Result:
        """Answer for a checked frame, with all tasks or `only` some. Boxes are end-exclusive.

        Without `find_objects`, the tracker does not see the frame and per-box tasks say `no_data`. That lets
        whole-frame tasks run ahead of a slow detector.
        """
        loaded = self.tasks
        asked = {name: camera_task for name, camera_task in loaded.items() if only is None or name in only}
        given = None if boxes is None else checked_boxes(boxes, frame.size)
        has_depth = frame.depth_m is not None and self.uses_depth and has_reading(frame.depth_m)
        runnable = {
            name: camera_task.task
            for name, camera_task in asked.items()
            if has_depth or not camera_task.task.needs_depth
        }

        # The whole-frame tasks start first, so that finding objects overlaps them.
        extraction = FeatureExtraction(self._pool)
        self._start_frame_tasks(extraction, frame, runnable)
        observation = Observation(frame)
        # Objects are tracked even while their tasks are skipped, so that ids depend on no task's rate.
        if find_objects and any(camera_task.per_box for camera_task in loaded.values()):
            findings = self._finder.find(frame, given)
            found, turns = [detection.box for detection in findings.detections], findings.quarter_turns
            if not findings.problem and (tasks := {n: x for n, x in runnable.items() if x.kind.per_box}):
                extraction.start(
                    tasks, turned_frame(frame, turns), [turned_box(x, turns, frame.size) for x in found]
                )
            observation = Observation(frame, findings, self._tracker.update(frame, found))

        decided = {name: asked[name].rule.decide(rows, observation) for name, rows in extraction.results()}
        answers, findings = {}, observation.findings
        for name, camera_task in asked.items():
            answer = decided.get(name) or camera_task.rule.no_data()
            answers[name] = (
                replace(answer, boxes=findings.source) if isinstance(answer, ObjectsAnswer) else answer
            )
        problems = [*frame.problems, findings.problem]
        if starved := sorted(asked.keys() - runnable.keys()):
            problems.append(f"The frame has no depth, so these tasks say no_data: {', '.join(starved)}.")
        return Result(frame.stamp, answers, tuple(filter(None, problems)), findings)

    def _start_frame_tasks(
        self, extraction: FeatureExtraction, frame: Frame, tasks: Mapping[str, Task]
    ) -> None:
        """These go by `frame.up` alone. What the finder works out would make them depend on other tasks."""
        turns = turns_to_upright(frame.up)
        by_turns: dict[int, dict[str, Task]] = defaultdict(dict)
        for name, task in tasks.items():
            if not task.kind.per_box:
                by_turns[turns if task.kind.sees_upright else 0][name] = task
        for turns, alike in by_turns.items():
            seen = turned_frame(frame, turns)
            extraction.start(alike, seen, [(0, 0, *seen.size)])

    def reset(self) -> None:
        """Forget earlier frames."""
        self._finder.reset()
        self._tracker.reset()
        for camera_task in self.tasks.values():
            camera_task.rule.reset()

    def close(self) -> None:
        """End the helper threads."""
        self._pool.close()
