"""Triangle meshes of simple solids. Lengths are in metres and z is up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

Array: TypeAlias = NDArray[Any]
Vector: TypeAlias = Sequence[float] | Array

# TinyRenderer misdraws large triangles that cross the near plane.
MAX_EDGE_M = 0.6


@dataclass(frozen=True)
class Part:
    """A smooth surface, painted with one RGB colour or, if it has `uv`, an RGB picture; both run 0 to 1."""

    vertices_m: Array
    faces: Array
    paint: Array
    uv: Array | None = None

    def face_normals(self) -> Array:
        """Return each face's outward normal, with twice the face's area as its length."""
        a, b, c = self.vertices_m[self.faces.T]
        return np.asarray(np.cross(b - a, c - a))

    def vertex_normals(self) -> Array:
        """Return unit normals for smooth shading."""
        normals = np.zeros_like(self.vertices_m)
        np.add.at(normals, self.faces, self.face_normals()[:, None])
        return np.asarray(normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-20))


Model: TypeAlias = list[Part]


def moved(model: Model, offset_m: Vector, yaw_deg: float = 0.0) -> Model:
    """Turn a model about z, then shift it."""
    turn = Rotation.from_euler("z", yaw_deg, degrees=True).as_matrix()
    return [replace(part, vertices_m=part.vertices_m @ turn.T + offset_m) for part in model]


@cache
def _grid_faces(rows: int, columns: int) -> Array:
    index = np.arange(rows * columns).reshape(rows, columns)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


@cache
def _unit_grid(columns: int, rows: int) -> Array:
    return np.stack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)), axis=-1)


def _surface(grid_m: Array, paint: Vector, uv: Array | None = None) -> Model:
    """Triangulate a grid of points, which faces the side where its columns run right and its rows up."""
    return [Part(grid_m.reshape(-1, 3), _grid_faces(*grid_m.shape[:2]), np.asarray(paint, float), uv)]


def panel(corner_m: Vector, right_m: Vector, up_m: Vector, paint: Vector, tiled: bool = False) -> Model:
    """Make a one-sided rectangle; a picture covers it once or, if `tiled`, repeats every metre."""
    edges_m = np.array([right_m, up_m], float)
    size_m = np.linalg.norm(edges_m, axis=1)
    steps = _unit_grid(*(int(s / MAX_EDGE_M) + 2 for s in size_m))
    uv = steps.reshape(-1, 2) * (size_m if tiled else 0.999) if np.ndim(paint) == 3 else None
    return _surface(steps @ edges_m + corner_m, paint, uv)


def box(size_m: Vector, base_m: Vector, colour: Vector) -> Model:
    """Make a cuboid that stands on the point `base_m`."""
    x, y, z = np.diag(size_m)
    low = base_m - (x + y) / 2
    sides = ((x, y, z), (y, z, x), (z, x, y))
    return [p for u, v, w in sides for p in panel(low, v, u, colour) + panel(low + w, u, v, colour)]


def blob(size_m: Vector, centre_m: Vector, colour: Vector, roundness: float = 1.0) -> Model:
    """Make an ellipsoid, or a cushion as `roundness` falls towards 0."""
    lon, lat = np.meshgrid(np.linspace(0, 2 * np.pi, 17), np.linspace(-np.pi / 2, np.pi / 2, 9))
    unit = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1).round(9)
    return _surface(np.sign(unit) * np.abs(unit) ** roundness * size_m / 2 + centre_m, colour)


def lathe(profile_m: Sequence[tuple[float, float]], base_m: Vector, axis: Vector, colour: Vector) -> Model:
    """Spin (radius, height) points about an axis."""
    frame = Rotation.align_vectors([axis], [(0, 0, 1)])[0].as_matrix()
    angle = np.linspace(0, 2 * np.pi, 15)
    rings = [np.c_[r * np.cos(angle), r * np.sin(angle), np.full_like(angle, h)] for r, h in profile_m]
    return [p for band in pairwise(rings) for p in _surface(np.array(band) @ frame.T + base_m, colour)]


def rod(start_m: Vector, end_m: Vector, radius_m: float, colour: Vector, taper: float = 1.0) -> Model:
    """Make a closed cylinder whose far end is `taper` times as wide."""
    axis = np.subtract(end_m, start_m)
    length_m = float(np.linalg.norm(axis))
    return lathe([(0, 0), (radius_m, 0), (radius_m * taper, length_m), (0, length_m)], start_m, axis, colour)


def handle(centre_m: Vector, radius_m: float, arc_deg: tuple[float, float], colour: Vector) -> Model:
    """Make a finger-thick arc in the xz plane; angles run from +x towards +z."""
    around, along = np.meshgrid(np.linspace(2 * np.pi, 0, 7), np.radians(np.linspace(*arc_deg, 12)))
    reach, side = radius_m + 0.01 * np.cos(around), -0.011 * np.sin(around)
    grid_m = np.stack([reach * np.cos(along), side, reach * np.sin(along)], axis=-1)
    return _surface(grid_m + centre_m, colour)
