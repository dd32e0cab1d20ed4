"""Playing a bag into the node in real time, so that a busy node skips frames as it would on a robot."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from smtl_perception.camera.messages import COMPRESSED_IMAGE, stamp_s
from smtl_perception.datasets.bags import Bag, open_bag
from smtl_perception.datasets.bags.topics import camera_topics
from smtl_perception.ros.output import from_message
from smtl_perception.ros.playback.driver import DISCOVERY_TIMEOUT_S, POLL_S, NodeDriver
from smtl_perception.ros.playback.player import Player
from smtl_perception.tasks import Answer, Result

_LAST_ANSWER_S = 2.0


class Reply(NamedTuple):
    """Every task's answer for the bag's colour image number `frame`, counted from 0."""

    frame: int
    result: Result
    latency_s: float  # From publishing the colour image to receiving the last of its answers.


class BagFeed:
    """`sent` counts the colour images of the latest `play`, answered or not."""

    def __init__(self, driver: NodeDriver) -> None:
        self.sent, self._driver = 0, driver
        self._sent_at: dict[float, tuple[int, float]] = {}

    def play(self, path: Path, rate: float = 1.0) -> Iterator[Reply]:
        """Play a bag's camera once, whatever its topics are called, and yield replies as they come."""
        self.sent, self._sent_at = 0, {}
        with ExitStack() as stack:
            bag = stack.enter_context(open_bag(path))
            rgb_topic, names = _node_inputs(bag)
            player = stack.enter_context(closing(Player(self._driver.node, bag, names)))
            if not player.wait_for_subscribers(DISCOVERY_TIMEOUT_S):
                self._driver.process.check()
                raise self._driver.failure(f"did not subscribe to {path}")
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
            if (received := self._driver.next_answer()) is None:
                quiet_s = quiet_s + POLL_S if all_sent() else 0.0
                continue
            task, message = received
            stamp = message.stamp_s
            partial_answers[stamp][task] = from_message(message.deserialise())
            if len(partial_answers[stamp]) == len(self._driver.tasks) and stamp in self._sent_at:
                answers, (last_frame, sent_s) = partial_answers.pop(stamp), self._sent_at[stamp]
                result = Result(stamp, {name: answers[name] for name in self._driver.tasks})
                yield Reply(last_frame, result, message.arrival_s - sent_s)


def _node_inputs(bag: Bag) -> tuple[str, dict[str, str]]:
    """Return the bag's colour topic, and the node's name for each topic of that camera."""
    rgb_topic, depth_topic, info_topic, _ = camera_topics(bag)
    names = {info_topic: "camera_info"}
    for topic, name, suffix in ((rgb_topic, "rgb", "compressed"), (depth_topic, "depth", "compressedDepth")):
        names[topic] = f"{name}/{suffix}" if bag.types.get(topic) == COMPRESSED_IMAGE else name
    return rgb_topic, {topic: name for topic, name in names.items() if topic}
