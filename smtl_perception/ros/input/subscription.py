"""Subscriptions that follow their publishers' transport and QoS."""

import time
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

from smtl_perception.camera.messages import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from smtl_perception.ros.cameras import TopicSource
from smtl_perception.ros.context import message_class
from smtl_perception.ros.input.health import InputState
from smtl_perception.ros.input.serialised import SerialisedMessage

# The executor empties this queue at once; it only has to bridge a pause, and lets pairs stay whole.
_QUEUE_DEPTH = 5
# How long a new publisher may take to send its first message.
_WARM_UP_S = 2.0
_IMAGES = {IMAGE, COMPRESSED_IMAGE}


class _Connection(NamedTuple):
    source: TopicSource
    reliable: bool
    latched: bool = False


class InputSubscription:
    """One of the node's inputs. Call `update` regularly, from the executor's thread."""

    def __init__(
        self,
        node: Node,
        name: str,
        sources: list[TopicSource],
        reliability: str,
        deliver: Callable[[SerialisedMessage], None],
    ) -> None:
        self._node, self._name, self._deliver = node, name, deliver
        self._sources = [
            TopicSource(node.resolve_topic_name(source.topic), source.type_name) for source in sources
        ]
        self._wanted_reliability = reliability
        self._received = self._lost = 0
        self._unpublished_s = time.monotonic()
        self._last_stamp_s: float | None = None
        self._offers: list[bool] = []
        self._connection = _Connection(self._sources[0], reliability != "best_effort")
        self._connection = self._best_connection()
        self._subscription = self._subscribe()

    @property
    def is_published(self) -> bool:
        """Whether `update` last found a publisher."""
        return bool(self._offers)

    def update(self) -> None:
        """Subscribe anew if the publishers have changed in a way that calls for it."""
        if (connection := self._best_connection()) != self._connection:
            self.close()
            self._connection = connection
            self._subscription = self._subscribe()

    def close(self) -> None:
        """Unsubscribe."""
        self._node.destroy_subscription(self._subscription)

    def state(self) -> InputState:
        """Describe the input, with the count of all its messages so far."""
        return InputState(
            name=self._name,
            topic=self._connection.source.topic,
            reliable=self._connection.reliable,
            offers=self._offers,
            received=self._received,
            lost=self._lost,
            last_stamp_s=self._last_stamp_s,
            similar_topics=[] if self._offers else self._similar_topics(),
            just_appeared=bool(self._offers) and time.monotonic() - self._unpublished_s < _WARM_UP_S,
        )

    def _best_connection(self) -> _Connection:
        for source in self._sources:
            profiles = [
                publisher.qos_profile
                for publisher in self._node.get_publishers_info_by_topic(source.topic)
                if publisher.topic_type == source.type_name
            ]
            self._offers = [profile.reliability == ReliabilityPolicy.RELIABLE for profile in profiles]
            if profiles:
                # Reliable gets nothing from a best-effort camera; best-effort loses most large images.
                reliable = (
                    all(self._offers) if self._wanted_reliability == "auto" else self._connection.reliable
                )
                # A calibration may have been sent only once, before this node started.
                kept = all(profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for profile in profiles)
                return _Connection(source, reliable, kept and source.type_name == CAMERA_INFO)
        self._unpublished_s = time.monotonic()
        return self._connection

    def _similar_topics(self) -> list[str]:
        type_name = self._connection.source.type_name
        wanted = _IMAGES if type_name in _IMAGES else {type_name}
        own = self._node.resolve_topic_name("~") + "/"
        published = [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if wanted.intersection(types) and not topic.startswith(own) and self._node.count_publishers(topic)
        ]
        return get_close_matches(self._connection.source.topic, published, n=6, cutoff=0)

    def _subscribe(self) -> Any:
        source, reliable, latched = self._connection
        message_type = message_class(source.type_name)
        return self._node.create_subscription(
            message_type,
            source.topic,
            lambda content: self._receive(SerialisedMessage.of(content, message_type)),
            QoSProfile(
                depth=_QUEUE_DEPTH,
                reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
                durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
            ),
            # rclpy's own warning would announce a mismatch that `update` is about to mend.
            event_callbacks=SubscriptionEventCallbacks(
                message_lost=self._count_lost if source.type_name in _IMAGES else None,
                use_default_callbacks=False,
            ),
            # A damaged message would otherwise raise inside the executor, which cannot recover.
            raw=True,
        )

    def _count_lost(self, event: Any) -> None:
        self._lost += event.total_count_change

    def _receive(self, message: SerialisedMessage) -> None:
        self._received += 1
        self._last_stamp_s = message.stamp_s
        self._deliver(message)
