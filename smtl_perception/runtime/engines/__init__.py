"""The engines that compute the network, behind one protocol. `onnx` is the default."""

from collections.abc import Mapping
from typing import Any, Protocol

from smtl_perception.arrays import Array

# Each convolution's kernel and bias, with its batch norm and any adapter folded in.
Folded = Mapping[str, tuple[Array, Array]]
# The lowest and the highest value of each activation, for an engine that quantises.
Ranges = Mapping[str, tuple[float, float]]


class CompiledStage(Protocol):
    """One stage of the ResNet, ready to run. Several threads may call it at once."""

    def __call__(self, batch: Any) -> Any:
        """Take NxHxWx3 uint8 pictures or the previous stage's output, and return this stage's output.

        Outputs are in the engine's own form, such as int8 or a GPU's memory.
        """

    def to_float(self, output: Any) -> Array:
        """Return an output as NxHxWxC float32. Only tapped stages are asked for it."""


class Engine(Protocol):
    """Compiles stages. The same weights and input must always give the same bits."""

    precision: str
    provider: str

    def compile(self, stage: str, folded: Folded, ranges: Ranges) -> CompiledStage:
        """Build a stage, whose layers `model.resnet.run_stage` lists."""
