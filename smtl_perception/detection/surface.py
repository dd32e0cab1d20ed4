"""The objects that stand on a table or the floor."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Box, Intrinsics
from smtl_perception.camera.geometry import joined, ray_through
from smtl_perception.detection.cloud import Cloud, noise_m
from smtl_perception.detection.contacts import find_contacts
from smtl_perception.detection.grouping import group
from smtl_perception.detection.holes import Hole, holes_in
from smtl_perception.detection.patches import Patches
from smtl_perception.detection.pieces import LARGEST_M, Piece, measure
from smtl_perception.detection.plane import Plane

_FEWEST_CELLS, _NARROWEST_CELLS, _SMALLEST_M2 = 16, 3, 0.0008
_LONE_HOLE_CELLS, _LARGEST_HOLE_M2 = 30, 0.05
_LOWEST_TOP_M, _HIGHEST_FOOT_M = 0.025, 0.3
_OVERHANG_M = 0.04
_RAISED_NOISES = 1.25
_RAGGED_SHARE = 0.25
_FARTHEST_M = 3.0
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(eq=False)
class Shape:
    """An object's box in the grid, how much of it shows, and its 3xN points."""

    box: Box
    cells: int
    area_m2: float
    points: Array

    @property
    def is_large_enough(self) -> bool:
        """Whether it is more than noise."""
        narrowest = min(self.box[2] - self.box[0], self.box[3] - self.box[1])
        return self.cells >= _FEWEST_CELLS and narrowest >= _NARROWEST_CELLS and self.area_m2 >= _SMALLEST_M2

    def lies_in(self, other: Shape) -> bool:
        """Say whether its middle is in the box of a larger shape."""
        (x0, y0, x1, y1), (left, top, right, bottom) = self.box, other.box
        return other.cells > self.cells and left < (x0 + x1) / 2 < right and top < (y0 + y1) / 2 < bottom


