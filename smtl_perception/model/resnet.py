"""The shape of ResNet-18, stated once for ONNX Runtime and torch alike."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol, TypeVar

STAGES = ("stem", "layer1", "layer2", "layer3", "layer4")
CHANNELS = dict(zip(STAGES, (64, 64, 128, 256, 512), strict=True))
NORM_EPSILON = 1e-5
PIXEL_MEAN = (0.485 * 255, 0.456 * 255, 0.406 * 255)
PIXEL_STD = (0.229 * 255, 0.224 * 255, 0.225 * 255)

T = TypeVar("T")


@dataclass(frozen=True)
class Conv:
    """A bias-free convolution and its batch norm, under torchvision's names."""

    name: str
    norm: str
    inputs: int
    outputs: int
    kernel: int
    stride: int

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """The kernel's shape."""
        return self.outputs, self.inputs, self.kernel, self.kernel


@dataclass(frozen=True)
class Block:
    """A residual block."""

    name: str
    first: Conv
    second: Conv
    shortcut: Conv | None


class Operators(Protocol[T]):
    """What an engine provides in order to run a stage."""

    def conv(self, x: T, conv: Conv, *, relu: bool) -> T:
        """Apply a convolution and its batch norm."""

    def max_pool(self, x: T) -> T:
        """Take 3x3 maxima at stride 2."""

    def add_relu(self, x: T, y: T, name: str) -> T:
        """Join a block's two paths."""


STEM = Conv("conv1", "bn1", 3, 64, 7, 2)


def _block(name: str, inputs: int, outputs: int) -> Block:
    stride = outputs // inputs
    shortcut = Conv(f"{name}.downsample.0", f"{name}.downsample.1", inputs, outputs, 1, stride)
    return Block(
        name,
        Conv(f"{name}.conv1", f"{name}.bn1", inputs, outputs, 3, stride),
        Conv(f"{name}.conv2", f"{name}.bn2", outputs, outputs, 3, 1),
        shortcut if stride > 1 else None,
    )


BLOCKS = {
    stage: (
        _block(f"{stage}.0", CHANNELS[before], CHANNELS[stage]),
        _block(f"{stage}.1", CHANNELS[stage], CHANNELS[stage]),
    )
    for before, stage in pairwise(STAGES)
}


def run_stage(operators: Operators[T], stage: str, x: T) -> T:
    """Run one stage with an engine's operators."""
    if stage == "stem":
        return operators.max_pool(operators.conv(x, STEM, relu=True))
    for block in BLOCKS[stage]:
        y = operators.conv(operators.conv(x, block.first, relu=True), block.second, relu=False)
        if block.shortcut:
            x = operators.conv(x, block.shortcut, relu=False)
        x = operators.add_relu(x, y, block.name)
    return x


def convs_of(stages: Iterable[str]) -> list[Conv]:
    """List the convolutions of some stages."""
    found: list[Conv] = []
    for stage in stages:
        if stage == "stem":
            found.append(STEM)
        for block in BLOCKS.get(stage, ()):
            found += [conv for conv in (block.first, block.second, block.shortcut) if conv]
    return found


def output_name(stage: str) -> str:
    """Name the activation whose int8 range a stage's output has."""
    return STEM.name if stage == "stem" else BLOCKS[stage][-1].name


BACKBONE_REALS = sum(c.outputs * (c.inputs * c.kernel**2 + 2) for c in convs_of(STAGES))
