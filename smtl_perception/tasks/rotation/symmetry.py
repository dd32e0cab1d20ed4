"""The turns of an object that leave its look unchanged."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.errors import SmtlError

# One degree apart, so sampling an axis adds at most half a degree to an error.
AXIS_STEPS = 360
_TERM = re.compile(r"([xyz])([2-9]|[1-9][0-9])?")
# The largest finite group that terms can make: x2,y2,z99.
_MOST_TURNS = 4 * 99


@dataclass(frozen=True)
class Symmetry:
    """Single turns besides the identity, and axes of any turn, in the model's frame."""

    turns_xyzw: tuple[tuple[float, ...], ...] = ()
    axes: tuple[tuple[float, ...], ...] = ()

    @classmethod
    def parse(cls, text: str) -> Symmetry:
        """Read `z` (any turn about z), `z2` (half turns), or several such as `x2,y2` with all they imply."""
        terms = [_TERM.fullmatch(term.strip()) for term in text.lower().split(",")]
        if not all(terms):
            raise SmtlError(
                f"{text!r} is not a symmetry. Give x, y or z for any turn about that axis, add a count "
                "from 2 to 99 for equal steps (z2 is half turns), and join several with commas."
            )
        parts = sorted({(term[1], int(term[2] or 0)) for term in terms if term})
        unit = dict(zip("xyz", np.eye(3), strict=True))
        free = [name for name, count in parts if not count]
        steps = [(name, count) for name, count in parts if name not in free]
        turns = _generated([_rotation().from_rotvec(unit[name] * 2 * np.pi / count) for name, count in steps])
        if turns is None or len(free) > 1 or (free and any(count > 2 for _, count in steps)):
            raise SmtlError(
                f"The turns {text!r} combine into nearly every rotation, which leaves none to learn. "
                "Give one main axis, and at most half turns about the others."
            )
        return cls(_tuples(turns[1:]), _tuples([unit[name] for name in free]))

    @classmethod
    def of_bop(cls, model: Mapping[str, Any]) -> Symmetry | None:
        """Read one object's entry of a BOP `models_info.json`; None if it lists no symmetry."""
        try:
            poses = np.array(model.get("symmetries_discrete", []), float).reshape(-1, 4, 4)
            axes = np.array([x["axis"] for x in model.get("symmetries_continuous", [])], float).reshape(-1, 3)
        except (KeyError, TypeError, ValueError) as error:
            raise SmtlError(f"A symmetry is neither a 4x4 matrix nor an axis ({error}).") from error
        lengths = np.linalg.norm(axes, axis=1, keepdims=True)
        if not (are_rotations(poses[:, :3, :3]).all() and np.isfinite(lengths).all() and lengths.all()):
            raise SmtlError("A symmetry is not a rotation, or its axis has no direction.")
        turns = [_rotation().from_matrix(pose[:3, :3]).as_quat() for pose in poses]
        return cls(_tuples(turns), _tuples(axes / lengths)) if turns or len(axes) else None

    def rotations(self) -> Array:
        """Return Kx3x3 matrices S, the identity first, such that a pose R @ S looks like R."""
        return _matrices(self).copy()


def are_rotations(matrices: Array) -> Array:
    """Tell which of Nx3x3 matrices are rotations, as loosely as published annotations need."""
    matrices = np.where(np.abs(matrices) < 2, matrices, 0)
    error = np.abs(matrices @ matrices.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
    return np.asarray((error < 0.1) & (np.linalg.det(matrices) > 0))


@lru_cache(maxsize=256)
def _matrices(symmetry: Symmetry) -> Array:
    turns = _rotation().from_quat([(0, 0, 0, 1), *symmetry.turns_xyzw]).as_matrix()
    angles = np.arange(1, AXIS_STEPS) * 2 * np.pi / AXIS_STEPS
    spins = _rotation().from_rotvec(np.vstack([np.zeros(3), *(np.outer(angles, x) for x in symmetry.axes)]))
    return np.asarray(spins.as_matrix()[:, None] @ turns).reshape(-1, 3, 3)


def _generated(steps: list[Any]) -> list[Array] | None:
    """Return every product of some turns as quaternions, the identity first; None if there is no end."""
    found = [np.array([0.0, 0.0, 0.0, 1.0])]
    for known in found:
        for step in steps:
            product = (_rotation().from_quat(known) * step).as_quat()
            if np.abs(np.array(found) @ product).max() < 1 - 1e-9:
                found.append(product)
        if len(found) > _MOST_TURNS:
            return None
    return found


def _rotation() -> Any:
    """Import scipy on first use, since whoever only scores results imports this module too."""
    from scipy.spatial.transform import Rotation

    return Rotation


def _tuples(rows: Any) -> tuple[tuple[float, ...], ...]:
    return tuple(tuple(row.tolist()) for row in rows)
