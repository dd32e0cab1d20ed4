"""The two solids that every rendered thing is made of: a box, and a surface of revolution."""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from smtl_perception.arrays import Array
from tools.clutter.materials import Material

# The radius at a height z, from -1 to 1, is the root of a + b z + c z^2.
Profile = tuple[float, float, float]
CYLINDER, BALL, DOME, BOWL = (1, 0, 0), (1, 0, -1), (0.75, -0.5, -0.25), (0.8, 0.4, -0.2)
CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))


@dataclass(frozen=True)
class Solid:
    """The cube from -1 to 1, or a profile turned inside it. The columns of `axes` are its half sides."""

    axes: Array
    centre: Array
    material: Material
    profile: Profile | None = None
    has_lid: bool = True
    # Objects count from 1. Furniture, walls and people are 0.
    instance: int = 0

    @property
    def corners(self) -> Array:
        """The 8x3 corners of the box round it."""
        corners: Array = CORNERS @ self.axes.T + self.centre
        return corners


def upright(
    size: tuple[float, float, float],
    material: Material,
    base: tuple[float, float, float] = (0, 0, 0),
    profile: Profile | None = None,
    *,
    has_lid: bool = True,
) -> Solid:
    """Return a solid with these sides, the middle of whose underside is at `base`."""
    return Solid(np.diag(size) / 2, np.add(base, (0, 0, size[2] / 2)), material, profile, has_lid)


def rod(
    start: Array, end: Array, radius: float, material: Material, profile: Profile | None = CYLINDER
) -> Solid:
    """Return a solid whose axis runs from one point to another."""
    x, y, z = half = np.subtract(end, start) / 2
    turn = rotation(2, math.atan2(y, x)) @ rotation(1, math.atan2(math.hypot(x, y), z))
    return Solid(turn * (radius, radius, math.hypot(x, y, z)), start + half, material, profile)


def cone(bottom: float, top: float) -> Profile:
    """Return the profile between two radii, each at most 1."""
    middle, slope = (bottom + top) / 2, (top - bottom) / 2
    return middle**2, 2 * middle * slope, slope**2


def rotation(axis: int, angle: float) -> Array:
    """Return a turn about x, y or z."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = math.cos(angle)
    matrix[second, first], matrix[first, second] = math.sin(angle), -math.sin(angle)
    return matrix


def moved(solids: list[Solid], turn: Array | None = None, shift: Array | float = 0.0) -> list[Solid]:
    """Turn solids about the origin, and then shift them."""
    turn = np.eye(3) if turn is None else turn
    return [replace(solid, axes=turn @ solid.axes, centre=turn @ solid.centre + shift) for solid in solids]


def bounds(solids: list[Solid]) -> tuple[Array, Array]:
    """Return the lowest and the highest corner of the upright box round solids."""
    centres = np.array([solid.centre for solid in solids])
    reaches = np.array([_reach(solid) for solid in solids])
    return (centres - reaches).min(axis=0), (centres + reaches).max(axis=0)


def _reach(solid: Solid) -> Array:
    axes = solid.axes
    if solid.profile == BALL:
        return np.asarray(np.linalg.norm(axes, axis=1))
    across = np.abs(axes[:, :2]).sum(axis=1) if solid.profile is None else np.hypot(axes[:, 0], axes[:, 1])
    return np.asarray(across + np.abs(axes[:, 2]))