class SupportSurface:
    """A grid of points, as seen from its supporting plane."""

    def __init__(self, cloud: Cloud, camera: Intrinsics, plane: Plane) -> None:
        self._cloud, self._camera, self._plane = cloud, camera, plane
        self._cell_radians = cloud.step / camera.fx
        x, y, z = plane.up.tolist()
        scale = 1 / max(1e-6, math.hypot(y, z))
        # The floor plan's first axis is the picture's x, as nearly as the plane allows.
        across, along = (1 / scale, -x * y * scale, -x * z * scale), (0, z * scale, -y * scale)
        axes = np.array([across, along, (x, y, z), (0, 0, 1)], np.float32)
        self._places = (axes @ cloud.points.reshape(3, -1)).reshape(4, *cloud.valid.shape)
        self._heights_m, self._z = self._places[2:]
        self._heights_m += plane.offset_m
        strays_m = noise_m(self._z)
        self._on_plane = cloud.valid & (np.abs(self._heights_m) < strays_m)
        self.raised = cloud.valid & (self._heights_m > _RAISED_NOISES * strays_m)

    def shapes(self, rgb: Array) -> list[Shape]:
        """Return the objects on the plane."""
        rim = _rim(self._on_plane)
        if rim is None:
            return []
        pieces = self._objects(
            rgb, cv2.convexHull(np.ascontiguousarray(self._places[:2, rim[:, 1], rim[:, 0]].T))
        )
        shapes = self._with_feet(pieces) if pieces else []
        if holes := list(holes_in(rim, self._on_plane, self._cloud.valid, rgb)):
            self._add_holes(holes, pieces, shapes)
        shapes = [shape for shape in shapes if shape.is_large_enough]
        # Glossy screens and the like give their depth in ragged scraps.
        return [x for x in shapes if not (self._is_ragged(x.box) and any(map(x.lies_in, shapes)))]

    def _is_ragged(self, box: Box) -> bool:
        readings = self._cloud.valid[box[1] : box[3], box[0] : box[2]]
        return bool(np.count_nonzero(readings) < (1 - _RAGGED_SHARE) * readings.size)

    def _add_holes(self, holes: list[Hole], pieces: list[Piece], shapes: list[Shape]) -> None:
        """Give each hole to the object that it lies against, or take it for an object of its own."""
        # 1 stands for whatever is raised and no object.
        owners = self.raised.astype(np.uint8)
        for owner, piece in enumerate(pieces, 2):
            owners.ravel()[piece.indices] = owner
        owners = cv2.dilate(owners, _NEIGHBOURS, iterations=2)
        for box, indices in holes:
            cells = len(indices)
            _, raised, *against = np.bincount(owners.take(indices), minlength=3).tolist()
            area_m2 = cells * (self._cell_radians * self._depth_of_plane_m(box)) ** 2
            if any(against):
                shape = shapes[against.index(max(against))]
                # A smaller hole is only the object's shadow.
                if cells > 0.3 * shape.cells:
                    shape.box = joined(shape.box, box)
                    shape.cells += cells
                    shape.area_m2 += area_m2
            elif cells >= _LONE_HOLE_CELLS and area_m2 < _LARGEST_HOLE_M2 and raised < 0.2 * cells:
                shapes.append(Shape(box, cells, area_m2, np.empty((3, 0))))

    def _objects(self, rgb: Array, outline: Array) -> list[Piece]:
        """Return what stands within the plane's outline, or in a heap with something that does."""
        # This much of a wall is enough to tell it from an object.
        cells = self.raised & (self._heights_m < 1.5 * LARGEST_M) & (self._z < _FARTHEST_M + LARGEST_M)
        patches = Patches.of(self._z, cells, self._on_plane, self._cell_radians)
        contacts = find_contacts(patches, self._z)
        pieces = {
            number: piece
            for number, piece in group(
                measure(patches, self._places, rgb, self._cell_radians, self._plane.offset_m), contacts
            ).items()
            if piece.high.height_m > _LOWEST_TOP_M
            and piece.low.height_m < _HIGHEST_FOOT_M
            and piece.mean.depth_m < _FARTHEST_M
        }
        within = [
            n for n, p in pieces.items() if cv2.pointPolygonTest(outline, p.mean.on_plan, True) > -_OVERHANG_M
        ]
        heaped = {
            n for k in within for n, contact in contacts[k].items() if contact.touching > _NARROWEST_CELLS
        }
        standing = [piece for n, piece in pieces.items() if n in within or n in heaped]
        return [piece for piece in standing if not self._passes_under(piece, standing)]

    def _passes_under(self, piece: Piece, objects: list[Piece]) -> bool:
        """Say whether furniture hides the piece's top, as a table hides that of its far legs."""
        above = max(0, int(piece.low.row) - 2) * self._z.shape[1] + int(piece.mean.column)
        return bool(
            0 < self._z.flat[above] < piece.low.depth_m
            and self._heights_m.flat[above] > piece.high.height_m
            and not any(above in other.indices for other in objects)
        )

    def _with_feet(self, pieces: list[Piece]) -> list[Shape]:
        """Carry objects down to the plane, where their sides gave no depth or are lost in its noise."""
        (height, width), camera, step = self._z.shape, self._camera, self._cloud.step
        indices = np.concatenate([piece.indices for piece in pieces])
        points = self._cloud.at(indices)
        heights_m = self._heights_m.take(indices)
        feet = points - self._plane.up[:, None] * heights_m
        scale = 1 / (step * np.maximum(feet[2], np.float32(0.01)))
        columns = (feet[0] * scale * camera.fx + camera.cx / step).clip(0, width - 1).astype(np.int32)
        rows = (feet[1] * scale * camera.fy + camera.cy / step).clip(0, height - 1).astype(np.int32)
        unseen = ~self._cloud.valid.take(rows * width + columns)
        # The farther an object is, the more rows of it are too low to tell from the plane.
        soles = rows * (heights_m < _RAISED_NOISES * noise_m(points[2]) + self._cell_radians * points[2])
        shapes, end = [], 0
        for piece in pieces:
            cells = len(piece.indices)
            start, end = end, end + cells
            box = (
                int(piece.low.column),
                int(piece.low.row),
                int(piece.high.column) + 1,
                int(piece.high.row) + 1,
            )
            own = points[:, start:end]
            lost = unseen[start:end].nonzero()[0] + start
            if len(lost) > cells / 4:
                x, y, across, down = cv2.boundingRect(np.array([columns[lost], rows[lost]]).T)
                box, own = (
                    joined(box, (x, y, x + across, y + down)),
                    np.hstack([own, feet.take(lost, axis=1)]),
                )
            elif not self._plane.faces_camera:
                box = (*box[:3], max(box[3] + piece.grounded, int(soles[start:end].max())))
            shapes.append(Shape(box, cells, piece.area_m2, own))
        return shapes

    def _depth_of_plane_m(self, box: Box) -> float:
        """Return the plane's depth in the middle of a box of the grid."""
        x0, y0, x1, y1 = (side * self._cloud.step for side in box)
        return self._plane.offset_m / max(
            1e-6, -float(self._plane.up @ ray_through((x0, y0, x1, y1), self._camera))
        )


def _rim(on_plane: Array) -> Array | None:
    """Return the columns and rows round the plane's large patches, without the line where it meets a wall."""
    solid = cv2.erode(on_plane.view(np.uint8), _NEIGHBOURS)
    patches = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(patch) for patch in patches]
    if not any(areas):
        return None
    least = 0.1 * max(areas)
    return np.concatenate([p for p, area in zip(patches, areas, strict=True) if area >= least]).reshape(-1, 2)
