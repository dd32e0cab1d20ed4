"""What a task's network is given, and which of the network's features it reads."""

from functools import cache
from itertools import accumulate
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from smtl_perception.arrays import Array, matmul
from smtl_perception.camera.encodings import DEPTH_ENCODINGS, Crop, Encoding
from smtl_perception.model.resnet import CHANNELS, STAGES

Stage = Literal["stem", "layer1", "layer2", "layer3", "layer4"]
SIDE_PX = (32, 1024)
_Side = Annotated[int, msgspec.Meta(ge=SIDE_PX[0], le=SIDE_PX[1])]
_Cells = Annotated[int, msgspec.Meta(ge=1, le=32)]


class Tap(msgspec.Struct, frozen=True):
    """A stage's output, averaged over a grid of cells.

    Taking the root keeps a few strong channels from drowning out the rest.
    """

    stage: Stage
    columns: _Cells = 1
    rows: _Cells = 1
    root: bool = True

    @property
    def length(self) -> int:
        """The number of features."""
        return self.columns * self.rows * CHANNELS[self.stage]

    def averaging(self, height: int, width: int) -> Array:
        """Return the matrix that takes a map's positions to the cells."""
        return _averaging(self.rows, self.columns, height, width)

    def pool(self, maps: Any, averaging: Any) -> Any:
        """Turn NxHxWxC activations into a row of features each, in numpy or torch."""
        count, height, width, channels = maps.shape
        cells = matmul(averaging, maps.reshape(count, height * width, channels)).reshape(count, -1)
        return (cells + 1e-4) ** 0.5 if self.root else cells


class Stream(msgspec.Struct, frozen=True):
    """One picture's way through the network, up to the last stage that is tapped."""

    encoding: Encoding
    width: _Side
    height: _Side
    taps: Annotated[tuple[Tap, ...], msgspec.Meta(min_length=1)]
    first_adapted: Stage | None = None

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.width, self.height

    @property
    def stages(self) -> tuple[str, ...]:
        """Every stage that runs."""
        return STAGES[: 1 + max(STAGES.index(tap.stage) for tap in self.taps)]

    @property
    def shared(self) -> tuple[str, ...]:
        """The frozen stages."""
        return self.stages[: STAGES.index(self.first_adapted)] if self.first_adapted else self.stages

    @property
    def adapted(self) -> tuple[str, ...]:
        """The task's own stages."""
        return self.stages[len(self.shared) :]


class InputSpec(msgspec.Struct, frozen=True):
    """A task's streams, and the rule by which a box becomes a picture."""

    streams: Annotated[tuple[Stream, ...], msgspec.Meta(min_length=1)]
    crop: Crop = "stretch"
    margin: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0
    rotations: Literal["ray", "camera"] = "ray"

    @property
    def length(self) -> int:
        """The number of features, over all streams."""
        return sum(tap.length for stream in self.streams for tap in stream.taps)

    @property
    def spans(self) -> list[list[slice]]:
        """Where the features of each tap of each stream lie in a row."""
        ends = accumulate(tap.length for stream in self.streams for tap in stream.taps)
        return [[slice((end := next(ends)) - tap.length, end) for tap in s.taps] for s in self.streams]

    @property
    def adapts(self) -> bool:
        """Whether the task has stages of its own."""
        return any(stream.adapted for stream in self.streams)

    @property
    def name(self) -> str:
        """`rgb`, `depth` or `rgbd`."""
        depth = [stream.encoding in DEPTH_ENCODINGS for stream in self.streams]
        return "depth" if all(depth) else "rgbd" if any(depth) else "rgb"


@cache
def _averaging(rows: int, columns: int, height: int, width: int) -> Array:
    def along(cells: int, length: int) -> Any:
        overlaps = np.repeat(np.eye(cells), length, axis=1).reshape(cells, length, cells).mean(axis=2)
        return overlaps * cells / length

    return np.kron(along(rows, height), along(columns, width)).astype(np.float32)
