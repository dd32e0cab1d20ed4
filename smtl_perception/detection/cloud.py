"""Depth as a coarse grid of points, whose size does not depend on the camera's."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Box, Intrinsics, resize


class Cloud(NamedTuple):
    """3xHxW points in the optical frame, one for each square cell of `step` pixels."""

    points: Array
    valid: Array
    step: int

    @classmethod
    def of(
        cls, depth_m: Array, camera: Intrinsics, cells: int, box: Box | None = None, quarter_turns: int = 0
    ) -> Cloud:
        """Sample about so many cells from a box, or from the whole image.

        It takes the pixels that it would take of the turned image, so that no answer depends on the mounting.
        """
        x0, y0, x1, y1 = box or (0, 0, depth_m.shape[1], depth_m.shape[0])
        step = max(1, min(round(((x1 - x0) * (y1 - y0) / cells) ** 0.5), x1 - x0, y1 - y0))
        x0 += (x1 - x0 - 1 - step // 2) % step if quarter_turns in (1, 2) else step // 2
        y0 += (y1 - y0 - 1 - step // 2) % step if quarter_turns in (2, 3) else step // 2
        z = depth_m[y0:y1:step, x0:x1:step]
        points = z * camera.ray_grid(range(x0, x1, step), range(y0, y1, step))
        return cls(points, points[2] > 0, step)

    def colours(self, rgb: Array) -> Array:
        """Return the mean colour of each cell of a whole image."""
        height, width = self.valid.shape
        cells = rgb[: height * self.step, : width * self.step]
        return resize(cells, (width, height))


def noise_m(z: Any) -> Array:
    """Return how far a reading strays from its surface, which grows with the square of the distance."""
    strays_m: Array = np.maximum(0.005 * z * z, 0.008)
    return strays_m
