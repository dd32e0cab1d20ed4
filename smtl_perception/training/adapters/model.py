"""A stream's adapted stages in torch."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from smtl_perception.arrays import Array, Tensors
from smtl_perception.model import Stream
from smtl_perception.model.methods.base import MASK, STATISTICS, Method, as_stored
from smtl_perception.model.resnet import NORM_EPSILON, PIXEL_MEAN, PIXEL_STD, Conv, convs_of, run_stage
from smtl_perception.training.adapters import devices


class AdaptedStream:
    """The backbone with a trainable adapter laid over it.

    Batch norm keeps ImageNet's statistics, unless `learns_statistics` gives the task its own.
    """

    def __init__(
        self,
        stream: Stream,
        method: Method,
        backbone: Tensors,
        adapter: Tensors,
        device: torch.device,
        *,
        learns_statistics: bool = False,
    ) -> None:
        self.stream, self.method, self.learns_statistics = stream, method, learns_statistics
        self._device, self._type = device, devices.compute_type(device)
        prefixes = tuple(f"{name}." for conv in convs_of(stream.adapted) for name in (conv.name, conv.norm))
        used = {name: x for name, x in backbone.items() if name.startswith(prefixes)}
        self._weights = {name: to_tensor(x, device) for name, x in (used | adapter).items()}
        self.parameters = {
            n: self._weights[n].requires_grad_() for n in adapter if not n.endswith(STATISTICS)
        }
        self.state = {
            name: x
            for name, x in self._weights.items()
            if name in adapter or (learns_statistics and name.endswith(STATISTICS))
        }

    def features(self, inputs: Array) -> dict[int, Tensor]:
        """Return the adapted taps' features by their number, from NxHxWxC pixels or shared outputs."""
        x = torch.from_numpy(inputs).to(self._device).float()
        if not self.stream.shared:
            x = (x - x.new_tensor(PIXEL_MEAN)) / x.new_tensor(PIXEL_STD)
        weights = {n: _binarise(w) if n.endswith(MASK) else w for n, w in self._weights.items()}
        layers, x, outputs = _TorchLayers(self, weights), x.permute(0, 3, 1, 2), {}
        with torch.autocast(self._device.type, self._type) if self._type != torch.float32 else nullcontext():
            for stage in self.stream.adapted:
                x = run_stage(layers, stage, x)
                outputs[stage] = x.permute(0, 2, 3, 1)
        features = {}
        for number, tap in enumerate(self.stream.taps):
            if tap.stage in outputs:
                maps = outputs[tap.stage].float()
                features[number] = tap.pool(maps, maps.new_tensor(tap.averaging(*maps.shape[1:3])))
        return features

    def adapter(self) -> Tensors:
        """Return the adapter as a pack stores it."""
        return as_stored({name: x.detach().cpu().contiguous().numpy() for name, x in self.state.items()})


class _TorchLayers:
    """Torch's operators, on the weights of one forward pass."""

    def __init__(self, model: AdaptedStream, weights: dict[str, Tensor]) -> None:
        self._model, self._weights = model, weights

    def conv(self, x: Tensor, conv: Conv, *, relu: bool) -> Tensor:
        x = self.norm(self._model.method.convolve(x, conv, self._weights, self), conv.norm)
        return functional.relu(x) if relu else x

    def max_pool(self, x: Tensor) -> Tensor:
        return functional.max_pool2d(x, 3, stride=2, padding=1)

    def add_relu(self, x: Tensor, y: Tensor, name: str) -> Tensor:
        return functional.relu(x + y)

    def convolution(self, x: Tensor, kernel: Tensor, stride: int) -> Tensor:
        return functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)

    def norm(self, x: Tensor, name: str) -> Tensor:
        mean, variance, scale, shift = (
            self._weights[name + part] for part in (*STATISTICS, ".weight", ".bias")
        )
        learning = self._model.learns_statistics and x[:, 0].numel() > 1
        return functional.batch_norm(x, mean, variance, scale, shift, training=learning, eps=NORM_EPSILON)


class _Binarise(torch.autograd.Function):
    """A threshold at zero that lets the gradient straight through."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor) -> Tensor:
        return torch.gt(scores, 0, out=torch.empty_like(scores))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return gradients[0]


_binarise: Callable[[Tensor], Tensor] = _Binarise.apply


def to_tensor(array: Array, device: torch.device) -> Tensor:
    """Copy weights to a device. Kernels are laid out with their channels last, which is quickest."""
    tensor = torch.tensor(array, device=device)
    return tensor.contiguous(memory_format=torch.channels_last) if array.ndim == 4 else tensor
