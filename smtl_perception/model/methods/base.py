"""What every method has in common.

An adapter is a set of tensors laid over the backbone's: one with a backbone name replaces it, and the
others are the method's own. Kernel arithmetic uses only operators that numpy and torch share, so training
and folding run the same lines.

A tensor named `*.mask` is learned as real scores, shown to the method as 1 where they are positive and 0
elsewhere, and stored as one bit each.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from smtl_perception.arrays import Array, Tensors
from smtl_perception.model.resnet import NORM_EPSILON, Conv, convs_of

Weights = Mapping[str, Any]
MASK = ".mask"
STATISTICS = (".running_mean", ".running_var")


class Layers(Protocol):
    """The trainer's layers, for a method that is more than a changed kernel."""

    def convolution(self, x: Any, kernel: Any, stride: int) -> Any:
        """Convolve, padding by half the kernel."""

    def norm(self, x: Any, name: str) -> Any:
        """Apply the batch norm of that name."""


class Method:
    """The plain backbone with the task's own batch norm, from which a method departs."""

    name: str
    aliases: tuple[str, ...] = ()
    adapts = True
    # If set, the `paper` recipe trains the adapter with Adam, which moves a value by about its rate each
    # step. A run that is too short to move one this far gets a higher rate.
    adam_travel: float | None = None
    # The `fast` recipe's rate for the method's own tensors, as a share of its rate for batch norm.
    pace = 1.0

    def start(self, conv: Conv, backbone: Tensors, rng: np.random.Generator) -> Tensors:
        """Return one convolution's own tensors, with values that change nothing yet."""
        return {}

    def kernel(self, conv: Conv, weights: Weights) -> Any:
        """Return the task's kernel, from the backbone with the adapter laid over it."""
        return weights[f"{conv.name}.weight"]

    def offset(self, conv: Conv, weights: Weights) -> Any:
        """Return what is added to each channel before the batch norm."""
        return 0

    def convolve(self, x: Any, conv: Conv, weights: Weights, layers: Layers) -> Any:
        """Apply the kernel and offset in training. A method may do so in another, equal way."""
        return layers.convolution(x, self.kernel(conv, weights), conv.stride)

    def start_stages(self, stages: Iterable[str], backbone: Tensors, rng: np.random.Generator) -> Tensors:
        """Return a new adapter for some stages."""
        adapter: Tensors = {}
        for conv in convs_of(stages):
            adapter |= {name: backbone[name].copy() for name in (f"{conv.norm}.weight", f"{conv.norm}.bias")}
            adapter |= {name: x.astype(np.float32) for name, x in self.start(conv, backbone, rng).items()}
        return adapter

    def fold(self, stages: Iterable[str], stored: Mapping[str, Array]) -> Folding:
        """Merge a stored adapter and batch norm into one kernel and bias for each convolution."""
        return Folding(self, stages, stored)


class Folding(Mapping[str, tuple[Array, Array]]):
    """Folds each convolution when it is asked for, so that a whole stage is never in memory as reals."""

    def __init__(self, method: Method, stages: Iterable[str], stored: Mapping[str, Array]) -> None:
        self._method, self._stored = method, stored
        self._convs = {conv.name: conv for conv in convs_of(stages)}

    def __getitem__(self, name: str) -> tuple[Array, Array]:
        conv, layers = self._convs[name], (f"{name}.", f"{self._convs[name].norm}.")
        weights = {key: self._stored[key] for key in self._stored if key.startswith(layers)}
        if (mask := name + MASK) in weights:
            weights[mask] = np.unpackbits(weights[mask]).reshape(conv.shape).astype(np.float32)
        gain, shift = norm_as_affine(conv.norm, weights)
        kernel = self._method.kernel(conv, weights) * gain[:, None, None, None]
        return kernel, gain * self._method.offset(conv, weights) + shift

    def __iter__(self) -> Iterator[str]:
        return iter(self._convs)

    def __len__(self) -> int:
        return len(self._convs)


def as_stored(adapter: Tensors) -> Tensors:
    """Reduce the masks' scores to bits."""
    return {name: np.packbits(x > 0) if name.endswith(MASK) else x for name, x in adapter.items()}


def norm_as_affine(name: str, weights: Weights) -> tuple[Any, Any]:
    """Return the gain and shift that a batch norm applies when it is not learning."""
    gain = weights[f"{name}.weight"] / (weights[f"{name}.running_var"] + NORM_EPSILON) ** 0.5
    return gain, weights[f"{name}.bias"] - gain * weights[f"{name}.running_mean"]
