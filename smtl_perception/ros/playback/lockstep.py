"""Handing the node one frame at a time, so that none is skipped however slow the machine is."""

import logging
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from lifecycle_msgs.srv import GetState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter

from smtl_perception.camera import Frame
from smtl_perception.datasets.bags.writer import CameraWriter
from smtl_perception.errors import SmtlError
from smtl_perception.ros.output import from_message
from smtl_perception.ros.playback.driver import NodeDriver, driven_node
from smtl_perception.ros.playback.player import prefer_shared_memory
from smtl_perception.tasks import Answer

_NO_MOUNTING: dict[str, Any] = {"camera_roll_deg": "auto", "camera_up": [0.0, 0.0, 0.0]}
# What lockstep relies on, whatever a parameter file says.
_FIXED = {
    "autostart": True,
    "camera": "none",
    "reliability": "reliable",
    "rgb_transport": "raw",
    "depth_transport": "raw",
    "pairing_slop_s": 0.0,
    "pairing_wait_s": 2.0,
    # The reader of the recording has applied every camera option, so frames are taken as they are sent.
    "depth_unit_m": 0.0,
    "rectified": "no",
    "depth_registered": "yes",
    "body_frame": "no",
    "read_tf": False,
    **_NO_MOUNTING,
}
_PATIENCE_S = 120.0
_log = logging.getLogger(__name__)


class LockstepFeed:
    """A camera that sends a frame only once every task has answered the one before."""

    def __init__(self, driver: NodeDriver) -> None:
        self.driver = driver
        self._camera, self._had_depth, self._frame_id = CameraWriter(self._publish), False, ""
        driver.connect_camera()
        self._mounting = _NO_MOUNTING
        self._parameters = driver.node.create_client(
            SetParametersAtomically, "perception/set_parameters_atomically"
        )
        # Discovery keeps its order: a node that answers this client knows the topics made before it.
        self._state = driver.node.create_client(GetState, "perception/get_state")
        driver.wait_for(driver.camera["rgb"].get_subscription_count)
        self._catch_up()

    def answer(self, frame: Frame, stamp: float, frame_id: str) -> dict[str, Answer]:
        """Publish a frame, and wait for every task's answer. The stamp must be later than the last."""
        topic = self.driver.camera["rgb"].topic_name
        if self.driver.node.count_publishers(topic) > 1:
            raise SmtlError(f"Something else publishes on {topic}. Give this replay another --namespace.")
        # The node would ignore a second frame_id for a while, so a replay keeps its first.
        self._camera.frame_id = self._frame_id = self._frame_id or frame_id
        # An unusable image ends the node's wait for depth, and stands for depth that the reader refused.
        if frame.depth_m is None and (self._had_depth or frame.is_depth_refused):
            self._camera.raw("/depth", stamp, np.zeros((1, 1), np.uint8), "none")
        self._had_depth |= frame.depth_m is not None
        self._set_mounting(_mounting_of(frame))
        self._camera.frame(stamp, frame)
        answers: dict[str, Answer] = {}
        deadline_s = time.monotonic() + _PATIENCE_S
        while len(answers) < len(self.driver.tasks):
            if received := self.driver.next_answer():
                task, message = received
                if abs(message.stamp_s - stamp) < 1e-6:
                    answers[task] = from_message(message.deserialise())
            elif time.monotonic() > deadline_s:
                raise self.driver.failure(f"did not answer the frame at {stamp:.3f} s")
        return {task: answers[task] for task in self.driver.tasks}

    def _set_mounting(self, mounting: dict[str, Any]) -> None:
        """Tell the node where up is by its parameters, which unlike tf work without tf2."""
        if mounting != self._mounting:
            self._mounting = mounting
            values = [Parameter(name, value=value).to_parameter_msg() for name, value in mounting.items()]
            request = SetParametersAtomically.Request(parameters=values)
            if not (result := self.driver.call(self._parameters, request, _PATIENCE_S).result).successful:
                raise self.driver.failure(f"refused the camera's mounting ({result.reason})")

    def _publish(self, topic: str, _type: str, _time_ns: int, content: bytes) -> None:
        if topic == "/rgb":
            # Topics keep no order among themselves, and colour must find its depth and calibration there.
            self._catch_up()
        if topic != "/tf":
            self.driver.camera[topic.removeprefix("/")].publish(content)

    def _catch_up(self) -> None:
        """Wait until the node has taken what reached it: its executor runs subscriptions before services."""
        self.driver.call(self._state, GetState.Request(), _PATIENCE_S)


def _mounting_of(frame: Frame) -> dict[str, Any]:
    if frame.up is None:
        return _NO_MOUNTING
    if frame.up_source == "roll":  # That leaves the pitch unknown, which a direction would not.
        roll_deg = math.degrees(math.atan2(-frame.up[0], -frame.up[1]))
        return _NO_MOUNTING | {"camera_roll_deg": round(roll_deg, 9)}
    return _NO_MOUNTING | {"camera_up": frame.up.tolist()}


@contextmanager
def lockstep(
    parameters: Mapping[str, Any], namespace: str, params_file: Path | None
) -> Iterator[LockstepFeed]:
    """Start the node with the settings that lockstep needs, and stop it afterwards."""
    prefer_shared_memory()
    arguments = ["--params-file", str(params_file)] if params_file else []
    with driven_node({**parameters, **_FIXED}, namespace, arguments) as driver:
        feed = LockstepFeed(driver)
        for line in driver.process.log.splitlines():
            if "[WARN]" in line:  # Such as a misspelt parameter.
                _log.warning("%s", line)
        yield feed
