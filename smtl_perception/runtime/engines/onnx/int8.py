"""Turning reals into the integers that int8 convolutions use."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from smtl_perception.arrays import Array

# x86 without VNNI adds two products in 16 bits. 2 * 255 * 64 still fits, so these weights never
# saturate, and every processor computes the same integers at its full speed.
WEIGHT_LIMIT = 64
_BIAS_LIMIT = 2**30
# So many filters at a time stay in the processor's cache.
_FILTERS = 16


@dataclass(frozen=True)
class Quantisation:
    """The meaning of a tensor's numbers: real = scale * (number - zero)."""

    scale: float = 1.0
    zero: int = 0

    @classmethod
    def covering(cls, low: float, high: float) -> Quantisation:
        """Spread the 256 steps over a range, with zero on a step."""
        low, high = min(low, 0.0), max(high, 1e-6)
        scale = float(np.float32((high - low) / 255))
        return cls(scale, round(-low / scale))

    def reals(self, numbers: Array) -> Array:
        """Return the reals that these numbers stand for."""
        reals: Array = np.multiply(numbers, np.float32(self.scale), dtype=np.float32)
        return reals - np.float32(self.zero) * np.float32(self.scale) if self.zero else reals


def quantise(kernel: Array, bias: Array, input_scale: float) -> tuple[Array, Array, Array]:
    """Return int8 weights, their scale per output channel, and the int32 bias."""
    rows = kernel.reshape(len(kernel), -1)
    scale = np.maximum(rows.max(axis=1), -rows.min(axis=1)) / np.float32(WEIGHT_LIMIT - 1)
    # A dead channel has almost no weights but a real bias, which must still fit.
    scale = np.maximum(scale, np.abs(bias) / (input_scale * _BIAS_LIMIT) + 1e-20).astype(np.float32)
    # Neighbouring pixels are alike, so errors that cancel within a filter hardly reach the output.
    # Rounding running sums makes them cancel, and moves no weight by more than one step.
    weights = np.empty(rows.shape, np.int8)
    for some in (slice(first, first + _FILTERS) for first in range(0, len(rows), _FILTERS)):
        sums = np.rint(np.cumsum(rows[some] / scale[some, None], axis=1))
        weights[some, 0], weights[some, 1:] = sums[:, 0], sums[:, 1:] - sums[:, :-1]
    return weights.reshape(kernel.shape), scale, np.rint(bias / (input_scale * scale)).astype(np.int32)
