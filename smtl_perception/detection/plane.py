"""Finding the plane that things stand on."""

from typing import NamedTuple

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.lens import quarter_turn

_ON_PLANE_M = 0.008
_VOTERS, _CANDIDATES = 768, 24
_REACH_CELLS = 1.5, 8
_FEWEST_VOTES = 3
_LEAST_GRAZE = 0.08
_FACING = -0.9
_REFITS = 2
_HEAP_M = 0.25
_PARALLEL, _ASKEW_WEIGHT = 0.8, np.float32(0.3)
_DRAWS = np.random.default_rng(0).random(_VOTERS)
# Three points close together in the picture are likely to lie on one surface.
_TURNS = np.random.default_rng(1).uniform(0, 2 * np.pi, _VOTERS) + np.array([[0], [np.pi / 2]])
_REACH = np.rint(np.sin([_TURNS, _TURNS + np.pi / 2]) * np.geomspace(*_REACH_CELLS, _VOTERS)).astype(np.intp)
# Taking the largest products with these draws candidates in proportion to their weights.
_LOTS = 1 / np.random.default_rng(2).exponential(size=_VOTERS)
_RIDGE = 1e-6 * np.eye(3)


class Plane(NamedTuple):
    """A level surface: its upward normal, and the camera's height over it."""

    up: Array
    offset_m: float

    def heights_m(self, points: Array) -> Array:
        """Return how far each of 3x... points is above the plane."""
        heights_m: Array = (self.up @ points.reshape(3, -1)).reshape(points.shape[1:]) + self.offset_m
        return heights_m


def supporting_plane(points: Array, valid: Array, quarter_turns: int | None = None) -> Plane | None:
    """Find the plane in a 3xHxW grid of points. The same points always give the same plane.

    With the `quarter_turns` that make the picture upright, only planes that could be level count.
    """
    height, width = valid.shape
    readings, flat = np.flatnonzero(valid), points.reshape(3, -1)
    chosen = readings.take((_DRAWS * len(readings)).astype(np.intp))
    voters = flat.take(chosen, axis=1)
    rows, columns = np.divmod(chosen, width)
    others = (rows + _REACH[0]).clip(0, height - 1) * width + (columns + _REACH[1]).clip(0, width - 1)
    (ax, ay, az), (bx, by, bz) = flat.take(others, axis=1).transpose(1, 0, 2) - voters
    normals = np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
    normals /= np.sqrt((normals * normals).sum(axis=0)) + 1e-12
    offsets_m = -(normals * voters).sum(axis=0)
    planes = np.vstack([normals, offsets_m]) * np.sign(offsets_m)
    # Points on both sides of a step in depth make a plane that is seen edge on.
    planes *= valid.take(others).all(axis=0) & (planes[3] > _LEAST_GRAZE * voters[2])
    voting = _Voters(voters, planes[:3])
    chances = _favour(planes, quarter_turns) * voting.nearness * _LOTS
    drawn = np.argsort(-chances)[: min(_CANDIDATES, np.count_nonzero(chances))]
    planes = voting.refitted(planes.T[drawn])
    votes = _favour(planes.T, quarter_turns) * voting.support(planes)
    if not votes.any():
        return None
    best = planes[None, votes.argmax()]
    for _ in range(_REFITS):
        best = voting.refitted(best)
    return Plane(best[0, :3], float(best[0, 3]))


def _favour(planes: Array, quarter_turns: int | None) -> Array:
    """Weigh 4xM planes, of which those that are all zeros count for nothing."""
    favour: Array = (planes[3] > 0).astype(np.float32)
    if quarter_turns is not None:
        # High planes count for more, so that a table wins over the floor around it.
        favour /= np.maximum(planes[3], 0.5) ** 4
        # A level surface faces up in the picture or, if the camera looks straight down, faces the camera.
        right, down, forward = quarter_turn(quarter_turns) @ planes[:3]
        favour *= np.where(down < -0.35, 1.0, 0.2 * (forward < _FACING)) * (np.abs(right) < 0.6)
    return favour


class _Voters:
    """3xN points, with the normal of each one's surface, that judge Mx4 planes. Near ones count for more."""

    def __init__(self, points: Array, normals: Array) -> None:
        self._points, self._normals = np.vstack([points, np.ones_like(points[0])]), normals
        self._tolerance_m = _ON_PLANE_M * np.maximum(points[2], 1)
        self.nearness = np.maximum(points[2], 0.7) ** -2
        scaled = self._points * self.nearness
        self._moments = (scaled[:3, None] * scaled).reshape(12, -1).T

    def refitted(self, planes: Array) -> Array:
        """Fit each plane to the points on it."""
        moments = ((np.abs(planes @ self._points) < self._tolerance_m) @ self._moments).reshape(-1, 3, 4)
        # The plane of all points p with slope . p = 1. The ridge keeps a line of points solvable.
        slopes = np.linalg.solve(moments[..., :3] + _RIDGE, moments[..., 3:])[..., 0]
        offsets_m = 1 / (np.sqrt((slopes * slopes).sum(axis=1, keepdims=True)) + 1e-9)
        return np.hstack([-slopes * offsets_m, offsets_m], dtype=np.float32)

    def support(self, planes: Array) -> Array:
        """Weigh the points on each plane."""
        heights_m = planes @ self._points
        parallel = planes[:, :3] @ self._normals > _PARALLEL
        on_plane = np.abs(heights_m) < self._tolerance_m
        aligned = (on_plane & parallel).astype(np.float32)
        # Any plane cuts a line through walls and furniture, so points that face another way count for little.
        weight = (aligned + _ASKEW_WEIGHT * on_plane) @ self.nearness * (aligned.sum(axis=1) >= _FEWEST_VOTES)
        # A table has little that is level just beneath it, but the top of a box has the table there.
        beneath = parallel & (heights_m < -2 * self._tolerance_m) & (heights_m > -_HEAP_M)
        support: Array = weight * (weight / (weight + beneath.astype(np.float32) @ self.nearness + 1e-9)) ** 2
        return support
