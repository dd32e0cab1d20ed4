"""What every method has in common.

An adapter is a set of tensors laid over the backbone's: one with a backbone name replaces it, and
the others are the method's own. Kernel arithmetic uses only operators that numpy and torch share,
so training and folding run the same lines.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from smtl_perception.arrays import Array, Tensors
from smtl_perception.tasks.resnet import NORM_EPSILON, Conv, convs_of

# Takes an input, a kernel and a stride, and pads by half the kernel.
Convolution = Callable[[Any, Any, int], Any]


class Method:
    """The plain backbone, which a method departs from."""

    name: str
    aliases: tuple[str, ...] = ()
    adapts = True

    def start(self, conv: Conv, backbone: Tensors, rng: np.random.Generator) -> Tensors:
        """Return one convolution's adapter tensors, with values that change nothing yet."""
        return {name: backbone[name].copy() for name in (f"{conv.norm}.weight", f"{conv.norm}.bias")}

    def kernel(self, conv: Conv, weights: Mapping[str, Any]) -> Any:
        """Return the task's kernel, from the backbone with the adapter laid over it."""
        return weights[f"{conv.name}.weight"]

    def convolve(self, x: Any, conv: Conv, weights: Mapping[str, Any], convolution: Convolution) -> Any:
        """Apply the task's kernel in training. A method may do so in a quicker, equal way."""
        return convolution(x, self.kernel(conv, weights), conv.stride)

    def start_stages(self, stages: Iterable[str], backbone: Tensors, rng: np.random.Generator) -> Tensors:
        """Return a new adapter for some stages."""
        return {name: x for conv in convs_of(stages) for name, x in self.start(conv, backbone, rng).items()}

    def fold(self, stages: Iterable[str], weights: Mapping[str, Array]) -> dict[str, tuple[Array, Array]]:
        """Merge the adapter and batch norm into one kernel and bias for each convolution."""
        folded = {}
        for conv in convs_of(stages):
            gain = weights[f"{conv.norm}.weight"] / np.sqrt(
                weights[f"{conv.norm}.running_var"] + NORM_EPSILON
            )
            bias = weights[f"{conv.norm}.bias"] - gain * weights[f"{conv.norm}.running_mean"]
            folded[conv.name] = self.kernel(conv, weights) * gain[:, None, None, None], bias
        return folded
