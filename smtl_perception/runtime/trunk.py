"""The trunk: the backbone's frozen stages, which all tasks share, and on which each task's own are built."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from threading import Lock

import msgspec

from smtl_perception.arrays import Array, Tensors
from smtl_perception.model import Stream
from smtl_perception.model.methods.base import Method
from smtl_perception.runtime.engines import CompiledStage, Engine, Ranges
from smtl_perception.runtime.engines.onnx.engine import OnnxEngine
from smtl_perception.runtime.network import StreamNetwork

RANGES_VERSION = 1


def ranges_file(version: int) -> Path:
    """Return where a version of the frozen stages' int8 ranges is kept. A released one never changes."""
    return Path(__file__).with_name(f"ranges_v{version}.json")


@cache
def shared_ranges(version: int) -> dict[str, dict[str, tuple[float, float]]]:
    """Return the frozen stages' ranges for each encoding. No task has a say in them."""
    content = ranges_file(version).read_bytes()
    return msgspec.json.decode(content, type=dict[str, dict[str, tuple[float, float]]])


class Trunk:
    """Builds stream networks with one engine, and compiles each frozen stage once. It is thread-safe."""

    def __init__(self, backbone: Mapping[str, Array], engine: Engine | None = None) -> None:
        self.weights, self.engine = backbone, engine or OnnxEngine()
        self._frozen: dict[tuple[str, str, int], CompiledStage] = {}
        self._lock = Lock()

    @cached_property
    def weights_in_memory(self) -> Tensors:
        """All the weights in memory, for training."""
        return dict(self.weights)

    def frozen(self, stream: Stream, version: int = RANGES_VERSION) -> StreamNetwork:
        """Return a stream through the plain backbone."""
        return StreamNetwork(stream, self._frozen_stages(stream.encoding, stream.stages, version))

    def adapted(
        self, stream: Stream, method: Method, adapter: Tensors, ranges: Ranges, version: int = RANGES_VERSION
    ) -> StreamNetwork:
        """Return a stream with its adapter folded into its own stages."""
        every_range = {**shared_ranges(version)[stream.encoding], **ranges}
        own = {stage: self._compile(stage, method, adapter, every_range) for stage in stream.adapted}
        return StreamNetwork(stream, self._frozen_stages(stream.encoding, stream.shared, version) | own)

    def _compile(self, stage: str, method: Method, adapter: Tensors, ranges: Ranges) -> CompiledStage:
        folded = method.fold([stage], ChainMap(adapter, self.weights))  # type: ignore[arg-type]
        return self.engine.compile(stage, folded, ranges)

    def _frozen_stages(self, encoding: str, stages: Sequence[str], version: int) -> dict[str, CompiledStage]:
        ranges = shared_ranges(version)[encoding]
        with self._lock:
            for stage in stages:
                if (encoding, stage, version) not in self._frozen:
                    self._frozen[encoding, stage, version] = self._compile(stage, Method(), {}, ranges)
        return {stage: self._frozen[encoding, stage, version] for stage in stages}
