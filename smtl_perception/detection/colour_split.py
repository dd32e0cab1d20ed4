"""Parting plain objects that stand flush side by side, which only their colours tell apart."""

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.detection.instances import Instance

# A pen and its cap are thinner than this, and stay one object.
_NARROWEST_CELLS = 7
# Between the parts' mean chromaticities, which are each channel's share of the three.
_LEAST_DISTANCE = 0.15
# The share of all the variation in colour that the cut must explain. Print and patterns leave more.
_LEAST_EXPLAINED = 0.75


def split_by_colour(instance: Instance, rgb: Array) -> list[Instance]:
    """Cut an instance of an upright grid between two columns, if that leaves two plain colours."""
    (x0, y0, x1, y1), cells = instance.box, instance.cells
    if y1 - y0 < _NARROWEST_CELLS or x1 - x0 < 2 * _NARROWEST_CELLS:
        return [instance]
    # The rim may show the background. The offset keeps the noise of dark cells from looking like colour.
    inner = cv2.erode(cells, np.ones((3, 3), np.uint8), borderValue=(0,))
    colours = rgb[y0:y1, x0:x1] + np.float32(20)
    chromaticity = colours * (inner / (colours @ np.ones(3, np.float32)))[..., None]
    counts, sums = inner.sum(axis=0, dtype=np.float32).cumsum(), chromaticity.sum(axis=0).cumsum(axis=0)
    if counts[-1] < _NARROWEST_CELLS**2:
        return [instance]
    cuts = slice(_NARROWEST_CELLS - 1, -_NARROWEST_CELLS)
    left, right = np.maximum(counts[cuts], 1), np.maximum(counts[-1] - counts[cuts], 1)
    squared_distances = ((sums[cuts] / left[:, None] - (sums[-1] - sums[cuts]) / right[:, None]) ** 2).sum(
        axis=1
    )
    explained = squared_distances * left * right / counts[-1]
    best, total = int(explained.argmax()), np.square(chromaticity).sum() - sums[-1] @ sums[-1] / counts[-1]
    is_even = min(left[best], right[best]) > _NARROWEST_CELLS**2 / 2
    if (
        not is_even
        or squared_distances[best] < _LEAST_DISTANCE**2
        or explained[best] < _LEAST_EXPLAINED * total
    ):
        return [instance]
    parts = []
    for start, stop in ((0, best + _NARROWEST_CELLS), (best + _NARROWEST_CELLS, x1 - x0)):
        x, y, width, height = cv2.boundingRect(cells[:, start:stop])
        box = x0 + start + x, y0 + y, x0 + start + x + width, y0 + y + height
        parts.append(Instance(box, cells[y : y + height, start + x : start + x + width], instance.score))
    return parts
