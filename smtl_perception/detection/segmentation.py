"""Finding the objects and the supporting surfaces in colour and depth, whichever way up the camera is."""

from typing import NamedTuple

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Frame
from smtl_perception.camera.encodings import camera_of
from smtl_perception.camera.orientation import turns_to_upright
from smtl_perception.detection.cloud import Cloud, noise_m
from smtl_perception.detection.extents import LEAST_VALID_SHARE, extent_of
from smtl_perception.detection.findings import Detection, Findings
from smtl_perception.detection.instances import Instance
from smtl_perception.detection.network import segment_grid
from smtl_perception.detection.plane import Plane
from smtl_perception.detection.surfaces import find_surfaces, main_plane

_GRID_CELLS = 160 * 120
_LEAST_READINGS = 100
_FARTHEST_M, _LARGEST_M = 3.0, 0.8
# A picture is turned only if the objects in it then score at least this share of what they did before.
_LEAST_TURNED_SCORE = 0.7
# A cell this much farther than its neighbour is behind it.
_STEP_SHARE = 0.03
# An object with this share of its cells above the surface does not lie flat on it.
_RAISED_SHARE = 0.5
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_UNIT_ADVICE = "If that is not so, the depth's unit is wrong: set depth_unit_m."


class _Segments(NamedTuple):
    """The network's view of a grid after some quarter turns."""

    quarter_turns: int
    instances: list[Instance]
    surface_mask: Array
    plane: Plane | None

    @property
    def score(self) -> float:
        """How many objects it holds, each counted by how sure it is."""
        return sum(instance.score for instance in self.instances)

    @property
    def upright_turns(self) -> int:
        """The turns that its main surface calls for."""
        return turns_to_upright(self.plane.up if self.plane else None, self.quarter_turns)


def segment(frame: Frame, most: int, quarter_turns: int = 0) -> Findings:
    """Find the `most` largest objects, from left to right. Without `frame.up`, the turns are a guess."""
    if frame.depth_m is None:
        return Findings(
            "depth", quarter_turns=quarter_turns, problem="The frame has no depth to find objects in."
        )
    camera = camera_of(frame, per_box=False)
    cloud = Cloud.of(frame.depth_m, camera, _GRID_CELLS)
    if problem := _out_of_range(cloud):
        return Findings("depth", quarter_turns=quarter_turns, problem=problem)

    colours = cloud.colours(frame.rgb)

    def segments_at(turns: int) -> _Segments:
        instances, mask = segment_grid(colours, cloud.points[2], cloud.step / camera.fx, turns)
        return _Segments(turns, instances, mask, main_plane(cloud, mask))

    segments = segments_at(quarter_turns)
    if frame.up is None and segments.upright_turns != quarter_turns:
        turned = segments_at(segments.upright_turns)
        is_confirmed = turned.plane is not None and turned.upright_turns == turned.quarter_turns
        if is_confirmed and turned.score > _LEAST_TURNED_SCORE * segments.score:
            segments = turned

    plausible, implausible = _measure(cloud, segments, frame.size, cloud.step / camera.fx)
    if _area(implausible) > _area(plausible) and (len(implausible) > 1 or not plausible):
        problem = f"The objects are over {_FARTHEST_M:g} m away or {_LARGEST_M:g} m large. {_UNIT_ADVICE}"
        return Findings("depth", quarter_turns=segments.quarter_turns, problem=problem)
    largest = sorted(plausible, key=lambda found: -_area([found]))[:most]
    detections = [found if frame.intrinsics else found._replace(extent=None) for found in largest]
    surfaces = find_surfaces(cloud, segments.surface_mask, segments.plane) if segments.plane else []
    return Findings(
        "depth", sorted(detections, key=lambda found: found.box), surfaces, segments.quarter_turns
    )


def _out_of_range(cloud: Cloud) -> str:
    readings = np.count_nonzero(cloud.valid)
    if readings < _LEAST_READINGS:
        return "The depth image has too few readings to find objects in. Is something too near the camera?"
    if readings - np.count_nonzero(cloud.points[2] > _FARTHEST_M) < _LEAST_READINGS:
        return f"Nothing is within the {_FARTHEST_M:g} m in which objects are found. {_UNIT_ADVICE}"
    return ""


def _area(detections: list[Detection]) -> int:
    return sum(np.count_nonzero(found.cells) for found in detections if found.cells is not None)


def _measure(
    cloud: Cloud, segments: _Segments, size: tuple[int, int], cell_radians: float
) -> tuple[list[Detection], list[Detection]]:
    """Return the objects that are near and small enough to be real ones, and the others."""
    z, step = cloud.points[2], cloud.step
    nearest_m = cv2.erode(np.where(cloud.valid, z, np.float32(2 * _FARTHEST_M)), _NEIGHBOURS)
    is_in_front = z < nearest_m * np.float32(1 + _STEP_SHARE)
    plausible, implausible = list[Detection](), list[Detection]()
    for (x0, y0, x1, y1), cells, _ in segments.instances:
        window = np.s_[y0:y1, x0:x1]
        # Colour and depth never line up exactly, so a mask's rim may show what is behind its object.
        is_inner = cv2.erode(cells, _NEIGHBOURS, borderValue=(0,)).view(bool)
        is_own = cells.view(bool) & cloud.valid[window] & (is_inner | is_in_front[window])
        points, extent = cloud.points[:, y0:y1, x0:x1][:, is_own], None
        if points.shape[1] >= LEAST_VALID_SHARE * cv2.countNonZero(cells):
            points = _without_surroundings(points, segments.plane, cell_radians * max(cells.shape))
            extent = extent_of(points, cell_radians)
        box = x0 * step, y0 * step, min(x1 * step, size[0]), min(y1 * step, size[1])
        fits = extent is None or (extent.position_m[2] < _FARTHEST_M and max(extent.size_m[:2]) < _LARGEST_M)
        (plausible if fits else implausible).append(Detection(box, extent, cells.view(bool)))
    return plausible, implausible


def _without_surroundings(points: Array, plane: Plane | None, side_radians: float) -> Array:
    """Drop the 3xN points that lie on the surface under a raised object, or too deep to be its own."""
    z = points[2]
    middle_m = float(np.partition(z, len(z) // 2)[len(z) // 2])
    is_own = np.abs(z - middle_m) <= side_radians * middle_m
    if plane:
        is_raised = is_own & (np.abs(plane.heights_m(points)) > noise_m(np.float32(middle_m)))
        if np.count_nonzero(is_raised) > _RAISED_SHARE * len(z):
            is_own = is_raised
    return points[:, is_own]
