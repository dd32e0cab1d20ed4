"""The node's transforms, from tf2. It needs tf2_ros, so import it only where that is installed.

tf2_ros's own listener wakes the executor and deserialises for every message, and a robot sends hundreds a
second. Here /tf waits in its DDS queue until a frame asks, only the links above the frames that were asked
for reach tf2, and the subscription ends while there is no camera or static transforms suffice.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from threading import Lock
from typing import Any

from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks
from rclpy.time import Time
from rosbags.serde import SerdeError
from tf2_msgs.msg import TFMessage
from tf2_ros import BufferCore, TransformException

from smtl_perception.arrays import Array
from smtl_perception.camera.messages import stamp_s as stamp_of
from smtl_perception.camera.transforms import TF_MESSAGE, TOLERANCE_S, matrix_of
from smtl_perception.ros.input.serialised import TYPES

# The subscription to /tf ends once static transforms have answered every lookup for this long.
_STATIC_FOR_S = 2.0
# A link whose stamp goes back by more than this has a new clock, as when a bag loops.
_JUMP_S = 1.0
# Best effort matches every publisher and never holds one up. Between frames, the queue keeps the newest.
_MOVING_QOS = QoSProfile(depth=500, reliability=ReliabilityPolicy.BEST_EFFORT)
_STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_AUTHORITY = "a publisher of tf"


class _NeverExecuted(ReentrantCallbackGroup):  # type: ignore[misc]
    """Keeps a subscription out of the executor's wait set, so that its messages stay queued."""

    def can_execute(self, _: Any) -> bool:
        return False


class TfListener:
    """Serves `camera.transforms.Transforms` to any thread. The executor's calls `update` and `close`."""

    def __init__(self, node: Node) -> None:
        self._node, self._lock, self._buffer = node, Lock(), BufferCore()
        self._parents: dict[str, str] = {}
        self._stamps_s: dict[str, float] = {}
        self._asked: set[str] = set()
        # When the latest lookup was, and the latest that static transforms did not answer.
        self._asked_s = self._needed_s = time.monotonic()
        self._static = self._subscribe("/tf_static", _STATIC_QOS)
        self._moving: Any = None

    def lookup(self, target: str, source: str, stamp_s: float) -> Array | None:
        """Return the 4x4 matrix that takes points from `source` to `target`, or None. It never waits."""
        target, source = target.lstrip("/"), source.lstrip("/")
        if not (target and source):
            return None
        with self._lock:
            self._asked |= {target, source}
            self._asked_s = time.monotonic()
            self._take_static()
            self._take_moving()
            latest = self._transform(target, source, 0.0)
            if latest and stamp_of(latest) == 0:  # That is how tf2 marks a chain of static links.
                return matrix_of(latest.transform)
            self._needed_s = self._asked_s
            if latest is None:
                return None
            # An image may arrive before the transform of the same moment.
            is_recent = abs(stamp_of(latest) - stamp_s) <= TOLERANCE_S
            exact = self._transform(target, source, stamp_s) if stamp_s > 0 else None
            found = exact or (latest if is_recent else None)
            return matrix_of(found.transform) if found else None

    def update(self, *, has_camera: bool) -> None:
        """Read /tf_static, and subscribe to /tf only while it is needed."""
        with self._lock:
            is_needed = has_camera and self._asked_s - self._needed_s < _STATIC_FOR_S
            if is_needed and not self._moving:
                self._moving = self._subscribe("/tf", _MOVING_QOS)
            elif self._moving and not is_needed:
                self._node.destroy_subscription(self._moving)
                self._moving = None
            self._take_static()

    def close(self) -> None:
        """Unsubscribe."""
        for subscription in filter(None, (self._static, self._moving)):
            self._node.destroy_subscription(subscription)

    def _subscribe(self, topic: str, qos: QoSProfile) -> Any:
        return self._node.create_subscription(
            TFMessage,
            topic,
            lambda _: None,
            qos,
            callback_group=_NeverExecuted(),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            raw=True,
        )

    def _transform(self, target: str, source: str, stamp_s: float) -> Any:
        """Ask tf2, for which the stamp 0 means the latest."""
        try:
            return self._buffer.lookup_transform_core(target, source, Time(nanoseconds=round(stamp_s * 1e9)))
        except TransformException:
            return None

    def _take_static(self) -> None:
        for content in _queued(self._static):
            for link in _links(content):
                self._parents[link.child_frame_id] = link.header.frame_id
                self._buffer.set_transform_static(_for_tf2(link), _AUTHORITY)

    def _take_moving(self) -> None:
        contents = _queued(self._moving) if self._moving else []
        followed: set[str] = set()
        # A link that is new leads to a parent, whose own link may be in the same messages.
        while contents and (children := self._with_ancestors(self._asked) - followed):
            followed |= children
            names = [f"{child}\0".encode() for child in children]
            for content in contents:
                if any(name in content for name in names):
                    self._add_moving([link for link in _links(content) if link.child_frame_id in children])

    def _with_ancestors(self, frames: set[str]) -> set[str]:
        found = set(frames)
        while parents := {self._parents[frame] for frame in found if frame in self._parents} - found:
            found |= parents
        return found

    def _add_moving(self, links: list[Any]) -> None:
        for link in links:
            child, stamp_s = link.child_frame_id, stamp_of(link)
            if stamp_s < self._stamps_s.get(child, 0.0) - _JUMP_S:
                self._buffer.clear()  # Static links stay.
                self._stamps_s.clear()
            self._parents[child], self._stamps_s[child] = link.header.frame_id, stamp_s
            self._buffer.set_transform(_for_tf2(link), _AUTHORITY)


def _queued(subscription: Any) -> list[bytes]:
    """Take what waits, but no more than the queue holds, so that a flood cannot keep the caller here."""
    contents: list[bytes] = []
    with subscription.handle:
        while len(contents) < subscription.qos_profile.depth and (
            taken := subscription.handle.take_message(TFMessage, True)
        ):
            contents.append(taken[0])
    return contents


def _links(content: bytes) -> Iterator[Any]:
    """Read a TFMessage with rosbags, which is faster than rclpy. A damaged one has no links."""
    with suppress(SerdeError):
        message: Any = TYPES.deserialize_cdr(content, TF_MESSAGE)
        for link in message.transforms:
            link.header.frame_id = link.header.frame_id.lstrip("/")
            link.child_frame_id = link.child_frame_id.lstrip("/")
            yield link


def _for_tf2(link: Any) -> TransformStamped:
    message = TransformStamped(child_frame_id=link.child_frame_id)
    message.header.frame_id, stamp = link.header.frame_id, link.header.stamp
    message.header.stamp.sec, message.header.stamp.nanosec = stamp.sec, stamp.nanosec
    shift, turn = link.transform.translation, link.transform.rotation
    message.transform.translation = Vector3(x=shift.x, y=shift.y, z=shift.z)
    message.transform.rotation = Quaternion(x=turn.x, y=turn.y, z=turn.z, w=turn.w)
    return message
