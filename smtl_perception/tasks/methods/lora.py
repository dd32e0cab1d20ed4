"""Low-rank adaptation (Hu et al., 2021) of convolutions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from smtl_perception.arrays import Tensors
from smtl_perception.tasks.methods.base import Convolution, Method
from smtl_perception.tasks.resnet import Conv

RANK = 8


class Lora(Method):
    """Adds a product of two thin matrices to each kernel, and learns batch norm's scale and shift."""

    name = "lora"

    def start(self, conv: Conv, backbone: Tensors, rng: np.random.Generator) -> Tensors:
        """Start with a zero factor, and so as the backbone."""
        fan_in = conv.inputs * conv.kernel**2
        return super().start(conv, backbone, rng) | {
            f"{conv.name}.down": rng.normal(0, fan_in**-0.5, (RANK, fan_in)).astype(np.float32),
            f"{conv.name}.up": np.zeros((conv.outputs, RANK), np.float32),
        }

    def kernel(self, conv: Conv, weights: Mapping[str, Any]) -> Any:
        """Return W + up @ down."""
        frozen = super().kernel(conv, weights)
        return frozen + (weights[f"{conv.name}.up"] @ weights[f"{conv.name}.down"]).reshape(frozen.shape)

    def convolve(self, x: Any, conv: Conv, weights: Mapping[str, Any], convolution: Convolution) -> Any:
        """Keep the factors apart: no gradient of the whole kernel is needed, which halves a step's time."""
        down = weights[f"{conv.name}.down"].reshape(RANK, conv.inputs, conv.kernel, conv.kernel)
        change = convolution(
            convolution(x, down, conv.stride), weights[f"{conv.name}.up"][:, :, None, None], 1
        )
        return convolution(x, super().kernel(conv, weights), conv.stride) + change
