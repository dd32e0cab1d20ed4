"""Publishing a bag's recorded bytes, for machines without `ros2 bag`."""

import logging
import math
import os
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any

from ament_index_python import PackageNotFoundError, get_package_share_directory
from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node

from smtl_perception.camera.messages import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from smtl_perception.datasets.bags import Bag, open_bag
from smtl_perception.datasets.bags.files import reading, ros2_types
from smtl_perception.errors import SmtlError
from smtl_perception.ros.context import client_node, message_class, new_publisher
from smtl_perception.ros.playback.loopback import has_own_transports, profile_variables
from smtl_perception.ros.playback.pacing import Pacer

# Reliable, and a second deep: default Fast DDS drops pieces of large images and has to send them again.
HISTORY = 30
_FIRST_SUBSCRIBER_S = 4.0  # Fast DDS announces itself every 3 s.
_OTHER_SUBSCRIBERS_S = 1.0
# A subscriber learns of the match a moment after the publisher does.
_SETTLE_S = 0.2
_LOOP_PAUSE_S = 0.1
_log = logging.getLogger(__name__)


class Player:
    """Publishes a bag from a node, which need not spin. Setting `stop` ends any wait."""

    def __init__(self, node: Node, bag: Bag, topics: Mapping[str, str] | None = None) -> None:
        """`topics` maps recorded names to published ones; by default every topic keeps its name."""
        self.stop = Event()
        self._node, self._bag = node, bag
        self._publishers: dict[str, Any] = {}
        self._ros1_types = ros2_types() if bag.is_ros1 else None
        skipped = []
        for topic, name in (topics or {topic: topic for topic in bag.types}).items():
            # The camera's messages have the same layout in ROS 1 and 2; many others do not.
            if bag.is_ros1 and bag.types[topic] not in (IMAGE, COMPRESSED_IMAGE, CAMERA_INFO):
                skipped.append(topic)
                continue
            try:
                message_type = message_class(bag.types[topic])
                self._publishers[topic] = new_publisher(node, message_type, name, HISTORY)
            except (ImportError, AttributeError, ValueError, InvalidTopicNameException):
                skipped.append(topic)
        if not self._publishers:
            raise SmtlError(f"{bag.path} has no messages that can be published here. Give a camera's bag.")
        if skipped:
            _log.warning("Not played, as this ROS 2 cannot publish them: %s", ", ".join(skipped))

    def wait_for_subscribers(self, timeout_s: float = _FIRST_SUBSCRIBER_S) -> bool:
        """Wait until every topic is heard, or briefly after the first is. Return whether any is."""
        heard = self._wait_until(any, timeout_s)
        if heard:
            self._wait_until(all, _OTHER_SUBSCRIBERS_S)
            self.stop.wait(_SETTLE_S)
        return heard

    def play(self, rate: float = 1.0, announce: Callable[[str, bytes], None] | None = None) -> int:
        """Publish the bag once and return the count. `announce` sees each record just before it goes."""
        if not 0 < rate < math.inf:
            raise SmtlError(f"The rate is {rate}. Give a number above 0; 1 is the recorded speed.")
        sent, pacer = 0, Pacer(rate)
        for channel, time_ns, recorded in self._bag.records(list(self._publishers)):
            content = self._as_cdr(recorded, channel.msgtype)
            if self.stop.wait(pacer.delay_s(time_ns / 1e9, time.monotonic())):
                break
            if announce:
                announce(channel.topic, recorded)
            self._publishers[channel.topic].publish(content)
            sent += 1
        return sent

    def wait_for_delivery(self) -> None:
        """Give reliable subscribers time to get the last messages."""
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=1))

    def close(self) -> None:
        """Withdraw the topics."""
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def _as_cdr(self, recorded: bytes, message_type: str) -> bytes:
        if self._ros1_types is None:
            return bytes(recorded)
        with reading(self._bag.path):
            return bytes(self._ros1_types.ros1_to_cdr(recorded, message_type))

    def _wait_until(self, enough: Callable[[list[int]], bool], timeout_s: float) -> bool:
        deadline_s = time.monotonic() + timeout_s
        while not enough([publisher.get_subscription_count() for publisher in self._publishers.values()]):
            if time.monotonic() > deadline_s or self.stop.wait(0.02):
                return False
        return True


def play_bag(path: Path, rate: float = 1.0, *, loop: bool = False) -> int:
    """Play a bag under its recorded topic names, and return how many messages were published."""
    prefer_shared_memory()
    with open_bag(path) as bag, client_node("smtl_play") as node:
        player = Player(node, bag)
        if not player.wait_for_subscribers():
            _log.warning("Nothing subscribes to %s yet; playing anyway.", ", ".join(bag.types))
        sent = player.play(rate)
        while loop:
            time.sleep(_LOOP_PAUSE_S)
            player.play(rate)
        player.wait_for_delivery()
    return sent


def prefer_shared_memory() -> None:
    """Use the profile that cameras should use, unless the user has said how Fast DDS is to talk."""
    if has_own_transports():
        return
    with suppress(PackageNotFoundError, OSError):
        # The wheels install into the Python environment, which is not an ament prefix.
        share = Path(sys.prefix, "share", "smtl_perception")
        share = share if share.is_dir() else Path(get_package_share_directory("smtl_perception"))
        os.environ.update(profile_variables(share / "config" / "fastdds_shared_memory.xml"))
