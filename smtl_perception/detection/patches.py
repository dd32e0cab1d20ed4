"""Parting surfaces where one hides another or two meet in a valley. Most objects are convex."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from smtl_perception.arrays import Array

_MOST_PATCHES = 48
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_MOST_THIN_PATCHES = 12
_STEP_SHARE = 0.03
REACH_CELLS = 2
_LEAST_BEND = math.radians(35)
_LEAST_BEND_IN_NOISE = 2.5
# Of a step across, down and along each diagonal.
_LENGTHS = np.array([1, 1, 2**0.5, 2**0.5], np.float32)
_FEWEST_CELLS = 4
_GROWTH_CELLS = 4


class Patches(NamedTuple):
    """For each cell: its smooth patch, from 1; whether it is deep inside it, or in a valley; its bend."""

    numbers: Array
    inner: Array
    valley: Array
    # The change of slope from left to right over REACH_CELLS. A hollow is positive.
    bend: Array

    @classmethod
    def of(cls, z: Array, cells: Array, on_plane: Array, cell_radians: float) -> Patches:
        """Part some cells of a depth grid. The bare plane shows how noisy the camera is."""
        valley, bend = _valleys(z, cells, on_plane, cell_radians)
        step_m = np.float32(_STEP_SHARE) * z
        in_front = cells & (
            z - cv2.erode(cv2.copyTo(z, cells.view(np.uint8), np.full_like(z, np.inf)), CROSS) < step_m
        )
        # Eroding closes the small gaps in a valley, through which two objects would run together.
        inner = cv2.erode((in_front & ~valley).view(np.uint8), CROSS)
        numbers = _largest(inner, _MOST_PATCHES)
        _grow(numbers, z, cells, step_m)
        thin = _largest((in_front & (numbers == 0)).view(np.uint8), _MOST_THIN_PATCHES)
        numbers += (thin + numbers.max()) * (thin > 0)
        return cls(numbers, inner, valley, bend)


def _valleys(z: Array, cells: Array, on_plane: Array, cell_radians: float) -> tuple[Array, Array]:
    """Mark the cells that lie behind their neighbours on both sides, in any of four directions."""
    width = z.shape[1]
    # Inverse depth is linear across a plane, and its noise is about the same at any distance.
    with np.errstate(invalid="ignore", divide="ignore"):
        # 0 / 0 makes a hole NaN, which passes no test.
        inverse = (z / (z * z)).ravel()
    twice, run = inverse + inverse, inverse * np.float32(REACH_CELLS * cell_radians)

    def change(reach: int) -> Array:
        changes: Array = inverse[2 * reach :] + inverse[: -2 * reach]
        changes -= twice[reach:-reach]
        return changes

    middle = slice(REACH_CELLS, -REACH_CELLS)
    sideways, bend = change(REACH_CELLS), np.zeros(z.size, np.float32)
    np.divide(sideways, run[middle], out=bend[middle])
    level = np.sort(np.abs(sideways[::7][on_plane.ravel()[middle][::7] & ~np.isnan(sideways[::7])]))
    noise = 1.5 * float(level[len(level) // 2]) if len(level) else 0.0
    # Few cells pass this bound, so only they need their angle worked out.
    least = run * np.float32(_LEAST_BEND)
    np.putmask(least, least < _LEAST_BEND_IN_NOISE * noise, _LEAST_BEND_IN_NOISE * noise)
    np.putmask(least, ~cells.ravel(), np.inf)
    reaches = [REACH_CELLS * stride for stride in (1, width, width + 1, width - 1)]
    found = [((sideways if n == REACH_CELLS else change(n)) > least[n:-n]).nonzero()[0] + n for n in reaches]
    at, counts = np.concatenate(found), [len(some) for some in found]
    reach, own = np.repeat(reaches, counts), inverse.take(at)
    run = run.take(at) * np.repeat(_LENGTHS, counts)
    angles = np.arctan((inverse.take(at - reach) - own) / run) + np.arctan(
        (inverse.take(at + reach) - own) / run
    )
    marked = np.zeros(z.size, bool)
    marked[at[angles > _LEAST_BEND]] = True
    lines = marked.reshape(z.shape)
    in_line = cv2.boxFilter(lines.view(np.uint8), -1, (3, 3), normalize=False) > 2
    return lines & in_line, bend.reshape(z.shape)


def _grow(numbers: Array, z: Array, cells: Array, step_m: Array) -> None:
    """Let the patches take back the cells round them, but never across a step."""
    flat, depth, free, width = numbers.ravel(), z.ravel(), cells.ravel(), z.shape[1]
    links = {
        n: free[n:] & free[:-n] & (np.abs(depth[n:] - depth[:-n]) < step_m.ravel()[n:]) for n in (1, width)
    }
    links[1][width - 1 :: width] = False
    for _ in range(_GROWTH_CELLS):
        for stride, linked in links.items():
            for to, source in ((flat[stride:], flat[:-stride]), (flat[:-stride], flat[stride:])):
                # Only a linked cell with no number yet is less than its link.
                np.add(to, source * (to < linked.view(np.uint8)).view(np.uint8), out=to)


def _largest(mask: Array, most: int) -> Array:
    """Number a mask's largest connected parts, as uint8."""
    count, everywhere = cv2.connectedComponents(mask, connectivity=4)
    at = np.flatnonzero(mask.view(bool))
    parts: Array = everywhere.take(at)
    sizes = np.bincount(parts, minlength=count)
    kept = np.argsort(-sizes, kind="stable")[:most]
    kept = kept[sizes[kept] >= _FEWEST_CELLS]
    renumbered, numbers = np.zeros(count, np.uint8), np.zeros(mask.shape, np.uint8)
    renumbered[kept] = np.arange(1, len(kept) + 1)
    numbers.ravel()[at] = renumbered.take(parts)
    return numbers
