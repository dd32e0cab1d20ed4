"""Finding the objects and the supporting surfaces in colour and depth, whichever way up the camera is."""

from typing import NamedTuple

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Frame
from smtl_perception.camera.encodings import camera_of
from smtl_perception.camera.geometry import box_round
from smtl_perception.camera.orientation import turned_image, turns_to_upright
from smtl_perception.detection.cloud import Cloud, noise_m
from smtl_perception.detection.extents import LEAST_VALID_SHARE, extent_of
from smtl_perception.detection.findings import Detection, Findings
from smtl_perception.detection.held import held_up
from smtl_perception.detection.instances import Instance
from smtl_perception.detection.limbs import Body, attach_limbs
from smtl_perception.detection.network import segment_grid
from smtl_perception.detection.plane import Plane, supporting_plane
from smtl_perception.detection.surfaces import find_surfaces, main_plane

_GRID_CELLS = 160 * 120
_LEAST_READINGS = 100
_FARTHEST_M, _LARGEST_M = 3.0, 0.8
# From higher than this, finding nothing is more likely a wrong unit than an empty surface.
_HIGHEST_CAMERA_M = 1.8
# A picture is turned only if the objects in it then score at least this share of what they did before.
_LEAST_TURNED_SCORE = 0.7
_SURE_SURFACE_SHARE = 0.2
# A cell this much farther than its neighbour is behind it.
_STEP_SHARE = 0.03
# An object with this share of its cells above the surface does not lie flat on it.
_RAISED_SHARE = 0.5
_STRAY_SHARE = 0.15
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_UNIT_ADVICE = "If that is not so, the depth's unit is wrong: set depth_unit_m."


class _Segments(NamedTuple):
    """The network's view of a grid after some quarter turns."""

    cloud: Cloud
    quarter_turns: int
    instances: list[Instance]
    surface_mask: Array
    plane: Plane | None

    @classmethod
    def of(cls, colours: Array, cloud: Cloud, cell_radians: float, turns: int) -> "_Segments":
        """Run the network on the turned grid."""
        grid = turned_image(colours, turns), turned_image(cloud.points[2], turns)
        instances, mask = segment_grid(*grid, cell_radians, turns)
        return cls(cloud, turns, instances, mask, main_plane(cloud, mask))

    @property
    def score(self) -> float:
        """How many objects it holds, each counted by how sure it is."""
        return sum(instance.score for instance in self.instances)

    def proposed_turns(self, *, is_settled: bool) -> int:
        """Return the turns that the main surface calls for."""
        plane = self.plane
        # The network can overlook a surface that is upside down, which is then likely the largest plane.
        if (
            not is_settled
            and cv2.countNonZero(self.surface_mask) < _SURE_SURFACE_SHARE * self.surface_mask.size
        ):
            plane = supporting_plane(self.cloud.points, self.cloud.valid)
        return turns_to_upright(plane.up if plane else None, self.quarter_turns)


def segment(frame: Frame, most: int, quarter_turns: int = 0, *, is_settled: bool = False) -> Findings:
    """Find the `most` largest objects, from left to right.

    Without `frame.up`, the turns are a guess, which is checked less once earlier frames have settled it.
    """
    if frame.depth_m is None:
        problem = "The frame has no depth to find objects in."
        return Findings("depth", quarter_turns=quarter_turns, problem=problem)
    depth_m, camera = frame.depth_m, camera_of(frame, per_box=False)
    cloud = Cloud.of(depth_m, camera, _GRID_CELLS, quarter_turns=quarter_turns)
    if problem := _out_of_range(cloud):
        return Findings("depth", quarter_turns=quarter_turns, problem=problem)
    colours, cell_radians = cloud.colours(frame.rgb), cloud.step / camera.fx

    segments = _Segments.of(colours, cloud, cell_radians, quarter_turns)
    if frame.up is None and (turns := segments.proposed_turns(is_settled=is_settled)) != quarter_turns:
        turned = _Segments.of(
            colours, Cloud.of(depth_m, camera, _GRID_CELLS, None, turns), cell_radians, turns
        )
        is_confirmed = turned.plane is not None and turns_to_upright(turned.plane.up, turns) == turns
        if is_confirmed and turned.score > _LEAST_TURNED_SCORE * segments.score:
            segments = turned
    cloud, quarter_turns, instances, surface_mask, plane = segments

    taken = [instance.box for instance in instances]
    if (held := held_up(cloud.points[2], cloud.valid > surface_mask, taken, cell_radians)) is not None:
        x0, y0, x1, y1 = box = box_round(held)
        instances.append(Instance(box, held[y0:y1, x0:x1], 1.0))
    plausible, implausible = _measure(cloud, segments, frame.size, cell_radians)
    if problem := _wrong_scale(plausible, implausible, plane):
        return Findings("depth", quarter_turns=quarter_turns, problem=problem)
    largest = sorted(plausible, key=lambda found: -_area([found]))[:most]
    detections = [found if frame.intrinsics else found._replace(extent=None) for found in largest]
    surfaces = find_surfaces(cloud, surface_mask, plane) if plane else []
    return Findings("depth", sorted(detections, key=lambda found: found.box), surfaces, quarter_turns)


