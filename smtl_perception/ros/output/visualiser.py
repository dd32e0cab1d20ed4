"""The annotated image and the markers, drawn only for a subscriber."""

from array import array
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image
from visualization_msgs.msg import MarkerArray

from smtl_perception.ros.context import new_publisher
from smtl_perception.ros.throttled_log import ThrottledLog
from smtl_perception.ros.worker import ProcessedFrame
from smtl_perception.tasks import Answer, Result


class Visualiser:
    """Draws on a thread of its own, and skips frames rather than hold the answers up."""

    def __init__(self, node: Node) -> None:
        self._node, self._warnings = node, ThrottledLog(node.get_logger().warning)
        self._image = new_publisher(node, Image, "~/annotated", 1)
        self._markers = new_publisher(node, MarkerArray, "~/markers", 1)
        self._thread = ThreadPoolExecutor(1, "visualiser")
        self._drawing: Future[None] | None = None

    def show(self, processed: ProcessedFrame, answers: Mapping[str, tuple[Answer, Any]]) -> None:
        """Draw each task's latest answer, given with its header."""
        is_wanted = self._image.get_subscription_count() or self._markers.get_subscription_count()
        # With a detector, its frames alone are drawn: mixed with newer ones, they would jump to and fro.
        if is_wanted and processed.per_box and (self._drawing is None or self._drawing.done()):
            self._drawing = self._thread.submit(self._draw, processed, dict(answers))

    def close(self) -> None:
        """Finish drawing, and withdraw the topics."""
        self._thread.shutdown()
        for publisher in (self._image, self._markers):
            self._node.destroy_publisher(publisher)

    def _draw(self, processed: ProcessedFrame, answers: Mapping[str, tuple[Answer, Any]]) -> None:
        with self._warnings.surviving("A frame was not drawn"):
            # Most robots never draw, and should not wait for these at the start.
            from smtl_perception.drawing import annotate
            from smtl_perception.ros.output.markers import to_markers

            if self._markers.get_subscription_count():
                self._markers.publish(to_markers(answers, body_frame=processed.frame.body_frame))
            if self._image.get_subscription_count():
                result = Result(
                    processed.result.stamp, {name: answer for name, (answer, _) in answers.items()}
                )
                pixels = annotate(processed.frame.rgb, result)
                height, width = pixels.shape[:2]
                image = Image(
                    header=processed.header, height=height, width=width, encoding="rgb8", step=3 * width
                )
                # rclpy checks any other sequence byte by byte.
                image.data = array("B", pixels.tobytes())
                self._image.publish(image)
