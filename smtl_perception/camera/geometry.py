"""Boxes round things, and the direction in which a box lies in the camera's optical frame."""

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.calibration import Intrinsics
from smtl_perception.camera.regions import Box


def centre_of(box: Box) -> tuple[float, float]:
    """Return the pixel in the middle of a box."""
    return (box[0] + box[2] - 1) / 2, (box[1] + box[3] - 1) / 2


def ray_through(box: Box, camera: Intrinsics) -> Array:
    """Return the ray through a box's centre, with z = 1."""
    ray = camera.rays(centre_of(box))
    ray /= ray[2]
    return ray


def turn_to_ray(box: Box, camera: Intrinsics | None) -> Array:
    """Return the least rotation that takes the optical axis to a box's ray."""
    if camera is None:
        return np.eye(3)
    ray = ray_through(box, camera)
    x, y, z = ray / np.linalg.norm(ray)
    k = 1 / (1 + z)
    return np.array([[1 - k * x * x, -k * x * y, x], [-k * x * y, 1 - k * y * y, y], [-x, -y, z]])


def shear_at(box: Box, camera: Intrinsics) -> Array:
    """Return the 2x2 shear that takes a box's pixels, as a camera turned to it sees them, to the image's."""
    x, y, _ = ray_through(box, camera).tolist()
    k = 1 / (1 + (1 + x * x + y * y) ** 0.5)
    if camera.lens is not None:
        # The slopes' change for a step along each axis of the turned camera, up to a common factor.
        slopes = np.array([[1 + k * x * x, k * x * y], [k * x * y, 1 + k * y * y]])
        axes = camera.jacobian_at(centre_of(box)) @ slopes
        shear: Array = axes / np.diag(axes)
        return shear
    aspect = camera.fx / camera.fy
    return np.array([[1, k * x * y / (1 + k * y * y) * aspect], [k * x * y / (1 + k * x * x) / aspect, 1]])


def joined(a: Box, b: Box) -> Box:
    """Return the box round two boxes."""
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def box_round(mask: Array, left: int = 0, top: int = 0) -> Box:
    """Return the box round a uint8 mask, whose corner may be elsewhere than the image's."""
    x, y, width, height = cv2.boundingRect(mask)
    return left + x, top + y, left + x + width, top + y + height
