"""The frozen stages' outputs for every view of every sample, computed once and kept on disk."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from smtl_perception.arrays import Array
from smtl_perception.camera.encodings import camera_of, encode
from smtl_perception.camera.geometry import turn_to_ray
from smtl_perception.camera.regions import grown
from smtl_perception.datasets.sample import Sample
from smtl_perception.errors import SmtlError
from smtl_perception.fitting.augment import augmented
from smtl_perception.fitting.parallel import in_parallel
from smtl_perception.fitting.recipes import Augmentation
from smtl_perception.progress import Progress
from smtl_perception.runtime.trunk import Chain, Trunk
from smtl_perception.tasks.streams import Input


@dataclass(frozen=True)
class Views:
    """Which pictures are made of each sample. View 0 is the picture that serving would make."""

    input: Input
    per_box: bool
    count: int
    augmentation: Augmentation
    seed: int

    def draw(self, sample: Sample, index: int) -> tuple[list[Array], Array]:
        """Return each stream's pictures of a sample, and the rotation that each view shows."""
        frame = sample.load()
        box = sample.box_in(frame) if self.per_box else (0, 0, *frame.size)
        region = grown(box, self.input.margin, frame.size)
        camera = camera_of(frame, per_box=self.per_box)
        rng = np.random.default_rng([self.seed, index])
        changed = [augmented(frame, region, self.augmentation, rng) for _ in range(self.count - 1)]
        sources = [(frame, region), *((copy, (0, 0, *copy.size)) for copy, _ in changed)]
        pictures = [
            np.stack([encode(*source, stream.encoding, stream.size, camera) for source in sources])
            for stream in self.input.streams
        ]
        rotation = Rotation.from_quat(sample.quaternion_xyzw or (0, 0, 0, 1)).as_matrix()
        if self.input.rotations == "ray":
            rotation = turn_to_ray(box, frame.intrinsics).T @ rotation
        return pictures, np.stack([rotation, *(turn @ rotation for _, turn in changed)])


class Cache:
    """Arrays indexed by sample, then view.

    They come from the deployed int8 stages, so a task learns from the very numbers that it will be served.
    """

    def __init__(self, samples: Sequence[Sample], views: Views, trunk: Trunk, progress: Progress) -> None:
        self.chains = [trunk.frozen(stream) for stream in views.input.streams]
        self._progress = progress
        shape = len(samples), views.count
        self.rotations = np.empty((*shape, 3, 3), np.float32)
        self.features = _on_disk((*shape, views.input.length), np.float32)

        def look(index: int) -> tuple[Array, list[dict[str, Array]]]:
            pictures, self.rotations[index] = views.draw(samples[index], index)
            rows, kept = [], []
            for chain, batch in zip(self.chains, pictures, strict=True):
                outputs = chain.run(batch)
                rows.append(chain.pool(outputs))
                kept.append({stage: outputs[stage] for stage in _needed_again(chain)})
            return np.concatenate(rows, axis=1), kept

        self.activations = [
            {stage: _on_disk((len(samples), *x.shape), x.dtype) for stage, x in outputs.items()}
            for outputs in look(0)[1]
        ]

        def store(index: int) -> None:
            self.features[index], kept = look(index)
            for arrays, outputs in zip(self.activations, kept, strict=True):
                for stage, x in outputs.items():
                    arrays[stage][index] = x

        self._for_each_sample("Shared stages", store)

    def reals(self, stream: int, stage: str, index: Any) -> Array:
        """Return some of a frozen stage's cached outputs in fp32."""
        return self.chains[stream].networks[stage].grid.reals(self.activations[stream][stage][index])

    def refresh(self, chains: Sequence[Chain]) -> None:
        """Replace the frozen backbone's features by those of adapted chains."""

        def store(index: int) -> None:
            rows = [
                chain.pool(chain.resume({stage: x[index] for stage, x in arrays.items()}))
                for chain, arrays in zip(chains, self.activations, strict=True)
            ]
            self.features[index] = np.concatenate(rows, axis=1)

        self._for_each_sample("Adapted stages", store)

    def _for_each_sample(self, title: str, work: Callable[[int], None]) -> None:
        count = len(self.features)
        for _ in self._progress(title, in_parallel(work, range(count)), count):
            pass


def _needed_again(chain: Chain) -> set[str]:
    stream = chain.stream
    if not stream.adapted:
        return set()
    return {stream.shared[-1]} | {tap.stage for tap in stream.taps if tap.stage in stream.shared}


def _on_disk(shape: tuple[int, ...], dtype: Any) -> Array:
    """Return an array in a nameless temporary file, which not even a kill can leave behind."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    if size > shutil.disk_usage(tempfile.gettempdir()).free / 2:
        raise SmtlError(
            f"{tempfile.gettempdir()} has too little room for a training cache of {size >> 20} MiB. "
            "Free some, or set TMPDIR to a larger disk."
        )
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))
