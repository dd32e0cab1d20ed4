"""In which direction a box lies, in the camera's optical frame."""

from __future__ import annotations

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.frame import Intrinsics
from smtl_perception.camera.regions import Box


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
