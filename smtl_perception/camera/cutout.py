"""Finding the things that stand on a table or the floor, from depth alone."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.frame import Intrinsics
from smtl_perception.camera.plane import ON_PLANE_M, supporting_plane
from smtl_perception.camera.regions import Box

# Every box costs time, so a cluttered desk must not set the frame rate.
MAX_OBJECTS = 8
_GRID_CELLS = 160 * 120
_LEAST_READINGS = 100
_PIECES_PER_OBJECT = 4
_FEWEST_CELLS = 16
_NARROWEST_CELLS = 3
_STEP_SHARE = 0.03
_TILE_M = 0.02
_HOLLOW_M = 0.13
_TOP_M = (0.025, 0.6)
_WIDEST_M = 0.6
_HIGHEST_FOOT_M = 0.2
_SMALLEST_AREA_M2 = 0.0008
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class _Piece:
    """Raised cells, 4xN (two floor-plan axes, height, depth), with their box and the tiles under them."""

    box: Box
    cells: Array
    tiles: frozenset[int]

    def continues(self, smaller: _Piece) -> bool:
        """Say whether a piece overhangs this one, or lies just behind it as a mug's far wall does."""
        a, b = self.box, smaller.box
        across, down = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
        if min(across, down) < -1:
            return False
        if len(self.tiles & smaller.tiles) > 0.2 * min(len(self.tiles), len(smaller.tiles)):
            return True
        if across < 0.7 * (b[2] - b[0]) or down < 0.3 * (b[3] - b[1]):
            return False
        apart_m = np.linalg.norm(self.cells[:2].mean(axis=1) - smaller.cells[:2].mean(axis=1))
        return bool(apart_m < _HOLLOW_M)

    def joined(self, other: _Piece) -> _Piece:
        """Return both as one."""
        a, b = self.box, other.box
        box = min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])
        return _Piece(box, np.concatenate([self.cells, other.cells], axis=1), self.tiles | other.tiles)

    def passes_under(self, cells: Array) -> bool:
        """Say whether something nearer hides the piece's top, as a table hides that of its far legs."""
        x0, y0, x1, _ = self.box
        _, _, height_m, z = cells[:, max(0, y0 - 2), (x0 + x1) // 2]
        return bool(0 < z < self.cells[3].min() and height_m > self.cells[2].max())

    def is_object(self, outline: Array, cell_steradians: float) -> bool:
        """Say whether the piece has an object's size, and stands within the plane's outline."""
        low, high, mean = self.cells.min(axis=1), self.cells.max(axis=1), self.cells.mean(axis=1)
        count = self.cells.shape[1]
        return bool(
            count >= _FEWEST_CELLS
            and min(self.box[2] - self.box[0], self.box[3] - self.box[1]) >= _NARROWEST_CELLS
            and count * cell_steradians * mean[3] ** 2 >= _SMALLEST_AREA_M2
            and _TOP_M[0] < high[2] < _TOP_M[1]
            and low[2] < _HIGHEST_FOOT_M
            and (high - low)[:2].max() < _WIDEST_M
            and cv2.pointPolygonTest(outline, mean[:2].tolist(), measureDist=True) > -_TILE_M
        )


def cut_out(depth_m: Array, camera: Intrinsics, most: int = MAX_OBJECTS) -> list[Box] | None:
    """Return the boxes of the largest things on the supporting plane, left to right; None without depth."""
    step = max(1, round((depth_m.size / _GRID_CELLS) ** 0.5))
    z = np.ascontiguousarray(depth_m[step // 2 :: step, step // 2 :: step])
    valid = z > 0
    if np.count_nonzero(valid) < _LEAST_READINGS:
        return None
    columns, rows = (np.arange(n, dtype=np.float32) * step + step // 2 for n in z.shape[::-1])
    points = np.stack(
        [z * ((columns - camera.cx) / camera.fx), z * ((rows - camera.cy) / camera.fy)[:, None], z]
    )
    plane = supporting_plane(points, valid)
    if plane is None:
        return []
    across = np.linalg.svd(plane.up[None])[2][1:]
    cells = np.tensordot(np.vstack([across, plane.up, np.array([0, 0, 1], np.float32)]), points, 1)
    cells[2] += plane.offset_m
    # A depth camera's noise grows with the square of the distance.
    noise_m = np.maximum(np.float32(ON_PLANE_M), np.float32(0.005) * z * z)
    outline = _outline(valid & (np.abs(cells[2]) < noise_m), cells[:2])
    if outline is None:
        return []
    # Cutting at steps in depth parts things that only overlap in the picture.
    nearest = cv2.erode(np.where(valid, z, np.float32(np.inf)), _NEIGHBOURS)
    raised = valid & (cells[2] > 1.5 * noise_m) & (z - nearest < _STEP_SHARE * z)
    cell_steradians = step**2 / (camera.fx * camera.fy)
    things = [
        piece
        for piece in _pieces(raised, cells, _PIECES_PER_OBJECT * max(most, MAX_OBJECTS))
        if piece.is_object(outline, cell_steradians) and not piece.passes_under(cells)
    ]
    things.sort(key=lambda thing: -thing.cells.shape[1])
    height, width = depth_m.shape
    # An object's foot is lost in the plane's noise, so its box reaches one cell further down.
    return sorted(
        (x0 * step, y0 * step, min(x1 * step, width), min((y1 + 1) * step, height))
        for x0, y0, x1, y1 in (thing.box for thing in things[:most])
    )


def _outline(on_plane: Array, floor_plan: Array) -> Array | None:
    """Return the convex outline of the plane's large patches, without the line where it meets a wall."""
    solid = cv2.erode(on_plane.view(np.uint8), _NEIGHBOURS)
    patches = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(patch) for patch in patches]
    if not any(areas):
        return None
    least = 0.1 * max(areas)
    x, y = (
        np.concatenate([patch for patch, area in zip(patches, areas, strict=True) if area >= least])
        .reshape(-1, 2)
        .T
    )
    return cv2.convexHull(np.ascontiguousarray(floor_plan[:, y, x].T))


def _pieces(raised: Array, cells: Array, most: int) -> list[_Piece]:
    """Return the connected raised regions, with an overhang joined to what is under it."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats(raised.view(np.uint8), connectivity=4)
    pieces: list[_Piece] = []
    for part in np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:most] + 1:
        x, y, width, height, count = stats[part].tolist()
        if count < _FEWEST_CELLS // 3:
            break
        rows, columns = np.nonzero(parts[y : y + height, x : x + width] == part)
        own = cells.reshape(4, -1).take((rows + y) * raised.shape[1] + columns + x, axis=1)
        tiles = np.floor(own[:2] / _TILE_M).astype(np.int64)
        piece = _Piece((x, y, x + width, y + height), own, frozenset((tiles[0] * 2**20 + tiles[1]).tolist()))
        host = next((index for index, other in enumerate(pieces) if other.continues(piece)), None)
        if host is None:
            pieces.append(piece)
        else:
            pieces[host] = pieces[host].joined(piece)
    return pieces
