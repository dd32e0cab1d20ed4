"""Handing the node one frame at a time, so that none is skipped however slow the machine is."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from queue import Empty
from threading import Event
from typing import Any

import numpy as np
from lifecycle_msgs.srv import GetState
from rclpy.exceptions import InvalidNamespaceException
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from smtl_perception.camera.frame import Frame
from smtl_perception.camera.messages import stamp_s
from smtl_perception.datasets.bags.writer import CameraWriter
from smtl_perception.errors import SmtlError
from smtl_perception.ros.context import new_publisher, ros_context, spinning
from smtl_perception.ros.output.conversion import from_message
from smtl_perception.ros.playback.player import prefer_shared_memory
from smtl_perception.ros.playback.process import NodeProcess
from smtl_perception.ros.playback.session import Session
from smtl_perception.tasks.answers import Answer

_INPUTS = {"/camera_info": CameraInfo, "/depth": Image, "/rgb": Image}
# What lockstep relies on, whatever a parameter file says.
_FIXED = {
    "autostart": True,
    "camera": "none",
    "reliability": "reliable",
    "rgb_transport": "raw",
    "depth_transport": "raw",
    "pairing_slop_s": 0.0,
    "pairing_wait_s": 2.0,
}
_PATIENCE_S = 120.0
_POLL_S = 0.1
_log = logging.getLogger(__name__)


class Lockstep(Session):
    """A node that is ready, and the camera that feeds it."""

    def __init__(self, node: Node, process: NodeProcess) -> None:
        self._publishers = {topic: new_publisher(node, kind, topic[1:]) for topic, kind in _INPUTS.items()}
        self._camera, self._had_depth = CameraWriter(self._publish), False
        self._frame_id = ""
        super().__init__(node, process)
        # Discovery keeps its order: a node that answers this client knows the subscriptions made before it.
        self._state = node.create_client(GetState, "perception/get_state")
        self._wait_for(self._publishers["/rgb"].get_subscription_count)
        self._catch_up()

    def answer(self, frame: Frame, stamp: float, frame_id: str) -> dict[str, Answer]:
        """Publish a frame, and wait for every task's answer. The stamp must be later than the last."""
        topic = self._publishers["/rgb"].topic_name
        if self.node.count_publishers(topic) > 1:
            raise SmtlError(f"Something else publishes on {topic}. Give this replay another --namespace.")
        # The node would ignore a second frame_id for a while, so a replay keeps its first.
        self._camera.frame_id = self._frame_id = self._frame_id or frame_id
        if frame.depth_m is None and self._had_depth:  # An unusable image ends the node's wait for one.
            self._camera.raw("/depth", stamp, np.zeros((1, 1), np.uint8), "none")
        self._had_depth |= frame.depth_m is not None
        self._camera.frame(stamp, frame)
        answers: dict[str, Answer] = {}
        deadline_s = time.monotonic() + _PATIENCE_S
        while len(answers) < len(self.tasks):
            try:
                task, message, _ = self._arrivals.get(timeout=_POLL_S)
            except Empty:
                self.process.check()
                if time.monotonic() > deadline_s:
                    raise SmtlError(
                        f"The node did not answer the frame at {stamp:.3f} s. It says:\n{self.process.log}"
                    ) from None
                continue
            if abs(stamp_s(message) - stamp) < 1e-6:
                answers[task] = from_message(message)
        return {task: answers[task] for task in self.tasks}

    def _publish(self, topic: str, _type: str, _time_ns: int, content: bytes) -> None:
        if topic == "/rgb":
            # Topics keep no order among themselves, and colour must find its depth and calibration there.
            self._catch_up()
        self._publishers[topic].publish(content)

    def _catch_up(self) -> None:
        """Wait until the node has taken what reached it: its executor runs subscriptions before services."""

        def ask() -> bool:
            answered = Event()
            if self._state.service_is_ready():
                self._state.call_async(GetState.Request()).add_done_callback(lambda _: answered.set())
                return answered.wait(1.0)
            return False

        self._wait_for(ask, _PATIENCE_S)


@contextmanager
def lockstep(parameters: Mapping[str, Any], namespace: str, params_file: Path | None) -> Iterator[Lockstep]:
    """Start the node in another process, where ROS's tools can see it, and stop it afterwards."""
    prefer_shared_memory()
    with ExitStack() as stack:
        context = stack.enter_context(ros_context(["--ros-args", "--disable-external-lib-logs"]))
        try:
            node = Node("replay_camera", namespace=namespace, context=context, start_parameter_services=False)
        except InvalidNamespaceException as error:
            raise SmtlError(f"{namespace!r} is not a namespace. Use letters, digits, _ and /.") from error
        stack.callback(node.destroy_node)
        arguments = ["-r", f"__ns:={node.get_namespace()}"]
        arguments += ["--params-file", str(params_file)] if params_file else []
        process = NodeProcess({**parameters, **_FIXED}, arguments)
        stack.callback(process.close)
        stack.enter_context(spinning(node))
        ready = Lockstep(node, process)
        for line in process.log.splitlines():
            if "[WARN]" in line:  # Such as a misspelt parameter.
                _log.warning("%s", line)
        yield ready
