"""Finding the plane that things stand on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from smtl_perception.arrays import Array

ON_PLANE_M = 0.008
_TRIALS = 128
_VOTERS = 768
_REACH_CELLS = 10
_LEAST_SHARE = 0.02


class Plane(NamedTuple):
    """A level surface: its upward normal, and the camera's height over it."""

    up: Array
    offset_m: float

    def heights_m(self, points: Array) -> Array:
        """Return how far each of 3xHxW points is above the plane."""
        heights_m: Array = (self.up @ points.reshape(3, -1)).reshape(points.shape[1:]) + self.offset_m
        return heights_m


def supporting_plane(points: Array, valid: Array) -> Plane | None:
    """Find the plane in a 3xHxW grid of points. The same points always give the same plane."""
    rng = np.random.default_rng(0)
    rows, columns = np.divmod(rng.choice(np.flatnonzero(valid), _VOTERS), valid.shape[1])
    voters = points[:, rows, columns]
    # Three points close together in the picture are likely to lie on one surface.
    reach = rng.integers(-_REACH_CELLS, _REACH_CELLS + 1, (2, 2, _TRIALS))
    others = (
        np.clip(rows[:_TRIALS] + reach[0], 0, valid.shape[0] - 1),
        np.clip(columns[:_TRIALS] + reach[1], 0, valid.shape[1] - 1),
    )
    anchors = voters[:, :_TRIALS].T
    normals = np.cross(*(points[:, others[0], others[1]].transpose(1, 2, 0) - anchors))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    offsets_m = -(normals * anchors).sum(axis=1)
    normals, offsets_m = normals * np.sign(offsets_m)[:, None], np.abs(offsets_m)
    tolerance_m = ON_PLANE_M * np.maximum(voters[2], 1)
    on_plane = np.abs(normals @ voters + offsets_m[:, None]) < tolerance_m
    # A level surface faces up in the picture or, if the camera looks straight down, faces the camera.
    level = np.where(normals[:, 1] < -0.35, 1.0, 0.2 * (normals[:, 2] < -0.9)) * (np.abs(normals[:, 0]) < 0.6)
    sound = valid[others].all(axis=0) & (on_plane.sum(axis=1) > _LEAST_SHARE * _VOTERS)
    # Near and high surfaces count for more, so that a table wins over the floor around it.
    votes = on_plane @ np.maximum(voters[2], 0.7) ** -2 * np.maximum(offsets_m, 0.4) ** -1.5 * level * sound
    if not votes.any():
        return None
    members = on_plane[votes.argmax()]
    for _ in range(3):
        centre = voters[:, members].mean(axis=1)
        spread = voters[:, members] - centre[:, None]
        up = np.linalg.eigh(spread @ spread.T)[1][:, 0]
        up *= -np.sign(up @ centre)
        members = np.abs(up @ voters - up @ centre) < tolerance_m
    return Plane(up, -float(up @ centre))
