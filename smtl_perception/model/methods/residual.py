"""Residual adapters, in series (Rebuffi et al., 2017) and in parallel (Rebuffi et al., 2018)."""

from typing import Any

import numpy as np

from smtl_perception.arrays import Tensors, matmul
from smtl_perception.model.methods.base import STATISTICS, Layers, Method, Weights, norm_as_affine
from smtl_perception.model.resnet import NORM_EPSILON, STEM, Conv

_FIRST_SPREAD = 1e-4


class Series(Method):
    """Follows each convolution z but the stem's with z + A * BN(z), where A is a 1x1 convolution."""

    name = "series"
    aliases = ("rs",)
    pace = 0.3

    def start(self, conv: Conv, backbone: Tensors, rng: np.random.Generator) -> Tensors:
        """Start with A near zero, and with an inner batch norm that leaves z as it is.

        The backbone's z has a standard deviation of 0.1 to 0.8. A scale of 1 would enlarge A's input by its
        inverse, and so the effect of each SGD step by up to a hundred, which overwrites ImageNet's features.
        """
        if conv is STEM:
            return {}
        mean, variance = (backbone[conv.norm + part] for part in STATISTICS)
        deviation = np.sqrt(variance + NORM_EPSILON)
        norm = {"weight": deviation, "bias": mean, "running_mean": mean, "running_var": variance}
        mix = rng.normal(0, _FIRST_SPREAD, (conv.outputs, conv.outputs))
        return {f"{conv.name}.mix": mix} | {f"{conv.name}.norm.{part}": x for part, x in norm.items()}

    def kernel(self, conv: Conv, weights: Weights) -> Any:
        """Return (I + A diag(gain)) W."""
        frozen = super().kernel(conv, weights)
        if conv is STEM:
            return frozen
        gain, _ = norm_as_affine(f"{conv.name}.norm", weights)
        change = matmul(weights[f"{conv.name}.mix"] * gain, frozen.reshape(conv.outputs, -1))
        return frozen + change.reshape(conv.shape)

    def offset(self, conv: Conv, weights: Weights) -> Any:
        """Return A times the inner batch norm's shift."""
        if conv is STEM:
            return 0
        return weights[f"{conv.name}.mix"] @ norm_as_affine(f"{conv.name}.norm", weights)[1]

    def convolve(self, x: Any, conv: Conv, weights: Weights, layers: Layers) -> Any:
        """Keep the inner batch norm apart, so that it can use the batch's statistics."""
        z = layers.convolution(x, super().kernel(conv, weights), conv.stride)
        if conv is STEM:
            return z
        normed = layers.norm(z, f"{conv.name}.norm")
        return z + layers.convolution(normed, weights[f"{conv.name}.mix"][:, :, None, None], 1)


class Parallel(Method):
    """Adds a 1x1 convolution beside each convolution but the stem's."""

    name = "parallel"
    aliases = ("rp",)
    pace = 0.3

    def start(self, conv: Conv, backbone: Tensors, rng: np.random.Generator) -> Tensors:
        """Start with the side path near zero."""
        if conv is STEM:
            return {}
        return {f"{conv.name}.side": rng.normal(0, _FIRST_SPREAD, (*conv.shape[:2], 1, 1))}

    def kernel(self, conv: Conv, weights: Weights) -> Any:
        """Return W with the side path added to its centre tap."""
        frozen, border = super().kernel(conv, weights), (conv.kernel // 2,) * 2
        if conv is STEM:
            return frozen
        return frozen + np.pad(weights[f"{conv.name}.side"], ((0, 0), (0, 0), border, border))

    def convolve(self, x: Any, conv: Conv, weights: Weights, layers: Layers) -> Any:
        """Keep the paths apart, so that no gradient of the whole kernel is needed."""
        z = layers.convolution(x, super().kernel(conv, weights), conv.stride)
        return z if conv is STEM else z + layers.convolution(x, weights[f"{conv.name}.side"], conv.stride)
