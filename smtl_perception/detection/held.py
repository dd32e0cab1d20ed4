"""Finding an object that someone holds up in front of the camera, as when teaching it.

It rests on nothing, which makes it hard for the network to tell from a part of the room.
"""

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.geometry import box_round
from smtl_perception.camera.regions import Box, overlap

_FARTHEST_M, _LARGEST_M = 1.0, 0.6
_DEEPEST_M = 0.15
_CLEARANCE_M = 0.1
_LEAST_FREE_SHARE = 0.7
_FEWEST_CELLS = 40
_AROUND = np.ones((5, 5), np.uint8)


def held_up(z: Array, cells: Array, taken: list[Box], cell_radians: float) -> Array | None:
    """Return the mask of the nearest of some cells in mid-picture, if they stand free and are in no box."""
    height, width = z.shape
    middle = np.s_[height // 4 : height - height // 4, width // 4 : width - width // 4]
    # Taking the farthest of each cell's neighbours passes over stray readings.
    depths_m = cv2.dilate(np.where(cells[middle], z[middle], np.float32(np.inf)), np.ones((3, 3), np.uint8))
    row, column = divmod(int(depths_m.argmin()), depths_m.shape[1])
    nearest_m, seed = float(depths_m[row, column]), (row + height // 4, column + width // 4)
    if nearest_m > _FARTHEST_M or any(x0 <= seed[1] < x1 and y0 <= seed[0] < y1 for x0, y0, x1, y1 in taken):
        return None
    parts = cv2.connectedComponents(((z > 0) & (z < nearest_m + _DEEPEST_M)).view(np.uint8))[1]
    own = (parts == parts[seed]).view(np.uint8)
    around = z[cv2.dilate(own, _AROUND) > own]
    free = np.count_nonzero((around == 0) | (around > nearest_m + _DEEPEST_M + _CLEARANCE_M))
    cut_off = sum(np.count_nonzero(edge) for edge in (own[0], own[-1], own[:, 0], own[:, -1]))
    if free <= _LEAST_FREE_SHARE * (len(around) + 2 * cut_off):
        return None
    if cut_off:
        own &= _without_arm(own)
    if cv2.countNonZero(own) < _FEWEST_CELLS:
        return None
    x0, y0, x1, y1 = box = box_round(own)
    small = max(x1 - x0, y1 - y0) * cell_radians * nearest_m < _LARGEST_M
    return own if small and all(overlap(box, other) < 0.3 for other in taken) else None


def _without_arm(own: Array) -> Array:
    """Keep the thickest part of a shape, which is what the hand holds."""
    thickness = cv2.distanceTransform(np.pad(own, 1), cv2.DIST_C, 3)[1:-1, 1:-1]
    reach = int(0.75 * thickness.max())
    return cv2.dilate((thickness > reach).view(np.uint8), np.ones((2 * reach + 3,) * 2, np.uint8))
