"""ONNX Runtime as an engine, with a session for each stage."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.model.resnet import STAGES, output_name
from smtl_perception.onnx_sessions import CPU, open_session, usable_provider
from smtl_perception.runtime.engines import Folded, Ranges
from smtl_perception.runtime.engines.onnx.graph import INPUT, Graph, Int8Graph, strips
from smtl_perception.runtime.engines.onnx.int8 import Quantisation
from smtl_perception.runtime.engines.onnx.precision import usable_precision


class OnnxEngine:
    """Computes in int8 on the processor, or in fp32 on any provider."""

    def __init__(self, precision: str = "auto", provider: str = "cpu") -> None:
        self.provider = usable_provider(provider)
        self.precision: str = usable_precision(precision, self.provider)

    def compile(self, stage: str, folded: Folded, ranges: Ranges) -> OnnxStage:
        """Build a stage's graph, and open its session."""
        return OnnxStage(stage, folded, ranges if self.precision == "int8" else None, self.provider)


class OnnxStage:
    """Runs a stage on the calling thread: in int8 if it is given ranges, else in fp32."""

    def __init__(self, stage: str, folded: Folded, ranges: Ranges | None, provider: str = CPU) -> None:
        index = STAGES.index(stage)
        self._takes_strips = ranges is not None and index == 0
        if ranges is None:
            self._output, graph = Quantisation(), Graph(folded)
        else:
            self._output = Quantisation.covering(*ranges[output_name(stage)])
            incoming = (
                Quantisation.covering(*ranges[output_name(STAGES[index - 1])]) if index else Quantisation()
            )
            graph = Int8Graph(folded, ranges, incoming)
        self._session = open_session(graph.build([stage]), provider)

    def __call__(self, batch: Array) -> Array:
        """Map NxHxWxC pixels or activations to activations, as uint8 in int8 and as float32 in fp32."""
        output: Array = self._session.run(
            ["output"], {INPUT: strips(batch) if self._takes_strips else batch}
        )[0]
        return output

    def to_float(self, output: Array) -> Array:
        """Undo the quantisation."""
        return self._output.reals(output)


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
