"""Finding the plane that things stand on."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from smtl_perception.arrays import Array

_ON_PLANE_M = 0.008
_TRIALS, _FINALISTS = 192, 16
_VOTERS, _FIRST_VOTERS = 768, 128
_REACH_CELLS = 10
_LEAST_SHARE = 0.02
_FACING = -0.9
_HEAP_M = 0.25
_DRAWS = np.random.default_rng(0).random(_VOTERS)
# Three points close together in the picture are likely to lie on one surface.
_REACH = np.random.default_rng(1).integers(-_REACH_CELLS, _REACH_CELLS + 1, (2, 2, _TRIALS))


class Plane(NamedTuple):
    """A level surface: its upward normal, and the camera's height over it."""

    up: Array
    offset_m: float

    @property
    def faces_camera(self) -> bool:
        """Whether the camera looks about straight at it."""
        return bool(self.up[2] < _FACING)

    def heights_m(self, points: Array) -> Array:
        """Return how far each of 3xHxW points is above the plane."""
        heights_m: Array = (self.up @ points.reshape(3, -1)).reshape(points.shape[1:]) + self.offset_m
        return heights_m


def supporting_plane(points: Array, valid: Array) -> Plane | None:
    """Find the plane in a 3xHxW grid of points. The same points always give the same plane."""
    height, width = valid.shape
    readings, flat = np.flatnonzero(valid), points.reshape(3, -1)
    chosen = readings.take((_DRAWS * len(readings)).astype(np.intp))
    voters = flat.take(chosen, axis=1)
    rows, columns = np.divmod(chosen[:_TRIALS], width)
    others = (rows + _REACH[0]) % height * width + (columns + _REACH[1]) % width
    anchors = voters[:, :_TRIALS]
    (ax, ay, az), (bx, by, bz) = flat.take(others, axis=1).transpose(1, 0, 2) - anchors
    normals = np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
    normals /= np.sqrt((normals * normals).sum(axis=0)) + 1e-12
    offsets_m = -(normals * anchors).sum(axis=0)
    planes = np.vstack([normals, offsets_m]) * np.sign(offsets_m)
    # A level surface faces up in the picture or, if the camera looks straight down, faces the camera.
    level = np.where(planes[1] < -0.35, 1.0, 0.2 * (planes[2] < _FACING)) * (np.abs(planes[0]) < 0.6)
    # High surfaces count for more, so that a table wins over the floor around it.
    favour = level * valid.take(others).all(axis=0) / np.maximum(planes[3], 0.4) ** 3
    finalists = np.argsort(-favour * _support(planes, voters[:, -_FIRST_VOTERS:]), kind="stable")[:_FINALISTS]
    votes = favour[finalists] * _support(planes[:, finalists], voters)
    if not votes.any():
        return None
    best, tolerance_m = planes[:, finalists[votes.argmax()]], _tolerance_m(voters)
    up, offset_m = best[:3], float(best[3])
    for _ in range(2):
        members = voters.compress(np.abs(up @ voters + offset_m) < tolerance_m, axis=1)
        if not members.size:
            return None
        centre = members.sum(axis=1) / members.shape[1]
        spread = members - centre[:, None]
        up = cv2.eigen(spread @ spread.T)[2][2]
        up *= -1 if up @ centre > 0 else 1
        offset_m = -float(up @ centre)
    return Plane(up, offset_m)


def _tolerance_m(voters: Array) -> Array:
    tolerance_m: Array = _ON_PLANE_M * np.maximum(voters[2], 1)
    return tolerance_m


def _support(planes: Array, voters: Array) -> Array:
    """Weigh the 3xN voters that lie on each of 4xM planes. Near ones count for more."""
    heights_m = np.ascontiguousarray(planes.T) @ np.vstack([voters, np.ones_like(voters[0])])
    tolerance_m = _tolerance_m(voters)
    nearness = np.maximum(voters[2], 0.7) ** -2
    on_plane = (np.abs(heights_m) < tolerance_m).astype(np.float32)
    weight = on_plane @ nearness * (on_plane.sum(axis=1) > _LEAST_SHARE * len(nearness))
    # A table has little just beneath it, but the top of a box has the table there.
    beneath = ((heights_m < -2 * tolerance_m) & (heights_m > -_HEAP_M)).astype(np.float32) @ nearness
    support: Array = weight * (weight / (weight + beneath + 1e-9)) ** 2
    return support
