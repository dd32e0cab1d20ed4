"""Finding the objects that stand on a table or the floor, or are held up, from depth."""

from typing import NamedTuple

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Box, Frame
from smtl_perception.camera.encodings import camera_of
from smtl_perception.camera.geometry import box_round
from smtl_perception.detection.cloud import Cloud
from smtl_perception.detection.extents import Extent
from smtl_perception.detection.held import held_up
from smtl_perception.detection.plane import supporting_plane
from smtl_perception.detection.surface import SupportSurface

# Every box costs time, so a cluttered desk must not set the frame rate.
MAX_OBJECTS = 16
_GRID_CELLS = 160 * 120
_LEAST_READINGS = 100
_NARROWEST_GRID = 8


class Detection(NamedTuple):
    """An object's box, and its extent if it has depth of its own and the camera is calibrated."""

    box: Box
    extent: Extent | None


def segment_objects(frame: Frame, most: int = MAX_OBJECTS) -> list[Detection] | None:
    """Return the objects that are largest in the picture, from left to right; None without depth."""
    if frame.depth_m is None:
        return None
    camera = camera_of(frame, per_box=False)
    cloud = Cloud.of(frame.depth_m, camera, _GRID_CELLS)
    if np.count_nonzero(cloud.valid) < _LEAST_READINGS:
        return None
    if min(cloud.valid.shape) < _NARROWEST_GRID:
        return []
    step, plane = cloud.step, supporting_plane(cloud.points, cloud.valid)
    found: list[tuple[Box, Array]] = []
    aloft = cloud.valid
    if plane is not None:
        table = SupportSurface(cloud, camera, plane)
        shapes = table.shapes(cloud.colours(frame.rgb))
        found = [(shape.box, shape.points) for shape in sorted(shapes, key=lambda shape: -shape.cells)]
        # A bare plane that faces the camera may be the face of a box that is held up to it.
        if shapes or not plane.faces_camera:
            aloft = table.raised
    if (held := held_up(cloud.points[2], aloft, [box for box, _ in found], step / camera.fx)) is not None:
        found.insert(0, (box_round(held), cloud.at(np.flatnonzero(held))))
    width, height = frame.size
    return [
        Detection(
            (x0 * step, y0 * step, min(x1 * step, width), min(y1 * step, height)),
            Extent.of(points, step / camera.fx) if frame.intrinsics and points.size else None,
        )
        for (x0, y0, x1, y1), points in sorted(found[:most], key=lambda entry: entry[0])
    ]
