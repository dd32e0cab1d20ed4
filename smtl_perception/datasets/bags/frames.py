"""Frames from ROS 1, sqlite3 and MCAP bags, paired and made as the node does it."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from smtl_perception.camera import Frame
from smtl_perception.camera.calibration import CameraInfo
from smtl_perception.camera.messages import RECENT_INFOS, FrameBuilder, stamp_s
from smtl_perception.camera.pairing import WAIT_S, Pair, Pairer
from smtl_perception.camera.selection import CameraSelector
from smtl_perception.camera.transforms import TransformBuffer
from smtl_perception.datasets.bags import realsense
from smtl_perception.datasets.bags.files import Bag, open_bag
from smtl_perception.datasets.bags.messages import header_message, info_message
from smtl_perception.datasets.bags.topics import CameraTopics, camera_topics, first_infos, tf_topics
from smtl_perception.datasets.bags.truth import TRUTH_TOPIC, TRUTH_TYPE, FrameTruth, parse_truth
from smtl_perception.datasets.options import AS_RECORDED, SourceOptions
from smtl_perception.datasets.problems import ProblemLog
from smtl_perception.errors import SmtlError

# The transforms of an image's moment may be recorded this long after it.
_TF_LAG_S = 0.5
_log = logging.getLogger(__name__)


class BagFrame(NamedTuple):
    """A frame, the messages that it was decoded from, and its truth if the bag has one."""

    frame: Frame
    pair: Pair
    truth: FrameTruth | None


class _RecordedPair(NamedTuple):
    """A pair, and what the bag had said about its camera when it was complete."""

    pair: Pair
    infos: tuple[Any, ...]
    depth_infos: tuple[Any, ...]
    depth_unit_m: float | None
    truth: FrameTruth | None
    recorded_s: float


def read_frames(path: Path, rgb_topic: str | None = None, depth_topic: str | None = None) -> Iterator[Frame]:
    """Yield a frame for every colour image, or a warning if it is broken. `depth_topic=''` ignores depth."""
    options, problems = SourceOptions(rgb_topic=rgb_topic, depth_topic=depth_topic), ProblemLog(path)
    with open_bag(path) as bag:
        for item in read_bag_frames(bag, options):
            problems.report(item.frame.problems)
            yield item.frame


def read_bag_frames(
    bag: Bag,
    options: SourceOptions = AS_RECORDED,
    topics: CameraTopics | None = None,
    wanted: Callable[[float], object] = lambda _: True,
) -> Iterator[BagFrame]:
    """Yield an open bag's frames whose stamps are `wanted`. The caller reports their `problems`."""
    topics, transforms = topics or camera_topics(bag, options), TransformBuffer()
    builder = FrameBuilder(options.camera, transforms, topics.rgb, topics.depth)
    depth_to_colour = realsense.depth_to_colour(bag, topics.rgb, topics.depth)
    decoded, unpaired, broken = 0, 0, None
    for pair, infos, depth_infos, unit_m, truth, _ in _PairReader(bag, topics, options, transforms):
        if not wanted(stamp_s(pair.colour)):
            continue
        try:
            frame = builder.build(
                pair, infos, depth_infos, depth_unit_m=unit_m, depth_to_colour=depth_to_colour
            )
        except SmtlError as error:
            broken = f"{bag.path}: {topics.rgb} at {stamp_s(pair.colour):.3f} s cannot be read. {error}"
            _log.warning("%s", broken)
            continue
        decoded, unpaired = decoded + 1, unpaired + (pair.depth is None)
        yield BagFrame(frame, pair, truth)
    if broken and not decoded:
        raise SmtlError(broken)
    if topics.depth and unpaired:
        _log.warning(
            "%s: %d of %d frames have no image on %s within %g s of theirs. --pairing-slop-s allows more.",
            *(bag.path, unpaired, decoded, topics.depth, options.pairing_slop_s),
        )


