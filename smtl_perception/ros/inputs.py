"""A subscription that follows its publisher's transport and reliability."""

from __future__ import annotations

import time
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks
from sensor_msgs.msg import CompressedImage, Image

from smtl_perception.camera.messages import stamp_s
from smtl_perception.ros.health import InputState

# The executor empties this queue at once; it only has to bridge a pause, and lets pairs stay whole.
_QUEUE_DEPTH = 5
# How long a new publisher may take to send its first message.
_WARM_UP_S = 2.0


class Source(NamedTuple):
    """A topic, and the type of message to expect on it."""

    topic: str
    message_type: Any

    @property
    def type_name(self) -> str:
        """The type as the ROS graph spells it."""
        return f"sensor_msgs/msg/{self.message_type.__name__}"


def image_sources(topic: str, suffix: str, transport: str) -> list[Source]:
    """List where an image stream may come from, in order of preference. `topic` is already remapped."""
    if topic.endswith(("/compressed", "/compressedDepth")) and transport != "raw":
        return [Source(topic, CompressedImage)]
    raw, compressed = Source(topic, Image), Source(f"{topic}/{suffix}", CompressedImage)
    return {"auto": [raw, compressed], "raw": [raw], "compressed": [compressed]}[transport]


class Input:
    """One of the node's inputs. Call `follow` regularly, from the executor's thread."""

    def __init__(
        self, node: Node, name: str, sources: list[Source], reliability: str, deliver: Callable[[Any], None]
    ) -> None:
        self._node, self._name, self._sources, self._deliver = node, name, sources, deliver
        self._wanted_reliability = reliability
        self._received = 0
        self._unpublished_s = time.monotonic()
        self._last_stamp_s: float | None = None
        self._source, self._reliable = sources[0], reliability != "best_effort"
        self._subscription = self._subscribe()

    def follow(self) -> None:
        """Subscribe anew if the publishers have changed in a way that calls for it."""
        for source in self._sources:
            if offers := self._offers(source):
                # Reliable gets nothing from a best-effort camera; best-effort loses most large images.
                reliable = all(offers) if self._wanted_reliability == "auto" else self._reliable
                if (source, reliable) != (self._source, self._reliable):
                    self._node.destroy_subscription(self._subscription)
                    self._source, self._reliable = source, reliable
                    self._subscription = self._subscribe()
                return
        self._unpublished_s = time.monotonic()

    def state(self) -> InputState:
        """Describe the input, and start counting its messages anew."""
        received, self._received = self._received, 0
        offers = self._offers(self._source)
        return InputState(
            name=self._name,
            topic=self._source.topic,
            reliable=self._reliable,
            offers=offers,
            received=received,
            last_stamp_s=self._last_stamp_s,
            similar_topics=[] if offers else self._similar_topics(),
            just_appeared=bool(offers) and time.monotonic() - self._unpublished_s < _WARM_UP_S,
        )

    def _offers(self, source: Source) -> list[bool]:
        """Say for each publisher whether it is reliable."""
        return [
            publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE
            for publisher in self._node.get_publishers_info_by_topic(source.topic)
            if publisher.topic_type == source.type_name
        ]

    def _similar_topics(self) -> list[str]:
        wanted = {self._source.type_name}
        if self._source.message_type in (Image, CompressedImage):
            wanted = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}
        published = [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if wanted.intersection(types) and self._node.count_publishers(topic)
        ]
        return get_close_matches(self._source.topic, published, n=6, cutoff=0)

    def _subscribe(self) -> Any:
        policy = ReliabilityPolicy.RELIABLE if self._reliable else ReliabilityPolicy.BEST_EFFORT
        return self._node.create_subscription(
            self._source.message_type,
            self._source.topic,
            self._receive,
            QoSProfile(depth=_QUEUE_DEPTH, reliability=policy),
            # rclpy's own warning would announce a mismatch that `follow` is about to mend.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )

    def _receive(self, message: Any) -> None:
        self._received += 1
        self._last_stamp_s = stamp_s(message)
        self._deliver(message)
