"""Fine-tuning."""

import numpy as np

from smtl_perception.arrays import Tensors
from smtl_perception.model.methods.base import Method
from smtl_perception.model.resnet import Conv


class Finetune(Method):
    """Learns a copy of every kernel."""

    name = "finetune"
    aliases = ("ft",)
    pace = 0.05

    def start(self, conv: Conv, backbone: Tensors, rng: np.random.Generator) -> Tensors:
        """Start from the backbone's kernel."""
        return {f"{conv.name}.weight": backbone[f"{conv.name}.weight"]}
