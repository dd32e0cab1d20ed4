"""What a user would deploy instead: a network of its own for each task and stream."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from smtl_perception.arrays import Array
from smtl_perception.benchmark.speed.engines import ENGINES, Forward, ThreadLayout
from smtl_perception.camera import Box, Frame, checked_boxes
from smtl_perception.camera.encodings import DEPTH_ENCODINGS, camera_of, encode
from smtl_perception.camera.regions import grown
from smtl_perception.detection import ObjectFinder, Tracker
from smtl_perception.model import InputSpec, Pack, Stream
from smtl_perception.tasks import KINDS, Observation, Result
from smtl_perception.tasks.base import Rule


class PeerFiles(NamedTuple):
    """A fine-tuned task: a pack of its head alone, and each stream's network by the suffix of its format."""

    head: Path
    networks: list[dict[str, Path]]


class PeerTask(NamedTuple):
    """A task's decision rule, its input, and a network for each stream."""

    rule: Rule[Any]
    per_box: bool
    input: InputSpec
    networks: list[Forward]


class Peer:
    """Answers as `Perception` does, with the same code before and after the networks.

    `batch` is the number of boxes in every frame, if the layout batches them. With `default_input`, the
    networks get the default packs' crop and normals in place of the paper's slower input.
    """

    def __init__(
        self,
        exports: Mapping[str, PeerFiles],
        engine: str,
        layout: ThreadLayout,
        batch: int = 1,
        *,
        default_input: bool = False,
    ) -> None:
        self._batch = batch if layout.batched else 1
        self._pool = ThreadPoolExecutor(layout.parallel_passes) if layout.parallel_passes > 1 else None
        self._finder, self._tracker, self.tasks = ObjectFinder(), Tracker(), {}
        library = ENGINES[engine]
        for name, export in exports.items():
            pack = Pack.read(export.head)
            kind, streams = KINDS[pack.header.kind], pack.header.input
            networks = [
                library.open(files[library.suffix], stream, self._batch if kind.per_box else 1, layout)
                for files, stream in zip(export.networks, streams.streams, strict=True)
            ]
            self.tasks[name] = PeerTask(
                kind.rule(kind.head.load(pack)),
                kind.per_box,
                with_default_input(streams) if default_input else streams,
                networks,
            )

    def process(self, rgb: Any, depth: Any, stamp: float | None, intrinsics: Any, boxes: Any) -> Result:
        """Answer for a caller's arrays."""
        return self.process_frame(Frame.of(rgb, depth, stamp, intrinsics), boxes)

    def process_frame(self, frame: Frame, boxes: Any) -> Result:
        """Answer for a checked frame, which has every task's input, and at least one box."""
        given = checked_boxes(boxes, frame.size)
        # A frame's tasks come first, and are decided while the boxes still run.
        order = sorted(self.tasks, key=lambda name: self.tasks[name].per_box)
        jobs = {name: self._start(self.tasks[name], frame, given) for name in order}
        findings = self._finder.find(frame, given)
        observation = Observation(frame, findings, self._tracker.update(frame, given))
        answers = {}
        for name, streams in jobs.items():
            features = np.hstack([np.vstack(list(batches)) for batches in streams])
            answers[name] = self.tasks[name].rule.decide(features, observation)
        return Result(frame.stamp, answers)

    def close(self) -> None:
        """End the helper threads; later frames run on the caller's."""
        if self._pool:
            self._pool.shutdown()
            self._pool = None

    def _start(self, task: PeerTask, frame: Frame, boxes: list[Box]) -> list[Iterator[Array]]:
        regions = boxes if task.per_box else [(0, 0, *frame.size)]
        batches = [regions[start : start + self._batch] for start in range(0, len(regions), self._batch)]
        run = self._pool.map if self._pool else map
        return [run(partial(_features, task, index, frame), batches) for index in range(len(task.networks))]


def with_default_input(streams: InputSpec) -> InputSpec:
    """Swap the paper's thumbnail and Surface++, which nobody would deploy, for the default packs' input."""
    swapped = (
        replace(s, encoding="normals") if s.encoding in DEPTH_ENCODINGS else s for s in streams.streams
    )
    return replace(streams, crop="stretch", streams=tuple(swapped))


def picture_of(frame: Frame, box: Box, streams: InputSpec, stream: Stream, *, per_box: bool) -> Array:
    """Return what one stream sees of a box or, for a task of whole frames, of the frame."""
    region = grown(box if per_box else (0, 0, *frame.size), streams.margin, frame.size)
    camera = camera_of(frame, per_box=per_box)
    return encode(frame, region, camera, streams.crop, stream.encoding, stream.size)


def _features(task: PeerTask, index: int, frame: Frame, boxes: list[Box]) -> Array:
    stream = task.input.streams[index]
    pictures = np.stack([picture_of(frame, box, task.input, stream, per_box=task.per_box) for box in boxes])
    maps, (tap,) = task.networks[index](pictures), stream.taps
    features: Array = tap.pool(maps, tap.averaging(*maps.shape[1:3]))
    return features
