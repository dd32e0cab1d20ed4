"""Moving depth from its own sensor's view to the colour camera's."""

import math
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.calibration import Intrinsics

# Two calibrations whose pixels lie this close, as a share of the image's longer side, show the same view.
_SAME_VIEW = 0.004
_NEAREST_M = 0.01
# A lens's distortion is smooth, so its map is computed for every eighth pixel and interpolated.
_MAP_STEP = 8
# The widest pinhole view that depth is drawn in is 143 degrees.
_STEEPEST_SLOPE = 3.0
_MOST_READINGS = 848 * 480
# So many rows at a time stay in the processor's cache.
_BAND_ROWS = 32
_SAME_SURFACE = 0.95


@lru_cache(maxsize=4)
def is_same_view(a: Intrinsics, a_size: tuple[int, int], b: Intrinsics, b_size: tuple[int, int]) -> bool:
    """Whether one image is the other, resized, if the two cameras have the same centre."""
    across, down = b_size[0] / a_size[0], b_size[1] / a_size[1]
    pixels = np.stack(np.meshgrid(*(np.linspace(0.1, 0.9, 5) * side for side in b_size)), axis=-1)
    shift_px = np.abs(a.scaled(across, down).pixels(b.rays(pixels)) - pixels).max()
    return math.isclose(across, down, rel_tol=0.01) and bool(shift_px <= _SAME_VIEW * max(b_size))


def register(
    depth_m: Array, source: Intrinsics, target: Intrinsics, size: tuple[int, int], source_to_target: Array
) -> Array:
    """Return the depth that the `target` camera sees in its image of `size`, with 0 for no reading.

    The readings are drawn in a pinhole view a little coarser than they are, so that surfaces have no holes,
    and the nearest one wins each cell. Each pixel of the result then takes the cell that its ray meets.
    """
    step = math.ceil((depth_m.size / _MOST_READINGS) ** 0.5)
    readings = depth_m[::step, ::step]
    rays = source.ray_grid(range(0, depth_m.shape[1], step), range(0, depth_m.shape[0], step))
    view, (width, height), cell_of_pixel = _view(source.scaled(1 / step, 1 / step), target, size)
    projection = np.array([[view.fx, 0, view.cx + 0.5], [0, view.fy, view.cy + 0.5], [0, 0, 1]])
    if target.lens and target.lens.rectification:
        projection = projection @ np.reshape(target.lens.rectification, (3, 3))
    projection = projection @ source_to_target[:3]

    # Inverse depth makes the nearest surface the greatest, and no reading the least.
    inverse = np.zeros((height, width), np.float32)
    for top in range(0, len(readings), _BAND_ROWS):
        band = slice(top, top + _BAND_ROWS)
        points = cv2.merge([readings[band] * axis[band] for axis in rays])
        x, y, z = cv2.split(cv2.transform(points, projection))
        inverse_z = ((readings[band] > 0) & (z > _NEAREST_M)) / np.maximum(z, np.float32(_NEAREST_M))
        # What falls outside the view lands on its border, which is cut off.
        columns = np.clip(x * inverse_z, 0, width - 1).astype(np.int32)
        rows = np.clip(y * inverse_z, 0, height - 1).astype(np.int32)
        np.maximum.at(inverse.ravel(), (rows * width + columns).ravel(), inverse_z.ravel())
    inverse = inverse[1:-1, 1:-1]

    # A surface that the target sees larger than the source did has cracks, where the background shows.
    closed = cv2.morphologyEx(inverse, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    inverse = np.where(inverse < np.float32(_SAME_SURFACE) * closed, closed, inverse)
    seen_m = (inverse > 0) / np.maximum(inverse, np.float32(1e-6))
    return cv2.remap(seen_m, cell_of_pixel, np.empty(0), cv2.INTER_NEAREST)


@lru_cache(maxsize=4)
def _view(
    source: Intrinsics, target: Intrinsics, size: tuple[int, int]
) -> tuple[Intrinsics, tuple[int, int], Array]:
    """Return a pinhole that covers the target's image and a border, its size, and each pixel's inner cell."""
    undistorted = replace(target, lens=target.lens and target.lens._replace(rectification=()))
    columns, rows = ((np.arange(-1, side // _MAP_STEP + 2) + 0.5) * _MAP_STEP - 0.5 for side in size)
    coarse = undistorted.rays(np.stack(np.meshgrid(columns, rows), axis=-1))[..., :2].astype(np.float32)
    slopes = cv2.resize(coarse, None, fx=_MAP_STEP, fy=_MAP_STEP)[_MAP_STEP:, _MAP_STEP:][
        : size[1], : size[0]
    ]
    low, high = np.clip([slopes.min(axis=(0, 1)), slopes.max(axis=(0, 1))], -_STEEPEST_SLOPE, _STEEPEST_SLOPE)
    focal_px = np.minimum((source.fx, source.fy), (target.fx, target.fy))
    (fx, fy), (cx, cy) = focal_px.tolist(), (1 - low * focal_px).tolist()
    width, height = (np.ceil((high - low) * focal_px).astype(int) + 3).tolist()
    cells = np.rint((slopes - low) * focal_px).clip(-1, 32767).astype(np.int16)
    return Intrinsics(fx, fy, cx, cy), (width, height), cells
