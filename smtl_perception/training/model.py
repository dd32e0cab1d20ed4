"""A stream's adapted stages in torch."""

from __future__ import annotations

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from smtl_perception.arrays import Array, Tensors
from smtl_perception.tasks.methods.base import Method
from smtl_perception.tasks.resnet import NORM_EPSILON, Conv, convs_of, run_stage
from smtl_perception.tasks.streams import Stream, pooled


class AdaptedStream:
    """The backbone with a trainable adapter laid over it. Batch norm keeps ImageNet's statistics."""

    def __init__(
        self, stream: Stream, method: Method, backbone: Tensors, adapter: Tensors, device: str
    ) -> None:
        self.stream, self._method = stream, method
        prefixes = tuple(f"{name}." for conv in convs_of(stream.adapted) for name in (conv.name, conv.norm))
        frozen = {name: _frozen(x, device) for name, x in backbone.items() if name.startswith(prefixes)}
        self.parameters = {
            name: torch.tensor(x, device=device, requires_grad=True) for name, x in adapter.items()
        }
        self._weights = frozen | self.parameters

    def features(self, shared: Mapping[str, Tensor]) -> Tensor:
        """Continue from the shared stages' NxHxWxC outputs to a row of features each."""
        outputs = dict(shared)
        x = shared[self.stream.shared[-1]].permute(0, 3, 1, 2)
        for stage in self.stream.adapted:
            x = run_stage(self, stage, x)
            outputs[stage] = x.permute(0, 2, 3, 1)
        with torch.autocast(x.device.type, enabled=False):
            maps = [(tap, outputs[tap.stage].float()) for tap in self.stream.taps]
            return torch.cat(
                [pooled(y, y.new_tensor(tap.averaging(*y.shape[1:3]))) for tap, y in maps], dim=1
            )

    def adapter(self) -> Tensors:
        """Return the adapter as a pack stores it."""
        return {name: x.detach().cpu().numpy() for name, x in self.parameters.items()}

    def conv(self, x: Tensor, conv: Conv, *, relu: bool) -> Tensor:
        """Apply a convolution and its batch norm."""
        x = self._method.convolve(x, conv, self._weights, _convolution)
        mean, variance, scale, shift = (
            self._weights[f"{conv.norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
        )
        x = functional.batch_norm(x, mean, variance, scale, shift, eps=NORM_EPSILON)
        return functional.relu(x) if relu else x

    def max_pool(self, x: Tensor) -> Tensor:
        """Take 3x3 maxima at stride 2."""
        return functional.max_pool2d(x, 3, stride=2, padding=1)

    def add_relu(self, x: Tensor, y: Tensor, name: str) -> Tensor:
        """Join a block's two paths."""
        return functional.relu(x + y)


def _convolution(x: Tensor, kernel: Tensor, stride: int) -> Tensor:
    return functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)


def _frozen(array: Array, device: str) -> Tensor:
    tensor = torch.tensor(array, device=device)
    return tensor.contiguous(memory_format=torch.channels_last) if array.ndim == 4 else tensor
