"""Residual adapters in parallel (Rebuffi et al., 2018)."""

from typing import Any

import numpy as np

from smtl_perception.arrays import Tensors
from smtl_perception.model.methods.base import Layers, Method, Weights
from smtl_perception.model.resnet import STEM, Conv

_FIRST_SPREAD = 1e-4


class Parallel(Method):
    """Adds a 1x1 convolution beside each convolution but the stem's."""

    name = "parallel"
    aliases = ("rp",)
    pace = 0.3

    def start(self, conv: Conv, backbone: Tensors, rng: np.random.Generator) -> Tensors:
        """Start with the side path near zero."""
        return (
            {}
            if conv is STEM
            else {f"{conv.name}.side": rng.normal(0, _FIRST_SPREAD, (*conv.shape[:2], 1, 1))}
        )

    def kernel(self, conv: Conv, weights: Weights) -> Any:
        """Return W with the side path added to its centre tap."""
        frozen, border = super().kernel(conv, weights), (conv.kernel // 2,) * 2
        return (
            frozen
            if conv is STEM
            else frozen + np.pad(weights[f"{conv.name}.side"], ((0, 0), (0, 0), border, border))
        )

    def convolve(self, x: Any, conv: Conv, weights: Weights, layers: Layers) -> Any:
        """Keep the paths apart, so that no gradient of the whole kernel is needed."""
        z = layers.convolution(x, super().kernel(conv, weights), conv.stride)
        return z if conv is STEM else z + layers.convolution(x, weights[f"{conv.name}.side"], conv.stride)