class _PairReader:
    """Pairs one camera's images in the order of recording, and keeps `transforms` a little ahead of them."""

    def __init__(
        self, bag: Bag, topics: CameraTopics, options: SourceOptions, transforms: TransformBuffer
    ) -> None:
        self._bag, self._topics, self._transforms = bag, topics, transforms
        self._given_info = options.camera_info and info_message(header_message(0, ""), options.camera_info)
        slop_s = options.pairing_slop_s
        self._pairer = Pairer(slop_s, WAIT_S + slop_s if topics.depth else 0.0, recorded=True)
        self._cameras, self._ignored = CameraSelector(), Counter[str]()
        self._ready: deque[_RecordedPair] = deque()
        # Each colour message's truth, under the message's `id`.
        self._truths: dict[int, FrameTruth] = {}
        self._next_truth: FrameTruth | None = None
        # What describes the camera holds from the start, even where it was recorded after the first image.
        info_topics = topics.camera_info, topics.depth_camera_info
        self._first_infos = {topic: first_infos(bag, topic) for topic in info_topics}
        self._infos = {topic: deque[Any](maxlen=RECENT_INFOS) for topic in info_topics}
        self._unit_topic = realsense.depth_unit_topic(bag, topics.depth)
        self._unit_option = bag.first_or_none(self._unit_topic)
        self._static_topics = tf_topics(bag, topics.rgb, "tf_static")
        for _, _, message in reversed(list(bag.messages(self._static_topics))):
            transforms.add(message, static=True)

    def __iter__(self) -> Iterator[_RecordedPair]:
        bag, recorded_s = self._bag, 0.0
        moving_topics = tf_topics(bag, self._topics.rgb, "tf")
        lag_s = _TF_LAG_S if moving_topics else 0.0
        topics = {*self._topics, *moving_topics, *self._static_topics, self._unit_topic}
        if bag.types.get(TRUTH_TOPIC) == TRUTH_TYPE:
            topics.add(TRUTH_TOPIC)
        for topic, time_ns, message in bag.messages(topics):
            recorded_s = time_ns / 1e9
            if topic in self._topics:
                self._add_camera_message(topic, message, recorded_s)
            elif topic == TRUTH_TOPIC:
                self._next_truth = parse_truth(message.data)
            elif topic == self._unit_topic:
                self._unit_option = message
            else:
                self._transforms.add(message, static=topic in self._static_topics)
            while self._ready and abs(recorded_s - self._ready[0].recorded_s) >= lag_s:
                yield self._ready.popleft()
        self._keep(self._pairer.flush(), recorded_s)
        yield from self._ready
        for frame_id, count in (+self._ignored).items():
            _log.warning(
                "%s: several cameras published on %s, and only one is read at a time. %d image(s) with the "
                "frame_id %r were left out.",
                *(bag.path, self._topics.rgb, count, frame_id),
            )

    def _add_camera_message(self, topic: str, message: Any, recorded_s: float) -> None:
        frame_id, followed = message.header.frame_id, self._cameras.frame_id
        is_colour = topic == self._topics.rgb
        accepts = self._cameras.accepts_colour if is_colour else self._cameras.accepts_other
        if not accepts(frame_id, recorded_s):
            self._ignored[frame_id] += is_colour
        elif is_colour:
            if frame_id != followed:
                self._keep(self._pairer.flush(), recorded_s)
                self._pairer.restart()
            realsense.rename_encoding(message)
            if self._next_truth and abs(self._next_truth.stamp - stamp_s(message)) < 1e-6:
                self._truths[id(message)], self._next_truth = self._next_truth, None
            self._keep(self._pairer.add_colour(message, stamp_s(message), recorded_s), recorded_s)
        elif topic == self._topics.depth:
            self._keep(self._pairer.add_depth(message, stamp_s(message), recorded_s), recorded_s)
        else:
            self._infos[topic].append(message)

    def _recent_infos(self, topic: str) -> tuple[Any, ...]:
        """Return a topic's latest messages, and the first of any sensor that has sent none so far."""
        recent = self._infos[topic]
        heard = {info.header.frame_id for info in recent}
        return (*(info for info in self._first_infos[topic] if info.header.frame_id not in heard), *recent)

    def _keep(self, pairs: list[Pair], recorded_s: float) -> None:
        for pair in pairs:
            infos = self._recent_infos(self._topics.camera_info)
            depth_infos = self._recent_infos(self._topics.depth_camera_info)
            if self._given_info:
                # Aligned depth has a copy of the colour's calibration, which the file replaces as well.
                replaced = {CameraInfo.of(info) for info in infos}
                depth_infos = tuple(info for info in depth_infos if CameraInfo.of(info) not in replaced)
                infos = (self._given_info,)
            unit_m = realsense.depth_unit_m(pair.depth, self._unit_option)
            truth = self._truths.pop(id(pair.colour), None)
            self._ready.append(_RecordedPair(pair, infos, depth_infos, unit_m, truth, recorded_s))
