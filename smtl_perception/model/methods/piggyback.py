"""Piggyback (Mallya et al., 2018)."""

from typing import Any

import numpy as np

from smtl_perception.arrays import Tensors
from smtl_perception.model.methods.base import MASK, Method, Weights
from smtl_perception.model.resnet import Conv

_FIRST_SCORE = 0.01


class Piggyback(Method):
    """Switches single weights off, with one bit each."""

    name = "piggyback"
    aliases = ("pb",)
    adam_travel = 0.075  # As in the paper's shortest run: 750 steps at 1e-4.
    pace = 0.5

    def start(self, conv: Conv, backbone: Tensors, rng: np.random.Generator) -> Tensors:
        """Start with every weight on."""
        return {conv.name + MASK: np.full(conv.shape, _FIRST_SCORE)}

    def kernel(self, conv: Conv, weights: Weights) -> Any:
        """Return W * M."""
        return super().kernel(conv, weights) * weights[conv.name + MASK]
