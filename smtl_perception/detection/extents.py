"""Where the object in a box is, and how large, from depth."""

from __future__ import annotations

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Box, Frame, Intrinsics
from smtl_perception.detection.cloud import Cloud, noise_m
from smtl_perception.detection.findings import Detection, Extent
from smtl_perception.detection.plane import Plane, supporting_plane

_PLANE_CELLS, _BOX_CELLS = 80 * 60, 32 * 32
LEAST_VALID_SHARE = 0.2
_LEAST_RAISED_SHARE = 0.15
_STRAY_SHARE = 0.005


def extent_of(points: Array, cell_radians: float) -> Extent:
    """Measure 3xN points, each of which stands for a cell."""
    strays = int(_STRAY_SHARE * points.shape[1])
    ordered = np.sort(points)
    (x0, y0, z0), (x1, y1, z1) = ordered[:, strays].tolist(), ordered[:, -1 - strays].tolist()
    cell_m = cell_radians * (z0 + z1) / 2
    return Extent(
        ((x0 + x1) / 2, (y0 + y1) / 2, (z0 + z1) / 2), (x1 - x0 + cell_m, y1 - y0 + cell_m, z1 - z0)
    )


def measure_boxes(frame: Frame, boxes: list[Box], quarter_turns: int = 0) -> list[Detection]:
    """Find the object in each box, which may be loose. Its extent and mask need intrinsics and depth."""
    if frame.depth_m is None or frame.intrinsics is None or not boxes:
        return list(map(Detection, boxes))
    points, valid, _ = Cloud.of(frame.depth_m, frame.intrinsics, _PLANE_CELLS)
    # Where no plane looks level, the camera may be mounted in another way than is known.
    plane = (
        (supporting_plane(points, valid, quarter_turns) or supporting_plane(points, valid))
        if valid.any()
        else None
    )
    return [_measure_box(frame.depth_m, frame.intrinsics, box, plane) for box in boxes]


def _measure_box(depth_m: Array, camera: Intrinsics, box: Box, plane: Plane | None) -> Detection:
    points, valid, step = Cloud.of(depth_m, camera, _BOX_CELLS, box)
    z, (rows, columns) = points[2], valid.shape
    middle = slice(rows // 4, rows - rows // 4), slice(columns // 4, columns - columns // 4)
    readings = np.count_nonzero(valid[middle])
    if readings < LEAST_VALID_SHARE * valid[middle].size:
        return Detection(box)
    own = valid
    if plane is not None:
        # The table runs into an object's foot with no step in depth. A flat object is all on the plane.
        raised = valid & (plane.heights_m(points) > noise_m(z))
        if np.count_nonzero(raised[middle]) >= _LEAST_RAISED_SHARE * readings:
            own = raised
    near = np.sort(z[middle][own[middle]])
    # Whatever else shows in the box is mostly behind the object, so lean to the near side.
    seed_m = float(near[len(near) // 5])
    side_m = seed_m * max(box[2] - box[0], box[3] - box[1]) / camera.fx
    own = _unbroken(z, own, seed_m, side_m)
    if _is_round_a_hole(own, valid, middle):
        return Detection(box)
    own = _reaching(own, middle)
    return Detection(box, extent_of(points[:, own], step / camera.fx), own)


def _unbroken(z: Array, cells: Array, seed_m: float, side_m: float) -> Array:
    """Keep the cells whose depths run on from the seed's with no gap. No object is far deeper than wide."""
    depths_m = np.sort(z[cells & (np.abs(z - seed_m) <= 1.5 * side_m)])
    # Comparing readings a few apart keeps the stray ones at an object's edge from bridging a gap.
    few = 1 + len(depths_m) // 100
    gap_m = max(0.2 * side_m, 2 * float(noise_m(np.array(seed_m))))
    gaps = np.flatnonzero(depths_m[few:] - depths_m[:-few] > gap_m)
    seed = np.searchsorted(depths_m, seed_m)
    first = min(seed, gaps[gaps < seed].max(initial=-1) + 1)
    last = gaps[gaps >= seed].min(initial=len(depths_m) - 1)
    kept: Array = cells & (z >= depths_m[first]) & (z <= depths_m[last])
    return kept


def _is_round_a_hole(own: Array, valid: Array, middle: tuple[slice, slice]) -> bool:
    """Say whether the surface fills the box's rim but not its middle, as the wall behind a glass does."""
    inside = own[middle]
    rim_share = (np.count_nonzero(own) - np.count_nonzero(inside)) / max(1, own.size - inside.size)
    return bool(rim_share > 0.6 and rim_share > np.count_nonzero(valid[middle]) / inside.size + 0.3)


def _reaching(own: Array, middle: tuple[slice, slice]) -> Array:
    """Drop the neighbours that only show at the box's edge."""
    count, numbers = cv2.connectedComponents(cv2.dilate(own.view(np.uint8), np.ones((3, 3), np.uint8)))
    parts, reaches = numbers.astype(np.intp), np.zeros(count, bool)
    reaches[parts[middle][own[middle]]] = True
    kept: Array = own & reaches[parts]
    return kept
