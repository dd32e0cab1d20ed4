"""Frames from ROS 1, sqlite3 and MCAP bags, paired and decoded as the node does it."""

import logging
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from smtl_perception.camera import Frame
from smtl_perception.camera.decoding import is_depth
from smtl_perception.camera.messages import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    IMAGE,
    RECENT_INFOS,
    stamp_s,
    to_frame,
)
from smtl_perception.camera.pairing import SLOP_S, WAIT_S, Pair, Pairer
from smtl_perception.camera.selection import CameraSelector
from smtl_perception.datasets.bags.files import Bag, open_bag
from smtl_perception.datasets.bags.truth import TRUTH_TOPIC, TRUTH_TYPE, FrameTruth, parse_truth
from smtl_perception.errors import SmtlError

_INFRARED = re.compile(r"(^|[/_])(infra(red)?|ir)_?\d?([/_]|$)", re.IGNORECASE)
_log = logging.getLogger(__name__)


class BagFrame(NamedTuple):
    """A frame, the messages that it was decoded from, and its truth if the bag has one."""

    frame: Frame
    pair: Pair
    truth: FrameTruth | None


def read_frames(path: Path, rgb_topic: str | None = None, depth_topic: str | None = None) -> Iterator[Frame]:
    """Yield a frame for every colour image, or a warning if it is broken. `depth_topic=''` ignores depth."""
    with open_bag(path) as bag:
        yield from (item.frame for item in read_bag_frames(bag, rgb_topic, depth_topic))


def read_bag_frames(
    bag: Bag,
    rgb_topic: str | None = None,
    depth_topic: str | None = None,
    wanted: Callable[[float], object] = lambda _: True,
) -> Iterator[BagFrame]:
    """Yield an open bag's frames whose stamps are `wanted`, each with its messages and its truth."""
    rgb_topic, depth_topic = camera_topics(bag, rgb_topic, depth_topic)
    warned: set[str] = set()
    truths: dict[int, FrameTruth] = {}
    decoded, unpaired, broken = 0, 0, None
    for pair, infos in _pairs(bag, rgb_topic, depth_topic, truths):
        truth = truths.pop(id(pair.colour), None)
        if not wanted(stamp_s(pair.colour)):
            continue
        try:
            frame, warnings = to_frame(pair, infos)
        except SmtlError as error:
            broken = f"{bag.path}: {rgb_topic} at {stamp_s(pair.colour):.3f} s cannot be read. {error}"
            _log.warning("%s", broken)
            continue
        for warning in warnings:
            if (cause := re.sub(r"\d+", "", warning)) not in warned:
                _log.warning("%s: %s", bag.path, warning)
            warned.add(cause)
        decoded, unpaired = decoded + 1, unpaired + (pair.depth is None)
        yield BagFrame(frame, pair, truth)
    if broken and not decoded:
        raise SmtlError(broken)
    if depth_topic and unpaired:
        lack = f"{unpaired} of {decoded} frames have no image on {depth_topic} within {SLOP_S:g} s of theirs"
        _log.warning("%s: %s.", bag.path, lack)


def camera_topics(bag: Bag, rgb_topic: str | None = None, depth_topic: str | None = None) -> tuple[str, str]:
    """Check the colour and depth topics that are given, and find the others. No depth is an empty name."""
    images = sorted(topic for topic, kind in bag.types.items() if kind in (IMAGE, COMPRESSED_IMAGE))
    for topic in (rgb_topic, depth_topic):
        if topic and topic not in images:
            raise SmtlError(f"{bag.path} has no images on {topic}. It has: {', '.join(images) or 'none'}.")
    # A compressed copy of a raw stream is not another camera.
    streams = [
        topic
        for topic in images
        if not (bag.types[topic] == COMPRESSED_IMAGE and topic.rpartition("/")[0] in images)
    ]
    firsts = {topic: first for topic in streams for _, _, first in islice(bag.messages([topic]), 1)}
    depths = [topic for topic in firsts if topic != rgb_topic and is_depth(firsts[topic])]
    colours = [topic for topic in firsts if topic not in depths and topic != depth_topic]
    if not rgb_topic and not colours:
        listed = ", ".join(f"{topic} ({kind})" for topic, kind in bag.types.items())
        raise SmtlError(f"{bag.path} has no colour images. Record a topic of {IMAGE}; it has: {listed}.")
    # A recording of all of one camera's topics also has its infrared images and its unaligned depth.
    rgb_topic = rgb_topic or _only(bag, [x for x in colours if not _INFRARED.search(x)] or colours, "colour")
    colour = firsts.get(rgb_topic) or bag.first(rgb_topic)
    aligned = [x for x in depths if firsts[x].header.frame_id == colour.header.frame_id]
    return rgb_topic, _only(bag, aligned or depths, "depth") if depth_topic is None else depth_topic


def _only(bag: Bag, topics: list[str], stream: str) -> str:
    if len(topics) > 1:
        option = "--depth-topic" if stream == "depth" else "--rgb-topic"
        raise SmtlError(
            f"{bag.path} has several {stream} topics. Name one with {option}: {', '.join(topics)}."
        )
    return topics[0] if topics else ""


def info_topic(bag: Bag, rgb_topic: str) -> str:
    """Find the CameraInfo topic nearest to the colour topic in the tree of names, unless two tie."""
    nearness = {
        topic: len({*PurePosixPath(topic).parents} & {*PurePosixPath(rgb_topic).parents})
        for topic, kind in bag.types.items()
        if kind == CAMERA_INFO
    }
    nearest = [topic for topic in nearness if nearness[topic] == max(nearness.values())]
    return nearest[0] if len(nearest) == 1 else ""


def _pairs(
    bag: Bag, rgb_topic: str, depth_topic: str, truths: dict[int, FrameTruth]
) -> Iterator[tuple[Pair, Sequence[Any]]]:
    """Pair the messages, and note each colour message's truth under its `id`."""
    calibration = info_topic(bag, rgb_topic)
    topics = {rgb_topic, depth_topic, calibration}
    if bag.types.get(TRUTH_TOPIC) == TRUTH_TYPE:
        topics.add(TRUTH_TOPIC)
    # The calibration holds from the start, even where it was recorded after the first image.
    infos = deque((info for _, _, info in islice(bag.messages([calibration]), 1)), RECENT_INFOS)
    pairer, truth = Pairer(wait_s=WAIT_S if depth_topic else 0.0, recorded=True), None
    cameras, ignored = CameraSelector(), Counter[str]()
    for topic, time_ns, message in bag.messages(topics):
        if topic == TRUTH_TOPIC:
            truth = parse_truth(message.data)
            continue
        accepts = cameras.accepts_colour if topic == rgb_topic else cameras.accepts_other
        if not accepts(message.header.frame_id, time_ns / 1e9):
            ignored[message.header.frame_id] += topic == rgb_topic
        elif topic == calibration:
            infos.append(message)
        else:
            if topic == rgb_topic and truth and abs(truth.stamp - stamp_s(message)) < 1e-6:
                truths[id(message)], truth = truth, None
            add = pairer.add_colour if topic == rgb_topic else pairer.add_depth
            yield from ((pair, infos) for pair in add(message, stamp_s(message), time_ns / 1e9))
    yield from ((pair, infos) for pair in pairer.flush())
    for frame_id, count in (+ignored).items():
        _log.warning(
            "%s: several cameras published on %s, and only one is read at a time. %d image(s) with the "
            "frame_id %r were left out.",
            *(bag.path, rgb_topic, count, frame_id),
        )
