"""Consecutive stages as one ONNX Runtime session."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.runtime.graph import INPUT, Folded, Graph, Int8Graph, Ranges
from smtl_perception.runtime.int8 import Grid
from smtl_perception.runtime.providers import CPU, open_session
from smtl_perception.tasks.resnet import PIXEL_MEAN, STAGES, STEM, output_name

_BORDER = STEM.kernel // 2


class Network:
    """Runs stages on the calling thread: in int8 if it is given ranges, else in fp32."""

    def __init__(
        self, stages: Sequence[str], folded: Folded, ranges: Ranges | None, provider: str = CPU
    ) -> None:
        self._adds_border = ranges is not None and stages[0] == "stem"
        if ranges is None:
            self.grid, graph = Grid(), Graph(folded)
        else:
            self.grid = Grid.covering(*ranges[output_name(stages[-1])])
            before = STAGES[: STAGES.index(stages[0])]
            input_grid = Grid.covering(*ranges[output_name(before[-1])]) if before else Grid()
            graph = Int8Graph(folded, ranges, input_grid)
        self._session = open_session(graph.build(stages), provider)

    def __call__(self, batch: Array) -> Array:
        """Map NxHxWxC pixels or activations to activations on `grid`."""
        if self._adds_border:
            sides = (_BORDER,) * 4
            batch = np.stack(
                [cv2.copyMakeBorder(image, *sides, cv2.BORDER_CONSTANT, value=PIXEL_MEAN) for image in batch]
            )
        output: Array = self._session.run(None, {INPUT: batch})[0]
        return output


def measure_ranges(
    stages: Sequence[str], folded: Folded, batches: Iterable[Array]
) -> dict[str, tuple[float, float]]:
    """Find the int8 range of every activation from typical fp32 inputs."""
    session = open_session(Graph(folded).build(stages, every_activation=True))
    names = [output.name for output in session.get_outputs()]
    extremes = np.concatenate(
        [
            [(x.min(axis=(1, 2, 3)), x.max(axis=(1, 2, 3))) for x in session.run(None, {INPUT: batch})]
            for batch in batches
        ],
        axis=2,
    )
    # The extreme of one image in ten is clipped, which buys finer steps for all the others.
    return {
        name: (float(np.quantile(lows, 0.1)), float(np.quantile(highs, 0.9)))
        for name, (lows, highs) in zip(names, extremes, strict=True)
    }
