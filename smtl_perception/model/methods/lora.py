"""Low-rank adaptation (Hu et al., 2021) of convolutions."""

from typing import Any

import numpy as np

from smtl_perception.arrays import Tensors, matmul
from smtl_perception.model.methods.base import Layers, Method, Weights
from smtl_perception.model.resnet import Conv

RANK = 8


class Lora(Method):
    """Adds a product of two thin matrices to each kernel."""

    name = "lora"

    def start(self, conv: Conv, backbone: Tensors, rng: np.random.Generator) -> Tensors:
        """Start with a zero factor, and so as the backbone."""
        fan_in = conv.inputs * conv.kernel**2
        return {
            f"{conv.name}.down": rng.normal(0, fan_in**-0.5, (RANK, fan_in)),
            f"{conv.name}.up": np.zeros((conv.outputs, RANK)),
        }

    def kernel(self, conv: Conv, weights: Weights) -> Any:
        """Return W + up @ down."""
        change = matmul(weights[f"{conv.name}.up"], weights[f"{conv.name}.down"])
        return super().kernel(conv, weights) + change.reshape(conv.shape)

    def convolve(self, x: Any, conv: Conv, weights: Weights, layers: Layers) -> Any:
        """Keep the factors apart: no gradient of the whole kernel is needed, which halves a step's time."""
        thin = layers.convolution(x, weights[f"{conv.name}.down"].reshape(RANK, *conv.shape[1:]), conv.stride)
        change = layers.convolution(thin, weights[f"{conv.name}.up"][:, :, None, None], 1)
        return layers.convolution(x, super().kernel(conv, weights), conv.stride) + change