def _wrong_scale(plausible: list[Detection], implausible: list[Detection], plane: Plane | None) -> str:
    if _area(implausible) > _area(plausible) and (len(implausible) > 1 or not plausible):
        return f"The objects are over {_FARTHEST_M:g} m away or {_LARGEST_M:g} m large. {_UNIT_ADVICE}"
    if not plausible and plane and plane.offset_m > _HIGHEST_CAMERA_M:
        return f"The surface is {plane.offset_m:.1f} m below, too far to see small objects. {_UNIT_ADVICE}"
    return ""


def _out_of_range(cloud: Cloud) -> str:
    readings = np.count_nonzero(cloud.valid)
    if readings < _LEAST_READINGS:
        return "The depth image has too few readings to find objects in. Is something too near the camera?"
    if readings - np.count_nonzero(cloud.points[2] > _FARTHEST_M) < _LEAST_READINGS:
        return f"Nothing is within the {_FARTHEST_M:g} m in which objects are found. {_UNIT_ADVICE}"
    return ""


def _area(detections: list[Detection]) -> int:
    return sum(int(np.count_nonzero(found.cells)) for found in detections if found.cells is not None)


def _measure(
    cloud: Cloud, segments: _Segments, size: tuple[int, int], cell_radians: float
) -> tuple[list[Detection], list[Detection]]:
    """Return the objects that are near and small enough to be real ones, and the others."""
    bodies, step = _bodies(cloud, segments, cell_radians), cloud.step
    plausible, implausible = list[Detection](), list[Detection]()
    for ((x0, y0, x1, y1), cells, _), points in (
        attach_limbs(bodies, segments.plane) if segments.plane else bodies
    ):
        extent = extent_of(points, cell_radians) if points.size else None
        box = x0 * step, y0 * step, min(x1 * step, size[0]), min(y1 * step, size[1])
        fits = extent is None or (extent.position_m[2] < _FARTHEST_M and max(extent.size_m[:2]) < _LARGEST_M)
        (plausible if fits else implausible).append(Detection(box, extent, cells.view(bool)))
    return plausible, implausible


def _bodies(cloud: Cloud, segments: _Segments, cell_radians: float) -> list[Body]:
    """Give each instance its own points, if enough of it has depth."""
    z, bodies = cloud.points[2], []
    nearest_m = cv2.erode(np.where(cloud.valid, z, np.float32(2 * _FARTHEST_M)), _NEIGHBOURS)
    is_in_front = z < nearest_m * np.float32(1 + _STEP_SHARE)
    for instance in segments.instances:
        (x0, y0, x1, y1), cells = instance.box, instance.cells
        window = np.s_[y0:y1, x0:x1]
        # Colour and depth never line up exactly, so a mask's rim may show what is behind its object.
        is_inner = cv2.erode(cells, _NEIGHBOURS, borderValue=(0,)).view(bool)
        is_own = cells.view(bool) & cloud.valid[window] & (is_inner | is_in_front[window])
        points = cloud.points[:, y0:y1, x0:x1].reshape(3, -1).compress(is_own.ravel(), axis=1)
        if points.shape[1] < LEAST_VALID_SHARE * cv2.countNonZero(cells):
            bodies.append(Body(instance, points[:, :0]))
        else:
            side_radians = cell_radians * max(cells.shape)
            bodies.append(Body(instance, _without_surroundings(points, segments.plane, side_radians)))
    return bodies


def _without_surroundings(points: Array, plane: Plane | None, side_radians: float) -> Array:
    """Drop the 3xN points that lie on the surface under a raised object, or too deep to be its own."""
    z, depths_m = points[2], np.sort(points[2])
    middle_m, few = float(depths_m[len(z) // 2]), int(_STRAY_SHARE * len(z))
    # A few points beyond a gap in depth belong to a neighbour.
    gaps = np.flatnonzero(depths_m[1:] - depths_m[:-1] > _STEP_SHARE * middle_m).tolist()
    first = max((gap + 1 for gap in gaps if gap < few), default=0)
    last = min((gap for gap in gaps if gap >= len(z) - 1 - few), default=-1)
    reach_m = side_radians * middle_m
    is_own = (z >= max(depths_m[first], middle_m - reach_m)) & (z <= min(depths_m[last], middle_m + reach_m))
    if plane:
        is_raised = is_own & (np.abs(plane.heights_m(points)) > noise_m(middle_m))
        if np.count_nonzero(is_raised) > _RAISED_SHARE * len(z):
            is_own = is_raised
    return points.compress(is_own, axis=1)
