"""The perception node: every task's answer for the camera's newest frame."""

from __future__ import annotations

import math
import re
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Thread
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.context import Context
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo

from smtl_perception.camera.messages import to_frame
from smtl_perception.camera.pairing import Pair, Pairer
from smtl_perception.errors import SmtlError
from smtl_perception.msg import Label, Objects
from smtl_perception.ros.conversion import to_message
from smtl_perception.ros.health import diagnose
from smtl_perception.ros.inbox import Inbox
from smtl_perception.ros.inputs import Input, Source, image_sources
from smtl_perception.ros.parameters import declare_active, declare_settings
from smtl_perception.runtime.perception import Perception
from smtl_perception.tasks.answers import Result

NODE_NAME = "perception"
_FOLLOW_PERIOD_S = 0.2
# A stream that stops just after a check is reported by the second check after it, within 5 s.
_HEALTH_PERIOD_S = 2.0
_REPEAT_WARNING_S = 30.0
_REMEMBERED_WARNINGS = 64


class PerceptionNode(Node):  # type: ignore[misc]
    """The executor only pairs messages; a worker thread decodes, runs the tasks and publishes."""

    def __init__(self, context: Context) -> None:
        super().__init__(NODE_NAME, context=context)
        self._settings = settings = declare_settings(self)
        self._perception = Perception.load(
            settings.tasks,
            threads=settings.threads,
            precision=settings.precision,
            boxes=settings.boxes,
            max_objects=settings.max_objects,
            backbone=settings.backbone or None,
        )
        tasks = self._perception.tasks
        self._outputs = {
            name: self.create_publisher(Objects if task.per_box else Label, f"~/{name}", 10)
            for name, task in tasks.items()
        }
        wait_s = settings.pairing_wait_s if self._perception.uses_depth else 0.0
        self._inbox = Inbox(Pairer(settings.pairing_slop_s, wait_s))
        self._inputs = self._subscribe()
        self._paired_at_last_check = 0
        self._warned_s: dict[str, float] = {}
        declare_active(self, list(tasks), self._perception.precision)
        # Simulated time stands still exactly when nothing is being published.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_FOLLOW_PERIOD_S, self._follow_publishers, clock=steady)
        self.create_timer(_HEALTH_PERIOD_S, self._check_health, clock=steady)
        self._sender = ThreadPoolExecutor(1, "sender")
        self._sending: Future[None] | None = None
        self._worker = Thread(target=self._work, name="perception", daemon=True)
        self._worker.start()
        listed = ", ".join(f"{name} ({task.kind})" for name, task in tasks.items())
        self.get_logger().info(
            f"Running {listed} in {self._perception.precision} on {settings.threads} thread(s)."
        )

    def destroy_node(self) -> None:
        """Let the worker finish its frame, then release everything."""
        self._inbox.close()
        self._worker.join()
        self._sender.shutdown()
        self._perception.close()
        super().destroy_node()

    def _subscribe(self) -> dict[str, Input]:
        settings, inbox, resolve = self._settings, self._inbox, self.resolve_topic_name
        # Of messages that are ready together, the executor takes these in order, so colour finds the rest.
        wanted: dict[str, tuple[list[Source], Callable[[Any], None]]] = {
            "camera_info": ([Source(resolve("camera_info"), CameraInfo)], inbox.add_info),
            "depth": (
                image_sources(resolve("depth"), "compressedDepth", settings.depth_transport),
                inbox.add_depth,
            ),
            "rgb": (image_sources(resolve("rgb"), "compressed", settings.rgb_transport), inbox.add_colour),
        }
        if not self._perception.uses_depth:
            del wanted["depth"]
        return {
            name: Input(self, name, sources, settings.reliability, deliver)
            for name, (sources, deliver) in wanted.items()
        }

    def _follow_publishers(self) -> None:
        for stream in self._inputs.values():
            stream.follow()

    def _check_health(self) -> None:
        states = {name: stream.state() for name, stream in self._inputs.items()}
        if not self._perception.uses_depth:
            del states["camera_info"]  # No answer depends on it then.
        paired = self._inbox.paired - self._paired_at_last_check
        self._paired_at_last_check += paired
        for cause, text in diagnose(states, paired, _HEALTH_PERIOD_S, self._settings.pairing_slop_s).items():
            self._warn(text, cause)

    def _work(self) -> None:
        while taken := self._inbox.take():
            try:
                self._answer(*taken)
            except SmtlError as error:
                self._warn(f"A frame was dropped: {error}")
            except Exception:  # noqa: BLE001 - a dead worker would leave a node that looks alive.
                self._warn(f"A frame was dropped by a fault in smtl_perception:\n{traceback.format_exc()}")

    def _answer(self, pair: Pair, infos: list[Any]) -> None:
        frame, warnings = to_frame(pair, infos)
        for warning in warnings:
            self._warn(warning)
        result = self._perception.process_frame(frame)
        # Messages are built while the next frame is under way, and never more than one frame behind.
        previous, self._sending = (
            self._sending,
            self._sender.submit(self._publish, result, pair.colour.header),
        )
        if previous:
            previous.result()

    def _publish(self, result: Result, header: Any) -> None:
        for name, answer in result.tasks.items():
            self._outputs[name].publish(to_message(answer, header))

    def _warn(self, text: str, cause: str | None = None) -> None:
        """Log each cause once in a while; rclpy throttles by line, which would hide a second cause."""
        cause, now_s = cause or re.sub(r"\d+", "", text), time.monotonic()
        if now_s - self._warned_s.get(cause, -math.inf) >= _REPEAT_WARNING_S:
            if len(self._warned_s) >= _REMEMBERED_WARNINGS:
                self._warned_s.clear()
            self._warned_s[cause] = now_s
            self.get_logger().warning(text)
