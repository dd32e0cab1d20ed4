"""Consecutive stages as one ONNX Runtime session."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.runtime.graph import INPUT, Folded, Graph, Int8Graph, Ranges, strips
from smtl_perception.runtime.int8 import Grid
from smtl_perception.runtime.providers import CPU, open_session
from smtl_perception.tasks.resnet import STAGES, output_name


class Network:
    """Runs stages on the calling thread: in int8 if it is given ranges, else in fp32.

    With more `threads`, `spread` splits each convolution among them. That takes a second copy of the weights.
    """

    def __init__(
        self,
        stages: Sequence[str],
        folded: Folded,
        ranges: Ranges | None,
        provider: str = CPU,
        threads: int = 1,
    ) -> None:
        self._takes_strips = ranges is not None and stages[0] == "stem"
        if ranges is None:
            self.grid, graph = Grid(), Graph(folded)
        else:
            self.grid = Grid.covering(*ranges[output_name(stages[-1])])
            before = STAGES[: STAGES.index(stages[0])]
            input_grid = Grid.covering(*ranges[output_name(before[-1])]) if before else Grid()
            graph = Int8Graph(folded, ranges, input_grid)
        model = graph.build(stages)
        self._session = open_session(model, provider)
        # Only integers are sure to add up the same however the work is split.
        is_split = threads > 1 and ranges is not None
        self._spread = open_session(model, provider, threads) if is_split else self._session

    def __call__(self, batch: Array) -> Array:
        """Map NxHxWxC pixels or activations to activations on `grid`."""
        return self._run(self._session, batch)

    def spread(self, batch: Array) -> Array:
        """Return the same numbers, for a caller whose other threads have nothing to do."""
        return self._run(self._spread, batch)

    def narrow(self) -> None:
        """Give up the other threads and their copy of the weights."""
        self._spread = self._session

    def _run(self, session: Any, batch: Array) -> Array:
        output: Array = session.run(["output"], {INPUT: strips(batch) if self._takes_strips else batch})[0]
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
