"""Rotation arithmetic for the frame loop, where importing scipy would cost start-up time and memory."""

from collections.abc import Sequence

import numpy as np

from smtl_perception.arrays import Array

HIT_DEG = 20.0


def nearest_rotations(matrices: Array) -> tuple[Array, Array]:
    """Project 3x3 matrices onto the rotations; also return how far each had to move."""
    u, _, vt = np.linalg.svd(matrices.astype(np.float64))
    u[..., 2] *= np.linalg.det(u @ vt)[..., None]
    rotations = u @ vt
    return rotations, np.linalg.norm(rotations - matrices, axis=(-2, -1))


def to_quaternion(rotation: Array) -> tuple[float, float, float, float]:
    """Return a rotation matrix as (x, y, z, w), with w >= 0."""
    (a, b, c), (d, e, f), (g, h, i) = rotation.tolist()
    # Each row is the quaternion times one of its own components; the largest is the best conditioned.
    products = np.array(
        [
            [1 + a - e - i, b + d, c + g, h - f],
            [b + d, 1 - a + e - i, f + h, c - g],
            [c + g, f + h, 1 - a - e + i, d - b],
            [h - f, c - g, d - b, 1 + a + e + i],
        ]
    )
    row = products[products.diagonal().argmax()]
    x, y, z, w = (row / np.copysign(np.linalg.norm(row), row[3])).tolist()
    return x, y, z, w


def rotated_axes(quaternion_xyzw: Sequence[float]) -> Array:
    """Return, as rows, where a unit quaternion takes the x, y and z axes."""
    vector, w = np.array(quaternion_xyzw[:3]), quaternion_xyzw[3]
    half = np.cross(vector, np.eye(3))
    return np.asarray(np.eye(3) + 2 * (w * half + np.cross(vector, half)))
