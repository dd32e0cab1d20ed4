"""Each task's topics, and what is published on them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from smtl_perception.msg import Label, Objects
from smtl_perception.ros.context import new_publisher
from smtl_perception.ros.imports import is_installed
from smtl_perception.ros.output.conversion import to_message
from smtl_perception.ros.output.geometry import in_body_axes, transforms
from smtl_perception.ros.output.visualiser import Visualiser
from smtl_perception.ros.worker import ProcessedFrame
from smtl_perception.runtime import CameraTask
from smtl_perception.tasks import Answer, ObjectsAnswer

_HAS_VISION, _HAS_TF = map(is_installed, ("vision_msgs", "tf2_msgs"))
if _HAS_VISION:
    from vision_msgs.msg import LabelInfo

    from smtl_perception.ros.output import vision
if _HAS_TF:
    from tf2_msgs.msg import TFMessage


@dataclass
class _TaskTopics:
    kind: str
    own: Any
    label_info: Any = None
    standard: dict[Any, Callable[[Any, Any], Any]] = field(default_factory=dict)


class Outputs:
    """One thread may publish while another, one at a time, opens and removes tasks."""

    def __init__(self, node: Node) -> None:
        self.publish_tf = True
        self._node, self._lock = node, Lock()
        self._frame_prefix = node.resolve_topic_name("~").lstrip("/")
        self._topics: dict[str, _TaskTopics] = {}
        self._latest: dict[str, tuple[Answer, Any]] = {}
        self._visualiser = Visualiser(node)
        self._tf = new_publisher(node, TFMessage, "/tf", 100) if _HAS_TF else None

    def open(self, name: str, task: CameraTask) -> None:
        """Make a task's topics. A replacement of the same kind keeps them, and so its subscribers."""
        if name in self._topics and self._topics[name].kind != task.kind:
            self.remove(name)
        if name not in self._topics:
            self._topics[name] = self._advertise(name, task)
        if publisher := self._topics[name].label_info:
            message = vision.label_info(task)
            message.header.stamp = self._node.get_clock().now().to_msg()
            publisher.publish(message)

    def remove(self, name: str) -> None:
        """Withdraw a task's topics."""
        with self._lock:
            topics = self._topics.pop(name)
            self._latest.pop(name, None)
        for publisher in filter(None, (topics.own, topics.label_info, *topics.standard)):
            self._node.destroy_publisher(publisher)

    def publish(self, processed: ProcessedFrame) -> None:
        """Publish a frame's answers, but for those of a task that has gone meanwhile."""
        with self._lock:
            answers = {
                name: in_body_axes(answer) if processed.frame.body_frame else answer
                for name, answer in processed.result.tasks.items()
                if name in self._topics and self._topics[name].kind == answer.kind
            }
            for name, answer in answers.items():
                self._topics[name].own.publish(to_message(answer, processed.header))
                self._latest[name] = answer, processed.header
            self._publish_standard(answers, processed.header)
            self._visualiser.show(processed, self._latest)

    def close(self) -> None:
        """Withdraw every topic."""
        for name in list(self._topics):
            self.remove(name)
        self._visualiser.close()
        if self._tf:
            self._node.destroy_publisher(self._tf)

    def _advertise(self, name: str, task: CameraTask) -> _TaskTopics:
        topics = _TaskTopics(
            task.kind, new_publisher(self._node, Objects if task.per_box else Label, f"~/{name}")
        )
        if _HAS_VISION:
            latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            topics.label_info = new_publisher(self._node, LabelInfo, f"~/{name}/label_info", latched)
            for suffix, message_type, build in vision.topics(per_box=task.per_box):
                topics.standard[new_publisher(self._node, message_type, f"~/{name}/{suffix}")] = build
        return topics

    def _publish_standard(self, answers: dict[str, Answer], header: Any) -> None:
        # tf refuses a transform without a parent.
        wants_tf = self._tf and self.publish_tf and header.frame_id and self._tf.get_subscription_count()
        frames = []
        for name, answer in answers.items():
            for publisher, build in self._topics[name].standard.items():
                if answer.status != "no_data" and publisher.get_subscription_count():
                    publisher.publish(build(answer, header))
            if wants_tf and isinstance(answer, ObjectsAnswer):
                frames += transforms(answer, header, f"{self._frame_prefix}/{name}")
        if self._tf and frames:
            self._tf.publish(TFMessage(transforms=frames))
