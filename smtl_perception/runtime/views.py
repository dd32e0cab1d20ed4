"""Turning one frame into every task's features, as jobs for the lanes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.encodings import camera_of, encode
from smtl_perception.camera.frame import Frame
from smtl_perception.camera.regions import Box, grown
from smtl_perception.runtime.lanes import Job, Lanes
from smtl_perception.runtime.network import Network
from smtl_perception.runtime.task import Task, View
from smtl_perception.runtime.trunk import Chain

# The pixels in a batch: enough to be worth a job, and few enough to stay in the processor's cache.
_BATCH_PIXELS = (9_000, 80_000)


class _Reader(NamedTuple):
    """One stream of one task, and where its features lie in the task's rows."""

    task: str
    chain: Chain
    columns: slice


class Look:
    """The work on one frame. Use it from one thread."""

    def __init__(self, frame: Frame, lanes: Lanes, *, has_one_view: bool) -> None:
        self._frame, self._lanes, self._has_one_view = frame, lanes, has_one_view
        self._jobs: list[Job] = []
        self._features: dict[str, Array] = {}
        self._parts_left: Counter[str] = Counter()
        self._finished: SimpleQueue[str | BaseException] = SimpleQueue()

    def start(self, tasks: Mapping[str, Task], boxes: list[Box]) -> None:
        """Offer the lanes these tasks' work on these boxes, the largest pictures first."""
        readers: dict[View, list[_Reader]] = defaultdict(list)
        for name, task in tasks.items():
            for (view, columns), chain in zip(task.views, task.chains, strict=True):
                readers[view].append(_Reader(name, chain, columns))
            self._features[name] = np.empty((len(boxes), columns.stop), np.float32)
        for view in sorted(readers, key=lambda view: -view.pixels):
            # A task with few stages can then be decided while the others' still run.
            readers[view].sort(key=lambda reader: len(reader.chain.networks))
            is_alone = self._has_one_view and len(boxes) == 1
            for rows in _batches(len(boxes), view.pixels):
                self._parts_left.update(reader.task for reader in readers[view])
                work = partial(self._run, view, readers[view], boxes[rows], rows, spread=is_alone)
                self._jobs.append(Job(work) if is_alone else self._lanes.start(work))

    def features(self) -> Iterator[tuple[str, Array]]:
        """Do what no lane has begun, then yield each task's rows as soon as they are whole."""
        for job in self._jobs:
            job.take_over()
        yield from ((name, rows) for name, rows in self._features.items() if not self._parts_left[name])
        for _ in range(self._parts_left.total()):
            name = self._finished.get()
            if isinstance(name, BaseException):
                raise name
            self._parts_left[name] -= 1
            if not self._parts_left[name]:
                yield name, self._features[name]

    def _run(
        self, view: View, readers: list[_Reader], boxes: list[Box], rows: slice, *, spread: bool
    ) -> None:
        frame = self._frame
        try:
            camera = camera_of(frame, per_box=view.per_box)
            regions = [grown(box, view.margin, frame.size) for box in boxes]
            pictures = np.array(
                [encode(frame, x, camera, view.crop, view.encoding, view.size) for x in regions]
            )
            done: dict[Network, Array] = {}
            for name, chain, columns in readers:
                self._features[name][rows, columns] = chain.pool(chain.run(pictures, done, spread=spread))
                self._finished.put(name)
        except Exception as error:  # noqa: BLE001 - `features` raises it, on the caller's thread.
            self._finished.put(error)


def _batches(count: int, pixels: int) -> Iterator[slice]:
    """Yield ever smaller batches, so that the threads finish together."""
    fewest, most = (-(-limit // pixels) for limit in _BATCH_PIXELS)
    start = 0
    while start < count:
        end = start + min(most, max(fewest, (count - start + 2) // 3))
        yield slice(start, end)
        start = end
