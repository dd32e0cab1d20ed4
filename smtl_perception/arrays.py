"""The array types that cross package borders, and what every package does with them."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
Tensors: TypeAlias = "dict[str, Array]"


def thinned(values: Array, most: int) -> Array:
    """Return at most `most` of the values, evenly spread."""
    return values[:: max(1, -(-len(values) // most))]


def softmax(logits: Array) -> Array:
    """Normalise the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=np.float64)
    probabilities: Array = odds / odds.sum(axis=-1, keepdims=True)
    return probabilities
