"""What exists while the node is active: its subscriptions, the frame queue and the worker."""

from collections.abc import Sequence

from rclpy.node import Node

from smtl_perception.ros.cameras import input_sources
from smtl_perception.ros.imports import is_installed
from smtl_perception.ros.input import FrameQueue, InputSubscription
from smtl_perception.ros.input.decoder import FrameDecoder
from smtl_perception.ros.settings import Settings
from smtl_perception.ros.throttled_log import ThrottledLog
from smtl_perception.ros.worker import InferenceWorker, Observer
from smtl_perception.runtime import Perception

_HAS_TF = is_installed("tf2_ros")
if _HAS_TF:
    from smtl_perception.ros.input.tf_listener import TfListener

# A change to any of these needs a new pipeline.
PIPELINE_SETTINGS = (
    "camera",
    "pairing_slop_s",
    "pairing_wait_s",
    "detector_wait_s",
    "rgb_transport",
    "depth_transport",
    "reliability",
    "read_tf",
)


class CameraPipeline:
    """Connects one camera to `publish`. Use it from the executor's thread."""

    def __init__(
        self,
        node: Node,
        settings: Settings,
        perception: Perception,
        publish: Observer,
        observers: Sequence[Observer],
    ) -> None:
        self._node, self._perception, self._observers = node, perception, observers
        self.warnings = ThrottledLog(node.get_logger().warning)
        self.queue = queue = FrameQueue(settings)
        self.inputs: dict[str, InputSubscription] = {}
        self._deliveries = {
            "rgb": queue.add_colour,
            "depth": queue.add_depth,
            "camera_info": queue.add_info,
            "depth_camera_info": queue.add_depth_info,
            "detections": queue.add_detections,
        }
        remapped = {
            name: topic
            for name in self._deliveries
            if (topic := node.resolve_topic_name(name)) != node.resolve_topic_name(name, only_expand=True)
        }
        self._sources = input_sources(
            settings.camera, remapped, settings.rgb_transport, settings.depth_transport
        )
        if settings.boxes not in ("auto", "detector") or not is_installed("vision_msgs"):
            self._sources["detections"] = []
        self.tf = TfListener(node) if settings.read_tf and _HAS_TF else None
        rgb_topic, depth_topic = (
            node.resolve_topic_name(sources[0].topic) if (sources := self._sources[name]) else ""
            for name in ("rgb", "depth")
        )
        decoder = FrameDecoder(self.tf, rgb_topic, depth_topic)
        self.worker = InferenceWorker(queue, decoder, perception, settings, publish, observers, self.warnings)
        self._boxes, self._is_body_frame = "", False
        self.update()

    def update(self) -> None:
        """Subscribe to what the tasks now need, in the way that it is now published."""
        wanted = {"rgb"}
        if self._perception.uses_depth or self._observers:
            wanted |= {"depth", "camera_info", "depth_camera_info"}
        if any(task.per_box for task in self._perception.tasks.values()):
            wanted.add("detections")
        for name, sources in self._sources.items():
            if name in self.inputs and name not in wanted:
                self.inputs.pop(name).close()
            elif name in self.inputs:
                self.inputs[name].update()
            elif name in wanted and sources:
                reliability = self.worker.settings.reliability
                self.inputs[name] = InputSubscription(
                    self._node, name, sources, reliability, self._deliveries[name]
                )
        self.queue.expect_depth("depth" in self.inputs)
        self.queue.expect_detections("detections" in self.inputs and self.inputs["detections"].is_published)
        if self.tf:
            self.tf.update(has_camera=self.inputs["rgb"].is_published)
        self._log_changes()

    def close(self) -> None:
        """Unsubscribe, and let the worker finish its frame."""
        for subscription in self.inputs.values():
            subscription.close()
        self.worker.close()
        if self.tf:
            self.tf.close()

    def _log_changes(self) -> None:
        if (boxes := self.worker.boxes) != self._boxes:
            self._boxes = boxes
            self._node.get_logger().info(f"Boxes come from the {boxes}.")
        if (frame := self.worker.latest_frame) and frame.body_frame != self._is_body_frame:
            self._is_body_frame = frame.body_frame
            axes = "a body frame (x forward, z up)" if frame.body_frame else "an optical frame (z forward)"
            self._node.get_logger().info(
                f"{self.queue.cameras.frame_id!r} is taken for {axes}, and answers are along its axes. If "
                "that is wrong, set the parameter body_frame."
            )
