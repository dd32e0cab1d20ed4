"""Running the real node in another process, being its camera, and hearing its answers."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event
from typing import Any
from uuid import uuid4

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from smtl_perception.errors import SmtlError
from smtl_perception.ros.context import client_node, message_class, new_publisher, spinning
from smtl_perception.ros.input import SerialisedMessage
from smtl_perception.ros.parameters import ACTIVE_PRECISION, ACTIVE_TASKS
from smtl_perception.ros.playback.loopback import on_loopback
from smtl_perception.ros.playback.player import HISTORY
from smtl_perception.ros.playback.process import NodeProcess

DISCOVERY_TIMEOUT_S, POLL_S = 30.0, 0.05
# The first start may have to download the backbone.
_START_TIMEOUT_S = 300.0
_CAMERA_TOPICS = {"camera_info": CameraInfo, "depth": Image, "rgb": Image}


class NodeDriver:
    """A node that is ready in `process`, and our own `node` in the same namespace.

    Each answer goes to `on_answer` with its task's name. By default, that keeps it for `next_answer`.
    """

    def __init__(self, node: Node, process: NodeProcess) -> None:
        self.node, self.process = node, process
        self.camera: dict[str, Any] = {}
        self._answers: SimpleQueue[tuple[str, SerialisedMessage]] = SimpleQueue()
        self.on_answer: Callable[[tuple[str, SerialisedMessage]], None] = self._answers.put
        client = node.create_client(GetParameters, "perception/get_parameters")
        request = GetParameters.Request(names=[ACTIVE_TASKS, ACTIVE_PRECISION])
        tasks, precision = self.call(client, request, _START_TIMEOUT_S).values
        self.tasks: list[str] = list(tasks.string_array_value)
        self.precision: str = precision.string_value
        for task in self.tasks:
            self._subscribe(task)

    def connect_camera(self) -> None:
        """Fill `camera` with a publisher for each raw input, by the node's name for it."""
        self.camera = {
            topic: new_publisher(self.node, message_type, topic, HISTORY)
            for topic, message_type in _CAMERA_TOPICS.items()
        }

    def disconnect_camera(self) -> None:
        """Withdraw those topics, as when a camera's driver dies."""
        while self.camera:
            self.node.destroy_publisher(self.camera.popitem()[1])

    def next_answer(self) -> tuple[str, SerialisedMessage] | None:
        """Return the next answer with its task's name, or None if none comes within POLL_S."""
        try:
            return self._answers.get(timeout=POLL_S)
        except Empty:
            self.process.check()
            return None

    def call(self, client: Any, request: Any, timeout_s: float) -> Any:
        """Repeat a request until it is answered, as one can be lost while the two sides find each other."""

        def attempt() -> Any:
            if not client.service_is_ready():
                return None
            answered, response = Event(), client.call_async(request)
            response.add_done_callback(lambda _: answered.set())
            return answered.wait(1.0) and response.result()

        return self.wait_for(attempt, timeout_s)

    def wait_for(self, attempt: Callable[[], Any], timeout_s: float = DISCOVERY_TIMEOUT_S) -> Any:
        """Return the first true outcome of `attempt`, unless the node ends or the time runs out."""
        deadline_s = time.monotonic() + timeout_s
        while not (outcome := attempt()):
            self.process.check()
            if time.monotonic() > deadline_s:
                raise self.failure(f"did not answer within {timeout_s:g} s")
            time.sleep(POLL_S)
        return outcome

    def failure(self, problem: str) -> SmtlError:
        """Return an error that ends with the node's log."""
        return SmtlError(f"The node {problem}. It says:\n{self.process.log}")

    def _subscribe(self, task: str) -> None:
        topic = self.node.resolve_topic_name(f"perception/{task}")
        publisher = self.wait_for(lambda: self.node.get_publishers_info_by_topic(topic))[0]
        message_type = message_class(publisher.topic_type)

        def receive(content: bytes) -> None:
            self.on_answer((task, SerialisedMessage.of(content, message_type)))

        self.node.create_subscription(message_type, topic, receive, 100, raw=True)


@contextmanager
def driven_node(
    parameters: Mapping[str, Any], namespace: str, ros_arguments: Sequence[str] = ()
) -> Iterator[NodeDriver]:
    """Start the node where ROS's tools can see it, and stop it afterwards."""
    with client_node("replay_camera", namespace) as node:
        process = NodeProcess(parameters, ["-r", f"__ns:={node.get_namespace()}", *ros_arguments])
        with closing(process), spinning(node):
            yield NodeDriver(node, process)


@contextmanager
def isolated_node(
    tasks: Iterable[str | Path], parameters: Mapping[str, Any] | None = None
) -> Iterator[NodeDriver]:
    """Start the node with these packs or folders on loopback, away from any robot."""
    # Two of these may draw the same domain, but not the same namespace.
    namespace = f"/smtl_{uuid4().hex[:8]}"
    with on_loopback(), driven_node({"tasks": list(tasks), **(parameters or {})}, namespace) as driver:
        yield driver
