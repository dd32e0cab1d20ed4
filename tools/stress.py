"""What the tools that load the node share: a camera of the tool's own, and a watch on the node."""

from __future__ import annotations

import math
import os
import struct
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image

from smtl_perception.datasets.bags.files import open_bag
from smtl_perception.ros.context import message_class
from smtl_perception.ros.input.serialised import SerialisedMessage
from smtl_perception.ros.playback.driver import NodeDriver
from smtl_perception.ros.playback.pacing import Pacer
from smtl_perception.ros.playback.process import NodeProcess


class SerialisedFrame(NamedTuple):
    """One frame's serialised messages."""

    camera_info: bytes
    depth: bytes
    rgb: bytes


def read_serialised_frames(bag: Path) -> list[SerialisedFrame]:
    """Hold a raw bag of tools.real_bags in memory, so that reading it costs nothing later."""
    contents: dict[str, list[bytes]] = defaultdict(list)
    with open_bag(bag) as opened:
        for channel, _, content in opened.records([f"/{topic}" for topic in SerialisedFrame._fields]):
            contents[channel.topic].append(bytes(content))
    return [
        SerialisedFrame(*parts)
        for parts in zip(*(contents[f"/{topic}"] for topic in SerialisedFrame._fields), strict=True)
    ]


def resident_mb(node: NodeProcess, part: str = "VmRSS") -> float:
    """Return the node's resident memory, or a part of it such as RssFile."""
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(status.partition(f"{part}:")[2].split()[0]) * 1024 / 1e6


def processor_s(node: NodeProcess) -> float:
    """Return the processor time that all the node's threads have used."""
    fields = Path(f"/proc/{node.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class LoadFeed:
    """Feeds the node frames from memory, at any rate. Frames are numbered as they are sent."""

    def __init__(self, driver: NodeDriver) -> None:
        self.sent_s: list[float] = []
        self.answered_s: dict[str, dict[int, float]] = {task: {} for task in driver.tasks}
        self.diagnostics: dict[str, str] = {}
        self.received: Counter[str] = Counter()
        self._numbers: dict[float, int] = {}
        self._driver, self._node = driver, driver.node
        driver.on_answer = self._note_answer
        driver.node.create_subscription(DiagnosticArray, "/diagnostics", self._note_diagnostics, 10)
        driver.connect_camera()
        driver.wait_for(driver.camera["rgb"].get_subscription_count)
        time.sleep(1.0)

    def send(self, frame: SerialisedFrame, stamp_s: float) -> int:
        """Publish a frame under a new stamp, and return its number."""
        stamp = struct.pack("<iI", int(stamp_s), int(stamp_s % 1 * 1e9))
        number = self._numbers[SerialisedMessage.of(frame.rgb[:4] + stamp, Image).stamp_s] = len(self.sent_s)
        for topic, content in frame._asdict().items():
            restamped = b"".join((content[:4], stamp, memoryview(content)[12:]))
            if topic == "rgb":
                self.sent_s.append(time.monotonic())
            self._driver.camera[topic].publish(restamped)
        return number

    def stream(self, frames: list[SerialisedFrame], rate_hz: float, length_s: float) -> None:
        """Go on through the frames, round and round, at a steady rate."""
        start_s, pacer = time.monotonic(), Pacer(catch_up_s=math.inf)
        for tick in range(round(length_s * rate_hz) + 1):
            pacer.wait(tick / rate_hz)
            if time.monotonic() - start_s >= length_s:
                return
            self.send(frames[len(self.sent_s) % len(frames)], time.time())

    def listen_to_everything(self) -> None:
        """Subscribe to each of the node's topics that has no subscriber yet, and count its messages."""
        namespace = self._node.get_namespace()
        heard = {subscription.topic_name for subscription in self._node.subscriptions}
        for topic, (type_name, *_) in self._node.get_publisher_names_and_types_by_node(
            "perception", namespace
        ):
            if topic not in heard and (topic.startswith(namespace) or topic == "/tf"):
                key = topic.removeprefix(f"{namespace}/perception/")
                count = partial(self._count, key)
                self._node.create_subscription(message_class(type_name), topic, count, 1, raw=True)

    def _count(self, topic: str, _: bytes) -> None:
        self.received[topic] += 1

    def complete(self) -> dict[int, float]:
        """Return when the last answer came, for each frame that every task answered."""
        times = list(self.answered_s.values())
        return {n: max(task[n] for task in times) for n in set(times[0]).intersection(*times)}

    def ages_ms(self, first: int) -> list[float]:
        """Return the time from publishing to the last answer, for those frames from number `first` on."""
        return [1000 * (at_s - self.sent_s[n]) for n, at_s in self.complete().items() if n >= first]

    def _note_answer(self, received: tuple[str, SerialisedMessage]) -> None:
        task, message = received
        self.answered_s[task][self._numbers[message.stamp_s]] = message.arrival_s

    def _note_diagnostics(self, message: Any) -> None:
        for status in message.status:
            if status.name.startswith(self._node.get_namespace()[1:]):
                self.diagnostics |= {entry.key: entry.value for entry in status.values}
