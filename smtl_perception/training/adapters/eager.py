"""A whole network in PyTorch's eager mode, which the speed benchmark runs as a peer."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from smtl_perception.arrays import Array
from smtl_perception.model.resnet import PIXEL_MEAN, PIXEL_STD, Conv, run_stage
from smtl_perception.training.adapters.model import to_tensor


class EagerNetwork:
    """Runs from the stem on, with batch norm folded in, channels last, and no copy that can be spared."""

    def __init__(self, stages: Sequence[str], folded: Mapping[str, Array], threads: int) -> None:
        self._stages, self._threads = stages, threads
        self._weights = {name: to_tensor(x, torch.device("cpu")) for name, x in folded.items()}
        self._mean, self._std = torch.tensor(PIXEL_MEAN), torch.tensor(PIXEL_STD)

    def __call__(self, pictures: Array) -> Array:
        """Map NxHxWx3 pixels to the last stage's NxHxWxC activations."""
        # Each thread that calls has a count of its own.
        if torch.get_num_threads() != self._threads:
            torch.set_num_threads(self._threads)
        with torch.inference_mode():
            x = torch.from_numpy(pictures).float().sub_(self._mean).div_(self._std).permute(0, 3, 1, 2)
            for stage in self._stages:
                x = run_stage(self, stage, x)
            return x.permute(0, 2, 3, 1).numpy()

    def conv(self, x: Tensor, conv: Conv, *, relu: bool) -> Tensor:
        """Apply a folded convolution."""
        kernel, bias = self._weights[f"{conv.name}.weight"], self._weights[f"{conv.name}.bias"]
        x = functional.conv2d(x, kernel, bias, conv.stride, conv.kernel // 2)
        return x.relu_() if relu else x

    def max_pool(self, x: Tensor) -> Tensor:
        """Apply the stem's pooling."""
        return functional.max_pool2d(x, 3, stride=2, padding=1)

    def add_relu(self, x: Tensor, y: Tensor, name: str) -> Tensor:
        """Join a block's two paths."""
        return y.add_(x).relu_()
