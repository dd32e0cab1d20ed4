"""What is measured of each patch of raised cells."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from operator import sub
from typing import NamedTuple

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.detection.patches import Patches

LARGEST_M = 0.6
_GROUNDED_M = 0.025
_SLENDER_SHARE = 0.5


class CellPosition(NamedTuple):
    """Where a cell is: in the grid, on the plane's floor plan, above the plane and from the camera."""

    column: float
    row: float
    across_m: float
    along_m: float
    height_m: float
    depth_m: float

    @property
    def on_plan(self) -> tuple[float, float]:
        """The position on the plane's floor plan."""
        return self.across_m, self.along_m

    @property
    def in_space(self) -> tuple[float, float, float]:
        """The position on the floor plan and above it."""
        return self.across_m, self.along_m, self.height_m


@dataclass(eq=False)
class Piece:
    """Raised cells that belong together, given by their flat indices."""

    indices: Array
    low: CellPosition
    high: CellPosition
    mean: CellPosition
    area_m2: float
    inner_share: float
    bend: float
    rgb: list[float]
    # The longer side of its floor plan.
    width_m: float = field(init=False)
    # Small enough for an object, and so no wall or furniture.
    fits: bool = field(init=False)
    # Seen to reach down to the plane.
    grounded: bool = field(init=False)

    def __post_init__(self) -> None:
        low, high = self.low, self.high
        self.width_m = max(high.across_m - low.across_m, high.along_m - low.along_m)
        self.fits = max(high.height_m, self.width_m) < LARGEST_M
        self.grounded = low.height_m < _GROUNDED_M

    @property
    def is_slender(self) -> bool:
        """Whether it fills little of its box, as a handle or a spout does."""
        columns, rows = self.high.column - self.low.column + 1, self.high.row - self.low.row + 1
        return len(self.indices) < _SLENDER_SHARE * columns * rows

    def gap_m(self, other: Piece) -> float:
        """Return the gap between the upright boxes round two pieces."""
        return float(
            max(map(sub, self.low.in_space + other.low.in_space, other.high.in_space + self.high.in_space))
        )

    def overhangs(self, other: Piece) -> bool:
        """Say whether it is higher than another piece, and over that one's middle."""
        low, high, middle = self.low, self.high, other.mean
        return (
            low.height_m > other.high.height_m
            and low.across_m < middle.across_m < high.across_m
            and low.along_m < middle.along_m < high.along_m
        )

    def in_line(self, other: Piece, axis: int = 0) -> float:
        """Return the share of the narrower piece's columns, or rows, that the other has too."""
        shared = min(self.high[axis], other.high[axis]) - max(self.low[axis], other.low[axis]) + 1
        return shared / (min(self.high[axis] - self.low[axis], other.high[axis] - other.low[axis]) + 1)

    def take(self, other: Piece) -> None:
        """Grow by another piece, and keep this one's bend and colour."""
        share = len(other.indices) / (len(self.indices) + len(other.indices))
        self.mean = CellPosition(*[a + share * (b - a) for a, b in zip(self.mean, other.mean, strict=True)])
        self.low, self.high = (
            CellPosition(*map(min, self.low, other.low)),
            CellPosition(*map(max, self.high, other.high)),
        )
        self.inner_share += share * (other.inner_share - self.inner_share)
        self.indices = np.concatenate([self.indices, other.indices])
        self.area_m2 += other.area_m2
        self.__post_init__()


def measure(
    patches: Patches, places: Array, rgb: Array, cell_radians: float, eye_m: float
) -> dict[int, Piece]:
    """Sum up each patch, by its number. `places` is 4xHxW, with the last four fields of a CellPosition.

    The camera is `eye_m` above the floor plan's origin.
    """
    flat, width = patches.numbers.ravel(), patches.numbers.shape[1]
    indices = np.flatnonzero(flat > 0)
    if not len(indices):
        return {}
    indices = indices.take(np.argsort(flat.take(indices), kind="stable"))
    ends = np.searchsorted(flat.take(indices), np.arange(1, flat.max() + 1, dtype=np.uint8), "right")
    starts = np.concatenate([[0], ends[:-1]])
    values = np.empty((11, len(indices)), np.float32)
    rows = indices // width
    values[0], values[1] = indices - rows * width, rows
    places.reshape(4, -1).take(indices, axis=1, out=values[2:6], mode="wrap")
    values[6] = patches.inner.take(indices)
    # A step in depth is no bend of the surface.
    values[7] = cv2.patchNaNs(patches.bend.take(indices), 0).ravel().clip(-0.5, 0.5)
    values[8:11] = rgb.reshape(-1, 3).take(indices, axis=0).T
    lows, highs = (way.reduceat(values[:6], starts, axis=1).T.tolist() for way in (np.minimum, np.maximum))
    means = (np.add.reduceat(values, starts, axis=1) / (ends - starts)).T.tolist()
    pieces = {}
    for number, (start, end, low, high, mean) in enumerate(
        zip(starts.tolist(), ends.tolist(), lows, highs, means, strict=True), 1
    ):
        # A lens stretches what is far from the picture's centre over more cells.
        centre, (inner_share, mean_bend, *colour) = CellPosition(*mean[:6]), mean[6:]
        slant = centre.depth_m / math.hypot(*centre.on_plan, centre.height_m - eye_m)
        area_m2 = (end - start) * (cell_radians * centre.depth_m) ** 2 * slant
        pieces[number] = Piece(
            indices[start:end],
            CellPosition(*low),
            CellPosition(*high),
            centre,
            area_m2,
            inner_share,
            mean_bend,
            colour,
        )
    return pieces
