"""The segmentation network in torch, and its export to ONNX."""

from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import onnx
import torch
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static
from torch import Tensor, nn
from torch.nn import functional

from smtl_perception.arrays import Array
from smtl_perception.detection.channels import CHANNELS
from smtl_perception.detection.grouping import OUTPUTS

_WIDTHS = 16, 32, 64, 96
# Two convolutions, the doubling with its constant, and the sum.
_OUTPUT_NODES = 5


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    padding = dilation * (kernel - 1) // 2
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.layer = _layer(width, width, dilation=dilation)

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, self.layer(x))


class SegmentationNetwork(nn.Module):
    """A small U-Net, whose output has half the input's size."""

    def __init__(self) -> None:
        super().__init__()
        a, b, c, d = _WIDTHS
        self.down = nn.ModuleList(
            [
                _layer(CHANNELS, a, 4, 2),
                nn.Sequential(_layer(a, b, stride=2), _Residual(b)),
                nn.Sequential(_layer(b, c, stride=2), _Residual(c)),
                nn.Sequential(_layer(c, d, stride=2), _Residual(d), _Residual(d, 2)),
            ]
        )
        self.context = nn.Conv2d(d, d, 1)
        self.narrow = nn.ModuleList([nn.Conv2d(d, c, 1), nn.Conv2d(c, b, 1), nn.Conv2d(b, a, 1)])
        self.up = nn.ModuleList([nn.Sequential(_layer(c, c), _Residual(c)), _layer(b, b), _layer(a, a)])
        self.double_size = nn.Upsample(scale_factor=2)
        self.fine, self.coarse = nn.Conv2d(a, OUTPUTS, 1), nn.Conv2d(b, OUTPUTS, 1)

    def forward(self, x: Tensor) -> Tensor:
        """Map N x CHANNELS x H x W to N x OUTPUTS x H/2 x W/2."""
        skips = [x := layer(x) for layer in self.down]
        x = skips.pop() + self.context(functional.adaptive_avg_pool2d(x, 1))
        for narrow, layer in zip(self.narrow, self.up, strict=True):
            below, x = x, layer(skips.pop() + self.double_size(narrow(x)))
        return torch.add(self.fine(x), self.double_size(self.coarse(below)))


def export(network: SegmentationNetwork, inputs: Iterator[Array], file: Path) -> None:
    """Write the network in int8, for any size of grid. Typical `inputs` give the activations' ranges."""
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, CHANNELS, 128, 160),),
        file,
        input_names=["input"],
        output_names=["output"],
        dynamic_axes={name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in ("input", "output")},
        opset_version=13,
        dynamo=False,
    )
    feeds = ({"input": x[None]} for x in inputs)
    quantize_static(
        file,
        file,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        QuantFormat.QOperator,
        per_channel=True,
        # Weights of seven bits cannot saturate on processors without VNNI.
        reduce_range=True,
        activation_type=QuantType.QUInt8,
        weight_type=QuantType.QInt8,
        # The outputs' scales differ too much to share eight bits.
        nodes_to_exclude=[node.name for node in onnx.load(file).graph.node[-_OUTPUT_NODES:]],
        extra_options={"CalibMovingAverage": True},
    )
