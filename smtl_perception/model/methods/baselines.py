"""The methods that add no new tensor: they learn the head, the batch norms too, or every kernel."""

import numpy as np

from smtl_perception.arrays import Tensors
from smtl_perception.model.methods.base import Method
from smtl_perception.model.resnet import Conv


class HeadOnly(Method):
    """Learns nothing but the head, so every stage can be shared."""

    name = "head"
    aliases = ("fe",)
    adapts = False


class BatchNorm(Method):
    """Learns only what every adapter has: each batch norm's scale and shift (Bilen and Vedaldi, 2017)."""

    name = "batchnorm"
    aliases = ("bn",)


class Finetune(Method):
    """Learns a copy of every kernel."""

    name = "finetune"
    aliases = ("ft",)
    pace = 0.05

    def start(self, conv: Conv, backbone: Tensors, rng: np.random.Generator) -> Tensors:
        """Start from the backbone's kernel."""
        return {f"{conv.name}.weight": backbone[f"{conv.name}.weight"]}
