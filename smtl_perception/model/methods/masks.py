"""Bit masks: Piggyback (Mallya et al., 2018) and binarised affine transformations (Mancini et al., 2018)."""

from typing import Any

import numpy as np

from smtl_perception.arrays import Tensors
from smtl_perception.model.methods.base import MASK, Method, Weights
from smtl_perception.model.resnet import Conv

_PIGGYBACK_SCORE = 0.01
_BAT_SCORES = (1e-5, 2e-5)


class Piggyback(Method):
    """Switches single weights off, with one bit each."""

    name = "piggyback"
    aliases = ("pb",)
    adam_travel = 0.075  # As in the paper's shortest run: 750 steps at 1e-4.
    pace = 0.5

    def start(self, conv: Conv, backbone: Tensors, rng: np.random.Generator) -> Tensors:
        """Start with every weight on."""
        return {conv.name + MASK: np.full(conv.shape, _PIGGYBACK_SCORE)}

    def kernel(self, conv: Conv, weights: Weights) -> Any:
        """Return W * M."""
        return super().kernel(conv, weights) * weights[conv.name + MASK]


class Bat(Method):
    """Changes each kernel by a bit mask and three scalars."""

    name = "bat"
    adam_travel = 0.02
    # Two of the scalars are added to thousands of weights at once.
    pace = 0.005

    def start(self, conv: Conv, backbone: Tensors, rng: np.random.Generator) -> Tensors:
        """Start with the scalars at zero, and so as the backbone."""
        return {conv.name + MASK: rng.uniform(*_BAT_SCORES, conv.shape), f"{conv.name}.scalars": np.zeros(3)}

    def kernel(self, conv: Conv, weights: Weights) -> Any:
        """Return W + k1 + k2 * M + k3 * W * M."""
        frozen, (k1, k2, k3) = super().kernel(conv, weights), weights[f"{conv.name}.scalars"]
        return frozen + k1 + weights[conv.name + MASK] * (k2 + k3 * frozen)
