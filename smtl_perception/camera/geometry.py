"""Where a box is, and in which direction, in the camera's optical frame."""

from __future__ import annotations

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.frame import Frame, Intrinsics
from smtl_perception.camera.regions import Box

_LEAST_VALID_SHARE = 0.2
_SAMPLES_PER_SIDE = 16


def ray_through(box: Box, camera: Intrinsics) -> Array:
    """Return the ray through a box's centre, with z = 1."""
    x, y = (box[0] + box[2] - 1) / 2, (box[1] + box[3] - 1) / 2
    return np.array([(x - camera.cx) / camera.fx, (y - camera.cy) / camera.fy, 1.0])


def turn_to_ray(box: Box, camera: Intrinsics | None) -> Array:
    """Return the least rotation that takes the optical axis to a box's ray."""
    if camera is None:
        return np.eye(3)
    ray = ray_through(box, camera)
    x, y, z = ray / np.linalg.norm(ray)
    k = 1 / (1 + z)
    return np.array([[1 - k * x * x, -k * x * y, x], [-k * x * y, 1 - k * y * y, y], [-x, -y, z]])


def position_m(frame: Frame, box: Box) -> tuple[float, float, float] | None:
    """Locate the surface seen in the middle of a box; None without intrinsics or enough depth."""
    if frame.depth_m is None or frame.intrinsics is None:
        return None
    x0, y0, x1, y1 = box
    dx, dy = (x1 - x0) // 4, (y1 - y0) // 4
    step = max(1, min(dx, dy) * 2 // _SAMPLES_PER_SIDE)
    middle = frame.depth_m[y0 + dy : y1 - dy : step, x0 + dx : x1 - dx : step]
    valid = np.sort(middle[middle > 0])
    if len(valid) < _LEAST_VALID_SHARE * middle.size:
        return None
    # Whatever else shows in the box is mostly behind the object, so lean to the near side.
    x, y, z = (ray_through(box, frame.intrinsics) * valid[len(valid) // 3]).tolist()
    return x, y, z
