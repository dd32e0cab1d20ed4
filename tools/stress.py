"""What the tools that load the node share: a camera of the tool's own, and a watch on the node."""

from __future__ import annotations

import os
import struct
import time
from collections import Counter, defaultdict
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, Image

from smtl_perception.datasets.bags.files import open_bag
from smtl_perception.msg import Label, Objects
from smtl_perception.ros.context import new_publisher
from smtl_perception.ros.input.serialised import SerialisedMessage
from smtl_perception.ros.playback.process import NodeProcess
from smtl_perception.ros.playback.session import Session

_TOPICS = {"camera_info": CameraInfo, "depth": Image, "rgb": Image}
_HISTORY = 30


class Shot(NamedTuple):
    """One frame's serialised messages."""

    camera_info: bytes
    depth: bytes
    rgb: bytes


def read_shots(bag: Path) -> list[Shot]:
    """Hold a raw bag of tools.real_bags in memory, so that reading it costs nothing later."""
    contents: dict[str, list[bytes]] = defaultdict(list)
    with open_bag(bag) as opened:
        for channel, _, content in opened.records([f"/{topic}" for topic in _TOPICS]):
            contents[channel.topic].append(bytes(content))
    return [Shot(*parts) for parts in zip(*(contents[f"/{topic}"] for topic in _TOPICS), strict=True)]


def resident_mb(node: NodeProcess, part: str = "VmRSS") -> float:
    """Return the node's resident memory, or a part of it such as RssFile."""
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(status.partition(f"{part}:")[2].split()[0]) * 1024 / 1e6


def processor_s(node: NodeProcess) -> float:
    """Return the processor time that all the node's threads have used."""
    fields = Path(f"/proc/{node.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Rig:
    """Feeds a session's node. Frames are numbered as they are sent."""

    def __init__(self, session: Session, tasks: list[str]) -> None:
        self.sent_s: list[float] = []
        self.answered_s: dict[str, dict[int, float]] = {task: {} for task in tasks}
        self.diagnostics: dict[str, str] = {}
        self.received: Counter[str] = Counter()
        self._numbers: dict[float, int] = {}
        node = self._node = session.node
        self._publishers = [new_publisher(node, kind, topic, _HISTORY) for topic, kind in _TOPICS.items()]
        for subscription in list(node.subscriptions):
            node.destroy_subscription(subscription)
        for task in tasks:
            self._listen(task)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._note_diagnostics, 10)
        while not self._publishers[-1].get_subscription_count():
            session.process.check()
            time.sleep(0.05)
        time.sleep(1.0)

    def send(self, shot: Shot, stamp_s: float) -> int:
        """Publish a frame under a new stamp, and return its number."""
        stamp = struct.pack("<iI", int(stamp_s), int(stamp_s % 1 * 1e9))
        number = self._numbers[SerialisedMessage.of(shot.rgb[:4] + stamp, Image).stamp_s] = len(self.sent_s)
        contents = [b"".join((content[:4], stamp, memoryview(content)[12:])) for content in shot]
        for publisher, content in zip(self._publishers[:-1], contents, strict=False):
            publisher.publish(content)
        self.sent_s.append(time.monotonic())
        self._publishers[-1].publish(contents[-1])
        return number

    def film(self, shots: list[Shot], rate_hz: float, length_s: float) -> None:
        """Go on through the shots, round and round, at a steady rate."""
        start_s = time.monotonic()
        for tick in range(round(length_s * rate_hz) + 1):
            time.sleep(max(0.0, start_s + tick / rate_hz - time.monotonic()))
            if time.monotonic() - start_s >= length_s:
                return
            self.send(shots[len(self.sent_s) % len(shots)], time.time())

    def listen_to_everything(self) -> None:
        """Subscribe to each of the node's topics that has no subscriber yet, and count its messages."""
        namespace = self._node.get_namespace()
        heard = {subscription.topic_name for subscription in self._node.subscriptions}
        for topic, (type_name, *_) in self._node.get_publisher_names_and_types_by_node(
            "perception", namespace
        ):
            if topic not in heard and (topic.startswith(namespace) or topic == "/tf"):
                module, _, name = type_name.replace("/", ".").rpartition(".")
                key = topic.removeprefix(f"{namespace}/perception/")
                count = partial(self._count, key)
                self._node.create_subscription(
                    getattr(import_module(module), name), topic, count, 1, raw=True
                )

    def _count(self, topic: str, _: bytes) -> None:
        self.received[topic] += 1

    def unplug(self) -> None:
        """Withdraw the camera's topics, as when its driver dies."""
        for publisher in self._publishers:
            self._node.destroy_publisher(publisher)

    def plug_in(self) -> None:
        """Bring the topics back."""
        self._publishers = [
            new_publisher(self._node, kind, topic, _HISTORY) for topic, kind in _TOPICS.items()
        ]

    def complete(self) -> dict[int, float]:
        """Return when the last answer came, for each frame that every task answered."""
        times = list(self.answered_s.values())
        return {n: max(task[n] for task in times) for n in set(times[0]).intersection(*times)}

    def ages_ms(self, first: int) -> list[float]:
        """Return the time from publishing to the last answer, for those frames from number `first` on."""
        return [1000 * (at_s - self.sent_s[n]) for n, at_s in self.complete().items() if n >= first]

    def _listen(self, task: str) -> None:
        topic = self._node.resolve_topic_name(f"perception/{task}")
        kind = (
            Label
            if self._node.get_publishers_info_by_topic(topic)[0].topic_type.endswith("/Label")
            else Objects
        )

        def note(content: bytes) -> None:
            packet = SerialisedMessage.of(content, kind)
            self.answered_s[task][self._numbers[packet.stamp_s]] = packet.arrival_s

        self._node.create_subscription(kind, topic, note, 100, raw=True)

    def _note_diagnostics(self, message: Any) -> None:
        for status in message.status:
            if status.name.startswith(self._node.get_namespace()[1:]):
                self.diagnostics |= {entry.key: entry.value for entry in status.values}
