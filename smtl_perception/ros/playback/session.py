"""Playing a bag into the real node, on loopback, and collecting its answers."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event
from typing import Any, NamedTuple
from uuid import uuid4

from smtl_perception.camera.messages import COMPRESSED_IMAGE, stamp_s
from smtl_perception.datasets.bags.frames import Bag, camera_topics, info_topic, open_bag
from smtl_perception.errors import SmtlError
from smtl_perception.ros.imports import explained_imports
from smtl_perception.ros.playback.loopback import on_loopback
from smtl_perception.ros.playback.process import NodeProcess
from smtl_perception.tasks.answers import Answer, Result

with explained_imports():
    from rcl_interfaces.srv import GetParameters
    from rclpy.node import Node

    from smtl_perception.msg import Label, Objects
    from smtl_perception.ros.context import ros_context, spinning
    from smtl_perception.ros.output.conversion import from_message
    from smtl_perception.ros.parameters import ACTIVE_PRECISION, ACTIVE_TASKS
    from smtl_perception.ros.playback.player import Player

# The first start may have to download the backbone.
_START_TIMEOUT_S = 300.0
_DISCOVERY_TIMEOUT_S = 30.0
_LAST_ANSWER_S = 2.0
_POLL_S = 0.05


class Reply(NamedTuple):
    """Every task's answer for the bag's colour image number `frame`, counted from 0."""

    frame: int
    result: Result
    latency_s: float  # From publishing the colour image to receiving the last of its answers.


class Session:
    """A running node. `sent` counts the colour images of the latest `play`, answered or not."""

    def __init__(self, node: Node, process: NodeProcess) -> None:
        self.process = process
        self.sent = 0
        self.node = node
        self._sent_at: dict[float, tuple[int, float]] = {}
        self._arrivals: SimpleQueue[tuple[str, Any, float]] = SimpleQueue()
        self.tasks, self.precision = self._ask_what_runs()
        for task in self.tasks:
            self._listen(task)

    def play(self, path: Path, rate: float = 1.0) -> Iterator[Reply]:
        """Play a bag's camera once, whatever its topics are called, and yield replies as they come."""
        self.sent, self._sent_at = 0, {}
        with ExitStack() as stack:
            bag = stack.enter_context(open_bag(path))
            rgb_topic, names = _node_inputs(bag)
            player = stack.enter_context(closing(Player(self.node, bag, names)))
            if not player.wait_for_subscribers(_DISCOVERY_TIMEOUT_S):
                self.process.check()
                raise SmtlError(f"The node did not subscribe to {path}. It says:\n{self.process.log}")
            thread = stack.enter_context(ThreadPoolExecutor(1, "player"))
            stack.callback(player.stop.set)
            playing = thread.submit(player.play, rate, partial(self._note_sent, bag, rgb_topic))
            yield from self._replies(playing.done)
            playing.result()

    def _note_sent(self, bag: Bag, rgb_topic: str, topic: str, content: bytes) -> None:
        if topic == rgb_topic:
            self._sent_at[stamp_s(bag.deserialise(content, bag.types[topic]))] = self.sent, time.monotonic()
            self.sent += 1

    def _replies(self, all_sent: Callable[[], bool]) -> Iterator[Reply]:
        partial_answers: dict[float, dict[str, Answer]] = defaultdict(dict)
        last_frame, quiet_s = -1, 0.0
        while not all_sent() or (last_frame < self.sent - 1 and quiet_s < _LAST_ANSWER_S):
            try:
                task, message, arrival_s = self._arrivals.get(timeout=_POLL_S)
            except Empty:
                self.process.check()
                quiet_s = quiet_s + _POLL_S if all_sent() else 0.0
                continue
            stamp = stamp_s(message)
            partial_answers[stamp][task] = from_message(message)
            if len(partial_answers[stamp]) == len(self.tasks) and stamp in self._sent_at:
                answers, (last_frame, sent_s) = partial_answers.pop(stamp), self._sent_at[stamp]
                result = Result(stamp, {name: answers[name] for name in self.tasks})
                yield Reply(last_frame, result, arrival_s - sent_s)

    def _ask_what_runs(self) -> tuple[list[str], str]:
        client = self.node.create_client(GetParameters, "perception/get_parameters")

        def ask() -> Any:
            # A request can be lost while the two sides are still finding each other.
            answered = Event()
            if client.service_is_ready():
                call = client.call_async(GetParameters.Request(names=[ACTIVE_TASKS, ACTIVE_PRECISION]))
                call.add_done_callback(lambda _: answered.set())
                return answered.wait(1.0) and call.result().values
            return None

        tasks, precision = self._wait_for(ask, _START_TIMEOUT_S)
        return list(tasks.string_array_value), precision.string_value

    def _listen(self, task: str) -> None:
        topic = self.node.resolve_topic_name(f"perception/{task}")
        publisher = self._wait_for(lambda: self.node.get_publishers_info_by_topic(topic))[0]
        self.node.create_subscription(
            Label if publisher.topic_type.endswith("/Label") else Objects,
            topic,
            lambda message: self._arrivals.put((task, message, time.monotonic())),
            100,
        )

    def _wait_for(self, attempt: Callable[[], Any], timeout_s: float = _DISCOVERY_TIMEOUT_S) -> Any:
        deadline_s = time.monotonic() + timeout_s
        while not (outcome := attempt()):
            self.process.check()
            if time.monotonic() > deadline_s:
                raise SmtlError(
                    f"The node did not answer within {timeout_s:g} s. It says:\n{self.process.log}"
                )
            time.sleep(_POLL_S)
        return outcome


@contextmanager
def node_session(
    tasks: Iterable[str | Path], parameters: Mapping[str, Any] | None = None
) -> Iterator[Session]:
    """Start the node with these packs or folders in another process, and stop it afterwards."""
    # Two sessions may draw the same domain, but not the same namespace.
    namespace = f"/smtl_{uuid4().hex[:8]}"
    with ExitStack() as stack:
        stack.enter_context(on_loopback())
        process = NodeProcess({"tasks": list(tasks), **(parameters or {})}, ["-r", f"__ns:={namespace}"])
        stack.callback(process.close)
        context = stack.enter_context(ros_context(["--ros-args", "--disable-external-lib-logs"]))
        node = Node("session", namespace=namespace, context=context, start_parameter_services=False)
        stack.callback(node.destroy_node)
        stack.enter_context(spinning(node))
        yield Session(node, process)


def _node_inputs(bag: Bag) -> tuple[str, dict[str, str]]:
    """Return the bag's colour topic, and the node's name for each topic of that camera."""
    rgb_topic, depth_topic = camera_topics(bag)
    names = {info_topic(bag, rgb_topic): "camera_info"}
    for topic, name, suffix in ((rgb_topic, "rgb", "compressed"), (depth_topic, "depth", "compressedDepth")):
        names[topic] = f"{name}/{suffix}" if bag.types.get(topic) == COMPRESSED_IMAGE else name
    return rgb_topic, {topic: name for topic, name in names.items() if topic}
