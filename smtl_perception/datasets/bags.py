"""Frames from ROS 1, sqlite3 and MCAP bags, paired and decoded as the node does it."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.interfaces import Connection
from rosbags.typesys import Stores, get_typestore

from smtl_perception.camera.decoding import is_depth
from smtl_perception.camera.frame import Frame
from smtl_perception.camera.messages import RECENT_INFOS, stamp_s, to_frame
from smtl_perception.camera.pairing import WAIT_S, Pair, Pairer
from smtl_perception.datasets.bag_writer import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, write_bag
from smtl_perception.errors import SmtlError

__all__ = ["Bag", "camera_topics", "info_topic", "is_bag", "open_bag", "read_frames", "reading", "write_bag"]

_SUFFIXES = (".bag", ".db3", ".mcap")
_log = logging.getLogger(__name__)


def is_bag(path: Path) -> bool:
    """Whether `path` looks like a ROS 1 bag, a rosbag2 folder or one of its storage files."""
    if path.is_dir():
        return (path / "metadata.yaml").is_file() or bool(_storage_files(path))
    return path.suffix in _SUFFIXES


class Bag:
    """An open bag, whose every failure to read is an SmtlError."""

    def __init__(self, path: Path, reader: AnyReader) -> None:
        self.path = path
        self.is_ros1 = not reader.is2
        self.types = {entry.topic: entry.msgtype for entry in reader.connections if entry.msgcount}
        self._reader = reader

    def records(self, topics: Sequence[str]) -> Iterator[tuple[Connection, int, bytes]]:
        """Yield the topics' serialised messages with their times of recording, in nanoseconds."""
        if connections := [entry for entry in self._reader.connections if entry.topic in topics]:
            with reading(self.path), closing(self._reader.messages(connections)) as records:
                yield from records

    def deserialise(self, content: bytes, message_type: str) -> Any:
        """Return the message that a record holds."""
        with reading(self.path):
            return self._reader.deserialize(content, message_type)

    def first(self, topic: str) -> Any:
        """Return a topic's first message, or None."""
        for connection, _, content in self.records([topic]):
            return self.deserialise(content, connection.msgtype)
        return None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Explain a failure inside rosbags, which lets its many parsers' own exceptions through."""
    try:
        yield
    except Exception as error:
        raise SmtlError(
            f"{path}: the bag is damaged or cut off ({error}). Copy it again, or reindex it."
        ) from error


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Open a bag of any supported format."""
    if not path.exists():
        raise SmtlError(f"{path} does not exist. Check the path.")
    if not is_bag(path):
        raise SmtlError(f"{path} is not a bag. Give a rosbag2 folder, or a {', '.join(_SUFFIXES)} file.")
    whole = path.is_file() or (path / "metadata.yaml").is_file()
    with reading(path):
        # Humble's bags do not carry their message definitions.
        types = get_typestore(Stores.ROS2_HUMBLE)
        reader = AnyReader([path] if whole else _storage_files(path), default_typestore=types)
        reader.open()
    with closing(reader):
        yield Bag(path, reader)


def read_frames(path: Path, rgb_topic: str | None = None, depth_topic: str | None = None) -> Iterator[Frame]:
    """Yield a frame for every colour image, or a warning if it is broken. `depth_topic=''` ignores depth."""
    with open_bag(path) as bag:
        rgb_topic, depth_topic = camera_topics(bag, rgb_topic, depth_topic)
        warned: set[str] = set()
        decoded, broken = 0, None
        for pair, infos in _pairs(bag, rgb_topic, depth_topic):
            try:
                frame, warnings = to_frame(pair, infos)
            except SmtlError as error:
                broken = f"{path}: {rgb_topic} at {stamp_s(pair.colour):.3f} s cannot be read. {error}"
                _log.warning("%s", broken)
                continue
            for warning in sorted(set(warnings) - warned):
                _log.warning("%s: %s", path, warning)
            warned.update(warnings)
            decoded += 1
            yield frame
        if broken and not decoded:
            raise SmtlError(broken)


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
    depths = [topic for topic in streams if topic != rgb_topic and is_depth(bag.first(topic))]
    colours = [topic for topic in streams if topic not in depths and topic != depth_topic]
    if not rgb_topic and not colours:
        listed = ", ".join(bag.types) or "none"
        raise SmtlError(f"{bag.path} has no colour images. Record a colour topic; its topics are: {listed}.")
    return (
        rgb_topic or _only(bag, colours, "colour"),
        _only(bag, depths, "depth") if depth_topic is None else depth_topic,
    )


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


def _pairs(bag: Bag, rgb_topic: str, depth_topic: str) -> Iterator[tuple[Pair, Sequence[Any]]]:
    calibration = info_topic(bag, rgb_topic)
    # The calibration holds from the start, even where it was recorded after the first image.
    infos = deque([bag.first(calibration)] if calibration else [], RECENT_INFOS)
    pairer = Pairer(wait_s=WAIT_S if depth_topic else 0.0, recorded=True)
    for connection, time_ns, content in bag.records([rgb_topic, depth_topic, calibration]):
        message = bag.deserialise(content, connection.msgtype)
        if connection.topic == calibration:
            infos.append(message)
        else:
            add = pairer.add_colour if connection.topic == rgb_topic else pairer.add_depth
            yield from ((pair, infos) for pair in add(message, stamp_s(message), time_ns / 1e9))
    yield from ((pair, infos) for pair in pairer.flush())


def _storage_files(folder: Path) -> list[Path]:
    return sorted([*folder.glob("*.db3"), *folder.glob("*.mcap")])
