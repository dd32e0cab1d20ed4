"""Answers as RViz markers."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from smtl_perception.arrays import Array
from smtl_perception.camera.transforms import OPTICAL_TO_BODY
from smtl_perception.drawing.annotation import caption
from smtl_perception.ros.output.geometry import pose_of, vector
from smtl_perception.tasks import Answer, LabelAnswer, ObjectAnswer

# So that the last answers do not stand on once the camera stops.
_LIFETIME_S = 2
_TEXT_M = 0.03
_LEAST_SIDE_M = 0.01
# Where a whole frame's labels float: above the optical axis, a little way ahead.
_LABELS_AT_M = (0.0, -0.3, 0.5)
_IMAGE_UP = (0.0, -1.0, 0.0)
_AXES = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


def to_markers(answers: Mapping[str, tuple[Answer, Any]], *, body_frame: bool = False) -> MarkerArray:
    """Replace all markers by those of each task's answer and header. A task's name is its namespace."""
    from_optical = OPTICAL_TO_BODY if body_frame else np.eye(3)
    up, labels_at_m = from_optical @ _IMAGE_UP, from_optical @ _LABELS_AT_M
    markers = [Marker(action=Marker.DELETEALL)]
    rows = {True: 0, False: 0}
    for name, (answer, header) in answers.items():
        is_label = isinstance(answer, LabelAnswer)
        if isinstance(answer, LabelAnswer):
            own = [_text(f"{name}: {caption(answer)}", labels_at_m, up, rows[is_label])]
        else:
            own = [marker for found in answer.objects for marker in _object(found, up, rows[is_label])]
        rows[is_label] += 1
        for index, marker in enumerate(own):
            marker.header, marker.ns, marker.id, marker.lifetime.sec = header, name, index, _LIFETIME_S
        markers += own
    return MarkerArray(markers=markers)


def _object(found: ObjectAnswer, up: Array, row: int) -> Iterator[Marker]:
    if not found.position_m:
        return
    sides_m = [max(side_m, _LEAST_SIDE_M) for side_m in found.size_m or (0, 0, 0)]
    colour = ColorRGBA(r=0.45 if found.status == "known" else 1.0, g=0.85, b=0.45, a=0.35)
    yield Marker(type=Marker.CUBE, pose=pose_of(found, rotated=False), scale=vector(sides_m), color=colour)
    yield _text(caption(found), found.position_m + up * sides_m / 2, up, row)
    if found.quaternion_xyzw and found.status == "known":
        axes = Marker(type=Marker.LINE_LIST, pose=pose_of(found), scale=vector((_LEAST_SIDE_M / 2, 0, 0)))
        for axis in _AXES:
            axes.points += [Point(), _point(*(max(sides_m) * part for part in axis))]
            axes.colors += [ColorRGBA(r=axis[0], g=axis[1], b=axis[2], a=1.0)] * 2
        axes.color.a = 1.0
        yield axes


def _text(text: str, above_m: Array, up: Array, row: int) -> Marker:
    white = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
    marker = Marker(type=Marker.TEXT_VIEW_FACING, text=text, scale=vector((0, 0, _TEXT_M)), color=white)
    marker.pose.position = _point(*(above_m + up * (row + 1) * _TEXT_M * 1.2))
    return marker


def _point(x: float, y: float, z: float) -> Point:
    return Point(x=float(x), y=float(y), z=float(z))
