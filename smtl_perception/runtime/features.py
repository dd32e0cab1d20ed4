"""Computing every task's features for one frame, with each shared stage run once."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Box, Frame
from smtl_perception.camera.encodings import camera_of, encode
from smtl_perception.camera.regions import grown
from smtl_perception.runtime.engines import CompiledStage
from smtl_perception.runtime.network import StreamNetwork
from smtl_perception.runtime.task import CropSpec, Task
from smtl_perception.runtime.thread_pool import PoolJob, ThreadPool

# The pixels in a batch: enough to be worth a job, and few enough to stay in the processor's cache.
_BATCH_PIXELS = (9_000, 80_000)


class _Consumer(NamedTuple):
    """One stream of one task, and where its features lie in the task's rows."""

    task: str
    network: StreamNetwork
    columns: slice


class FeatureExtraction:
    """The network's work on one frame, as a job for each batch of pictures. Use it from one thread."""

    def __init__(self, pool: ThreadPool) -> None:
        self._pool = pool
        self._jobs: list[PoolJob] = []
        self._features: dict[str, Array] = {}
        self._batches_left: Counter[str] = Counter()
        self._finished: SimpleQueue[str | BaseException] = SimpleQueue()

    def start(self, tasks: Mapping[str, Task], frame: Frame, boxes: list[Box]) -> None:
        """Submit these tasks' work on these boxes, the largest pictures first."""
        consumers: dict[CropSpec, list[_Consumer]] = defaultdict(list)
        for name, task in tasks.items():
            for (spec, columns), network in zip(task.crop_specs, task.networks, strict=True):
                consumers[spec].append(_Consumer(name, network, columns))
            self._features[name] = np.empty((len(boxes), columns.stop), np.float32)
        for spec in sorted(consumers, key=lambda spec: -spec.pixels):
            # A task with few stages can then be decided while the others' still run.
            consumers[spec].sort(key=lambda consumer: len(consumer.network.stages))
            for rows in _batches(len(boxes), spec.pixels):
                self._batches_left.update(consumer.task for consumer in consumers[spec])
                self._jobs.append(
                    self._pool.submit(partial(self._run, frame, spec, consumers[spec], boxes[rows], rows))
                )

    def results(self) -> Iterator[tuple[str, Array]]:
        """Run the jobs that no other thread has begun, then yield each task's rows once they are whole."""
        for job in self._jobs:
            job.run_if_pending()
        yield from ((name, rows) for name, rows in self._features.items() if not self._batches_left[name])
        for _ in range(self._batches_left.total()):
            name = self._finished.get()
            if isinstance(name, BaseException):
                raise name
            self._batches_left[name] -= 1
            if not self._batches_left[name]:
                yield name, self._features[name]

    def _run(
        self, frame: Frame, spec: CropSpec, consumers: list[_Consumer], boxes: list[Box], rows: slice
    ) -> None:
        try:
            camera = camera_of(frame, per_box=spec.per_box)
            regions = [grown(box, spec.margin, frame.size) for box in boxes]
            pictures = np.array(
                [encode(frame, x, camera, spec.crop, spec.encoding, spec.size) for x in regions]
            )
            computed: dict[CompiledStage, Any] = {}
            for name, network, columns in consumers:
                self._features[name][rows, columns] = network.pool(network.run(pictures, computed))
                self._finished.put(name)
        except Exception as error:  # noqa: BLE001 - `results` raises it, on the caller's thread.
            self._finished.put(error)


def _batches(count: int, pixels: int) -> Iterator[slice]:
    """Yield ever smaller batches, so that the threads finish together."""
    fewest, most = (-(-limit // pixels) for limit in _BATCH_PIXELS)
    start = 0
    while start < count:
        end = start + min(most, max(fewest, (count - start + 2) // 3))
        yield slice(start, end)
        start = end
