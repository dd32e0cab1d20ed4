"""The array types that cross package borders."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
Tensors: TypeAlias = "dict[str, Array]"


def thinned(values: Array, most: int) -> Array:
    """Return at most `most` of the values, evenly spread."""
    return values[:: max(1, -(-len(values) // most))]
