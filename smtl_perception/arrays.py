"""The array types that cross package borders, and what every package does with them."""

import math
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Tensors: TypeAlias = dict[str, Array]

# OpenBLAS computes a product of up to this many multiplications on the calling thread.
_ONE_THREAD_MULTIPLICATIONS = 2**18


def matmul(left: Any, right: Any) -> Any:
    """Return `left @ right` for matrices or stacks of them, computed on the calling thread.

    BLAS would split a larger product among the process's threads, which rounds differently for each thread
    count and is several times slower on a busy machine. Torch tensors are multiplied as usual.
    """
    (rows, inner), columns = left.shape[-2:], right.shape[-1]
    if rows * inner * columns <= _ONE_THREAD_MULTIPLICATIONS or not isinstance(left, np.ndarray):
        return left @ right
    tile_area = max(1, _ONE_THREAD_MULTIPLICATIONS // inner)
    tile_rows = min(rows, max(math.isqrt(tile_area), tile_area // columns))
    tile_columns = tile_area // tile_rows
    stack = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    product = np.empty((*stack, rows, columns), np.result_type(left, right))
    for top in range(0, rows, tile_rows):
        for start in range(0, columns, tile_columns):
            down, across = slice(top, top + tile_rows), slice(start, start + tile_columns)
            np.matmul(left[..., down, :], right[..., across], out=product[..., down, across])
    return product


def thinned(values: Array, most: int) -> Array:
    """Return at most `most` of the values, evenly spread."""
    return values[:: max(1, -(-len(values) // most))]


def softmax(logits: Array) -> Array:
    """Normalise the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=np.float64)
    probabilities: Array = odds / odds.sum(axis=-1, keepdims=True)
    return probabilities


def logistic(logits: Array) -> Array:
    """Turn logits into probabilities, without overflow."""
    probabilities: Array = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return probabilities
