"""ONNX graphs of folded stages, in fp32 or int8, channels last at both ends."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import onnx

from smtl_perception.arrays import Array
from smtl_perception.model.resnet import PIXEL_MEAN, PIXEL_STD, STEM, Conv, convs_of, run_stage
from smtl_perception.runtime.engines import Folded, Ranges
from smtl_perception.runtime.engines.onnx.int8 import Quantisation, quantise

INPUT = "input"

_MEAN = np.array(PIXEL_MEAN, np.float32).reshape(1, 3, 1, 1)
_STD = np.array(PIXEL_STD, np.float32).reshape(1, 3, 1, 1)
_ELEMENTS = {
    np.dtype(np.float32): onnx.TensorProto.FLOAT,
    np.dtype(np.uint8): onnx.TensorProto.UINT8,
    np.dtype(np.int8): onnx.TensorProto.INT8,
    np.dtype(np.int32): onnx.TensorProto.INT32,
}
# ONNX Runtime's quick int8 kernels want channels in fours, so a strip has one pixel more than the stem reads.
_STRIP_PX = STEM.kernel + 1
_BORDER_PX = STEM.kernel // 2


class Graph:
    """Builds an fp32 graph, whose activations are named after their convolution or block."""

    element: int = onnx.TensorProto.FLOAT
    stem_channels = STEM.inputs

    def __init__(self, folded: Folded) -> None:
        self.folded = folded
        self._activations: list[str] = []
        opsets = [{"domain": "", "version": 13}, {"domain": "com.microsoft", "version": 1}]
        self._model = onnx.ModelProto(ir_version=8, opset_import=opsets, graph={"name": "stages"})

    def build(self, stages: Sequence[str], *, every_activation: bool = False) -> bytes:
        """Serialise consecutive stages; the stem takes uint8 pixels."""
        x = self._node("Transpose", [INPUT], "planes", perm=[0, 3, 1, 2])
        for stage in stages:
            x = run_stage(self, stage, x)
        last = self._node("Transpose", [x], "output", perm=[0, 2, 3, 1])
        first = convs_of(stages)[0]
        element = onnx.TensorProto.UINT8 if first is STEM else self.element
        channels = self.stem_channels if first is STEM else first.inputs
        outputs = self._activations if every_activation else [last]
        return self._serialise(element, ["n", "h", "w", channels], outputs)

    def conv(self, x: str, conv: Conv, *, relu: bool) -> str:
        """Add a convolution."""
        kernel, bias = self.folded[conv.name]
        if conv is STEM:
            x = self._node("Sub", [self._node("Cast", [x], "reals", to=self.element), _MEAN], "centred")
            kernel = kernel / _STD
        self._activations.append(conv.name)
        name = f"{conv.name}.linear" if relu else conv.name
        y = self._node("Conv", [x, kernel, bias], name, **_geometry(conv))
        return self._node("Relu", [y], conv.name) if relu else y

    def max_pool(self, x: str) -> str:
        """Add the stem's pooling."""
        return self._node("MaxPool", [x], "pooled", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    def add_relu(self, x: str, y: str, name: str) -> str:
        """Add a block's join."""
        self._activations.append(name)
        return self._node("Relu", [self._node("Add", [x, y], f"{name}.linear")], name)

    def _serialise(self, element: int, shape: Sequence[str | int], outputs: Sequence[str]) -> bytes:
        graph = self._model.graph
        sides = [{"dim_param" if isinstance(side, str) else "dim_value": side} for side in shape]
        graph.input.add(name=INPUT, type={"tensor_type": {"elem_type": element, "shape": {"dim": sides}}})
        for name in outputs:
            graph.output.add(name=name, type={"tensor_type": {"elem_type": self.element}})
        return bytes(self._model.SerializeToString())

    def _node(
        self, operator: str, inputs: Sequence[Any], output: str, domain: str = "", **attributes: Any
    ) -> str:
        names = [x if isinstance(x, str) else self._constant(np.asarray(x)) for x in inputs]
        node = self._model.graph.node.add(op_type=operator, domain=domain, input=names, output=[output])
        for name, value in attributes.items():
            fields = (
                {"type": "INT", "i": value} if isinstance(value, int) else {"type": "INTS", "ints": value}
            )
            node.attribute.add(name=name, **fields)
        return output

    def _constant(self, value: Array) -> str:
        constants = self._model.graph.initializer
        name = f"constant{len(constants)}"
        constants.add(name=name, data_type=_ELEMENTS[value.dtype], dims=value.shape, raw_data=value.tobytes())
        return name


class Int8Graph(Graph):
    """Builds an int8 graph. A range that starts at zero clips, which is the ReLU.

    The stem takes `strips` in place of pixels.
    """

    element = onnx.TensorProto.UINT8
    stem_channels = _STRIP_PX * STEM.inputs

    def __init__(self, folded: Folded, ranges: Ranges, incoming: Quantisation) -> None:
        super().__init__(folded)
        self._quantisations = {name: Quantisation.covering(*span) for name, span in ranges.items()}
        self._quantisations["planes"] = incoming

    def conv(self, x: str, conv: Conv, *, relu: bool) -> str:
        """Add a convolution."""
        kernel, bias = self.folded[conv.name]
        geometry = _geometry(conv)
        weights, scale, offset = quantise(
            kernel / _STD if conv is STEM else kernel, bias, self._quantisations[x].scale
        )
        if conv is STEM:
            offset -= np.rint((weights * _MEAN).sum(axis=(1, 2, 3))).astype(np.int32)
            by_column = np.pad(weights.transpose(0, 3, 1, 2), [(0, 0), (0, 1), (0, 0), (0, 0)])
            weights = by_column.reshape(conv.outputs, self.stem_channels, conv.kernel, 1)
            geometry = {"strides": [conv.stride, 1]}
        zero = np.zeros(conv.outputs, np.int8)
        inputs = [x, *self._scale_and_zero(x), weights, scale, zero, *self._scale_and_zero(conv.name), offset]
        return self._node("QLinearConv", inputs, conv.name, **geometry)

    def max_pool(self, x: str) -> str:
        """Add the stem's pooling."""
        y = super().max_pool(x)
        self._quantisations[y] = self._quantisations[x]
        return y

    def add_relu(self, x: str, y: str, name: str) -> str:
        """Add a block's join."""
        inputs = [x, *self._scale_and_zero(x), y, *self._scale_and_zero(y), *self._scale_and_zero(name)]
        return self._node("QLinearAdd", inputs, name, domain="com.microsoft")

    @classmethod
    def lone_conv(cls, weights: Array, step: float) -> bytes:
        """Serialise one NCHW convolution of plain integers, whose output is 128 + sum / step."""
        graph = cls({}, {}, Quantisation())
        scale, zero = np.ones(len(weights), np.float32), np.zeros(len(weights), np.int8)
        inputs = [
            INPUT,
            *graph._scale_and_zero("planes"),
            weights,
            scale,
            zero,
            np.float32(step),
            np.uint8(128),
        ]
        shape: list[str | int] = ["n", weights.shape[1], "h", "w"]
        return graph._serialise(cls.element, shape, [graph._node("QLinearConv", inputs, "output")])

    def _scale_and_zero(self, name: str) -> tuple[np.float32, np.uint8]:
        return np.float32(self._quantisations[name].scale), np.uint8(self._quantisations[name].zero)


def strips(pictures: Array) -> Array:
    """Give each of the int8 stem's output columns its row of pixels as channels, in NxHxWx3 pictures.

    A quantised convolution can pad with one number only, so this adds the border of the mean colour.
    """
    count, height, width, channels = pictures.shape
    shape = height + 2 * _BORDER_PX, -(-width // STEM.stride)
    sides = _BORDER_PX, _BORDER_PX, _BORDER_PX, _BORDER_PX + 1
    strip = np.dtype((np.void, _STRIP_PX * channels))
    every = np.empty((count, *shape), strip)
    for picture, rows in zip(pictures, every, strict=True):
        wide = cv2.copyMakeBorder(picture, *sides, cv2.BORDER_CONSTANT, value=PIXEL_MEAN)
        rows[:] = np.ndarray(shape, strip, wide, strides=(wide.strides[0], STEM.stride * channels))
    return every[..., None].view(np.uint8)


def _geometry(conv: Conv) -> dict[str, Any]:
    return {"kernel_shape": [conv.kernel] * 2, "strides": [conv.stride] * 2, "pads": [conv.kernel // 2] * 4}
