"""ONNX graphs of folded stages, in fp32 or int8, channels last at both ends."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from smtl_perception.arrays import Array
from smtl_perception.runtime.int8 import Grid, quantise
from smtl_perception.tasks.resnet import PIXEL_MEAN, PIXEL_STD, STEM, Conv, convs_of, run_stage

Folded = Mapping[str, tuple[Array, Array]]
Ranges = Mapping[str, tuple[float, float]]
INPUT = "input"

_MEAN = np.array(PIXEL_MEAN, np.float32).reshape(1, 3, 1, 1)
_STD = np.array(PIXEL_STD, np.float32).reshape(1, 3, 1, 1)


class Graph:
    """Builds an fp32 graph, whose activations are named after their convolution or block."""

    element: int = TensorProto.FLOAT

    def __init__(self, folded: Folded) -> None:
        self.folded = folded
        self._activations: list[str] = []
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def build(self, stages: Sequence[str], *, every_activation: bool = False) -> bytes:
        """Serialise consecutive stages; the stem takes uint8 pixels."""
        x = self._node("Transpose", [INPUT], "planes", perm=[0, 3, 1, 2])
        for stage in stages:
            x = run_stage(self, stage, x)
        last = self._node("Transpose", [x], "output", perm=[0, 2, 3, 1])
        first = convs_of(stages)[0]
        element = TensorProto.UINT8 if first is STEM else self.element
        outputs = self._activations if every_activation else [last]
        return self._serialise(element, ["n", "h", "w", first.inputs], outputs)

    def conv(self, x: str, conv: Conv, *, relu: bool) -> str:
        """Add a convolution."""
        kernel, bias = self.folded[conv.name]
        if conv is STEM:
            x = self._node("Sub", [self._node("Cast", [x], "reals", to=self.element), _MEAN], "centred")
            kernel = kernel / _STD
        self._activations.append(conv.name)
        name = f"{conv.name}.linear" if relu else conv.name
        y = self._node("Conv", [x, kernel, bias], name, **_geometry(conv, conv.kernel // 2))
        return self._node("Relu", [y], conv.name) if relu else y

    def max_pool(self, x: str) -> str:
        """Add the stem's pooling."""
        return self._node("MaxPool", [x], "pooled", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    def add_relu(self, x: str, y: str, name: str) -> str:
        """Add a block's join."""
        self._activations.append(name)
        return self._node("Relu", [self._node("Add", [x, y], f"{name}.linear")], name)

    def _serialise(self, element: int, shape: Sequence[str | int] | None, outputs: Sequence[str]) -> bytes:
        graph = helper.make_graph(
            self._nodes,
            "stages",
            [helper.make_tensor_value_info(INPUT, element, shape)],
            [helper.make_tensor_value_info(name, self.element, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 13), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())

    def _node(self, operator: str, inputs: Sequence[Any], output: str, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


class Int8Graph(Graph):
    """Builds an int8 graph. A range that starts at zero clips, which is the ReLU.

    A quantised convolution can pad with one number only, so the stem takes pixels that already
    have their border of the mean colour.
    """

    element = TensorProto.UINT8

    def __init__(self, folded: Folded, ranges: Ranges, input_grid: Grid) -> None:
        super().__init__(folded)
        self._grids = {name: Grid.covering(*span) for name, span in ranges.items()}
        self._grids["planes"] = input_grid

    def conv(self, x: str, conv: Conv, *, relu: bool) -> str:
        """Add a convolution."""
        kernel, bias = self.folded[conv.name]
        padding = conv.kernel // 2
        if conv is STEM:
            kernel, padding = kernel / _STD, 0
        weights, scale, offset = quantise(kernel, bias, self._grids[x].scale)
        if conv is STEM:
            offset -= np.rint((weights * _MEAN).sum(axis=(1, 2, 3))).astype(np.int32)
        zero = np.zeros(conv.outputs, np.int8)
        inputs = [x, *self._grid(x), weights, scale, zero, *self._grid(conv.name), offset]
        return self._node("QLinearConv", inputs, conv.name, **_geometry(conv, padding))

    def max_pool(self, x: str) -> str:
        """Add the stem's pooling."""
        y = super().max_pool(x)
        self._grids[y] = self._grids[x]
        return y

    def add_relu(self, x: str, y: str, name: str) -> str:
        """Add a block's join."""
        inputs = [x, *self._grid(x), y, *self._grid(y), *self._grid(name)]
        return self._node("QLinearAdd", inputs, name, domain="com.microsoft")

    @classmethod
    def lone_conv(cls, weights: Array, step: float) -> bytes:
        """Serialise one NCHW convolution of plain integers, whose output is 128 + sum / step."""
        graph = cls({}, {}, Grid())
        scale, zero = np.ones(len(weights), np.float32), np.zeros(len(weights), np.int8)
        inputs = [INPUT, *graph._grid("planes"), weights, scale, zero, np.float32(step), np.uint8(128)]
        shape: list[str | int] = ["n", weights.shape[1], "h", "w"]
        return graph._serialise(cls.element, shape, [graph._node("QLinearConv", inputs, "output")])

    def _grid(self, name: str) -> tuple[np.float32, np.uint8]:
        return np.float32(self._grids[name].scale), np.uint8(self._grids[name].zero)


def _geometry(conv: Conv, padding: int) -> dict[str, list[int]]:
    return {"kernel_shape": [conv.kernel] * 2, "strides": [conv.stride] * 2, "pads": [padding] * 4}
