"""The level surfaces in a frame: a table, the floor, shelves or the bottom of a bin."""

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.detection.cloud import Cloud, noise_m
from smtl_perception.detection.findings import Surface
from smtl_perception.detection.plane import Plane, supporting_plane

_MOST_LEVELS = 6
_LEAST_SHARE = 0.01
# Surfaces nearer in height than this are one, and two that are farther apart may be tilted by this much.
_LEVEL_M, _TILT_SHARE = 0.02, 0.02
_HIGHEST_M = 5.0
_OUTLINE_ERROR_CELLS = 1.0


def main_plane(cloud: Cloud, mask: Array) -> Plane | None:
    """Fit the largest and nearest surface among the cells of a uint8 mask."""
    cells = cloud.valid & mask.view(bool)
    return (
        supporting_plane(cloud.points, cells) if np.count_nonzero(cells) > _LEAST_SHARE * cells.size else None
    )


def find_surfaces(cloud: Cloud, mask: Array, plane: Plane) -> list[Surface]:
    """Split a mask into the surfaces that are parallel to a plane, the plane's own first."""
    # Every other cell is enough for an outline.
    points, step = cloud.points[:, ::2, ::2], 2 * cloud.step
    heights_m = plane.heights_m(points)
    remaining = mask[::2, ::2].view(bool) & (points[2] > 0) & (np.abs(heights_m) < _HIGHEST_M)
    least_cells, strays_m = _LEAST_SHARE * remaining.size, 2 * noise_m(points[2])
    surfaces, level_m = [], 0.0
    for _ in range(_MOST_LEVELS):
        on_level = remaining & (np.abs(heights_m - level_m) < strays_m + _TILT_SHARE * abs(level_m))
        for outline in cv2.findContours(on_level.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[
            0
        ]:
            if cv2.contourArea(outline) > least_cells / 2:
                corners = cv2.approxPolyDP(outline, _OUTLINE_ERROR_CELLS, closed=True)[:, 0]
                surfaces.append(
                    Surface(Plane(plane.up, plane.offset_m - level_m), step * corners + cloud.step // 2)
                )
        remaining &= ~on_level
        left_m = heights_m[remaining]
        bins = ((left_m + _HIGHEST_M) / _LEVEL_M).astype(np.intp)
        counts = np.convolve(np.bincount(bins, minlength=3), [1, 1, 1], "same")
        if counts.max() < least_cells:
            break
        level_m = float(left_m[np.abs(bins - counts.argmax()) <= 1].mean())
    return surfaces
