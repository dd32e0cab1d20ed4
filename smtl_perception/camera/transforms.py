"""The transform between two frames at a stamp, and what tf tells about a camera's mounting."""

from bisect import bisect_left, insort
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from smtl_perception.arrays import Array

TF_MESSAGE = "tf2_msgs/msg/TFMessage"
# Takes a point from optical axes (x right, y down, z forward) to body axes (x forward, y left, z up).
OPTICAL_TO_BODY = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
# Frames whose z points up by REP 105, or by custom. The first ones stay level when the robot tilts.
LEVEL_FRAMES = ("odom", "map", "world", "base_footprint", "base_link")
_HISTORY_S = 30.0
# A bag may hold an image before the transform of the same moment.
TOLERANCE_S = 0.25


class Transforms(Protocol):
    """A source of transforms: tf2 in the node, and a `TransformBuffer` for a bag."""

    def lookup(self, target: str, source: str, stamp_s: float) -> Array | None:
        """Return the 4x4 matrix that takes points from `source` to `target`, or None. It never waits."""


def matrix_of(transform: Any) -> Array:
    """Return a geometry_msgs Transform as a 4x4 matrix, which is not finite if the message is invalid."""
    quaternion, translation = transform.rotation, transform.translation
    x, y, z, w = quaternion.x, quaternion.y, quaternion.z, quaternion.w
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * (w * cross + cross @ cross) / ((x * x + y * y + z * z + w * w) or np.nan)
    matrix[:3, 3] = translation.x, translation.y, translation.z
    return matrix


def up_in(transforms: Transforms, frame_id: str, stamp_s: float, fixed_frame: str = "") -> Array | None:
    """Return the z axis of the fixed frame, or of the first level frame that is known, in a frame's axes."""
    for level_frame in [fixed_frame] if fixed_frame else LEVEL_FRAMES:
        if (matrix := transforms.lookup(frame_id, level_frame, stamp_s)) is not None:
            return matrix[:3, 2]
    return None


class _Link(NamedTuple):
    stamp_s: float
    parent: str
    matrix: Array


class TransformBuffer:
    """A tf tree that keeps its last 30 s and interpolates between stamps."""

    def __init__(self) -> None:
        self._static: dict[str, _Link] = {}
        self._moving: dict[str, list[_Link]] = {}

    def add(self, message: Any, static: bool) -> None:
        """Take a TFMessage from /tf or /tf_static."""
        for link in message.transforms:
            stamp_s = None if static else link.header.stamp.sec + link.header.stamp.nanosec / 1e9
            self.set(link.header.frame_id, link.child_frame_id, matrix_of(link.transform), stamp_s)

    def set(self, parent: str, child: str, matrix: Array, stamp_s: float | None = None) -> None:
        """Take a child's pose in its parent. Without a stamp it is static. An invalid one is ignored."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        if parent == child or not np.isfinite(matrix).all():
            return
        if stamp_s is None:
            self._static[child] = _Link(0.0, parent, matrix)
            return
        history = self._moving.setdefault(child, [])
        if history and history[-1].stamp_s - stamp_s > _HISTORY_S:
            history.clear()
        insort(history, _Link(stamp_s, parent, matrix), key=attrgetter("stamp_s"))
        del history[: bisect_left(history, stamp_s - _HISTORY_S, key=attrgetter("stamp_s"))]

    def lookup(self, target: str, source: str, stamp_s: float) -> Array | None:
        """Return the 4x4 matrix that takes points from `source` to `target`, or None."""
        from_target, from_source = (self._to_ancestors(x.lstrip("/"), stamp_s) for x in (target, source))
        shared = next((name for name in from_source if name in from_target), None)
        return None if shared is None else np.linalg.inv(from_target[shared]) @ from_source[shared]

    def _to_ancestors(self, frame_id: str, stamp_s: float) -> dict[str, Array]:
        matrices = {frame_id: np.eye(4)}
        while (link := self._link(frame_id, stamp_s)) and link.parent not in matrices:
            matrices[link.parent] = link.matrix @ matrices[frame_id]
            frame_id = link.parent
        return matrices

    def _link(self, child: str, stamp_s: float) -> _Link | None:
        if not (history := self._moving.get(child)):
            return self._static.get(child)
        index = bisect_left(history, stamp_s, key=attrgetter("stamp_s"))
        before, after = history[max(index - 1, 0)], history[min(index, len(history) - 1)]
        if before is after or before.parent != after.parent:
            nearest = min(before, after, key=lambda link: abs(link.stamp_s - stamp_s))
            return nearest if abs(nearest.stamp_s - stamp_s) <= TOLERANCE_S else self._static.get(child)
        share = (stamp_s - before.stamp_s) / (after.stamp_s - before.stamp_s)
        turn = cv2.Rodrigues(before.matrix[:3, :3].T @ after.matrix[:3, :3])[0]
        matrix = before.matrix + share * (after.matrix - before.matrix)
        matrix[:3, :3] = before.matrix[:3, :3] @ cv2.Rodrigues(share * turn)[0]
        return _Link(stamp_s, before.parent, matrix)
