"""Opening ROS 1, sqlite3 and MCAP bags, whole or cut off."""

import logging
import shutil
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from smtl_perception.camera.messages import IMAGE
from smtl_perception.datasets.bags.salvage import Channel, StreamScan, zstd
from smtl_perception.datasets.bags.sqlite_salvage import SqliteScan, is_unfinished
from smtl_perception.datasets.files import read_yaml
from smtl_perception.errors import SmtlError

_ROS1_SUFFIXES = (".bag", ".bag.active")
_ROS2_SUFFIXES = (".db3", ".mcap", ".db3.zstd", ".mcap.zstd")
_METADATA = "metadata.yaml"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_DAMAGED_MESSAGE = "%s: the message on %s at %.3f s is damaged."
_log = logging.getLogger(__name__)


def is_bag(path: Path) -> bool:
    """Whether `path` looks like a ROS 1 bag, a rosbag2 folder or one of its storage files."""
    if path.is_dir():
        return bool(_storage_files(path))
    return path.name.endswith(_ROS1_SUFFIXES + _ROS2_SUFFIXES)


class BagRecord(NamedTuple):
    """A serialised message, and when it was recorded."""

    channel: Channel
    time_ns: int
    content: bytes


class _StorageFile:
    """One storage file, read by rosbags through its index, and scanned from where that fails."""

    def __init__(self, stored: Path, stack: ExitStack) -> None:
        self._stored, self._stack, self._has_warned = stored, stack, False
        self._file = self._unpacked() if stored.suffix == ".zstd" else stored
        self._reader: rosbag1.Reader | rosbag2.Reader | None = None
        is_ros1 = stored.name.endswith(_ROS1_SUFFIXES)
        # rosbags lets its many parsers' own exceptions through.
        with suppress(Exception):
            if not is_unfinished(self._file):
                reader = rosbag1.Reader(self._file) if is_ros1 else rosbag2.Reader(self._file)
                stack.enter_context(reader)
                self.channels = {
                    entry.id: Channel(entry.topic, entry.msgtype, entry.msgdef.data if is_ros1 else "")
                    for entry in reader.connections
                    if entry.msgcount
                }
                self._reader = reader if self.channels else None
        if self._reader is None:
            self.channels = self._scanned_channels()

    def records(self, topics: Collection[str]) -> Iterator[BagRecord]:
        wanted = {number for number, channel in self.channels.items() if channel.topic in topics}
        yielded: Counter[int] = Counter()
        if self._reader and wanted:
            entries = [entry for entry in self._reader.connections if entry.id in wanted]
            with suppress(Exception), closing(self._reader.messages(entries)) as messages:
                for entry, time_ns, content in messages:
                    yield BagRecord(self.channels[entry.id], time_ns, content)
                    yielded[entry.id] += 1
                if yielded.total() < sum(entry.msgcount for entry in entries):
                    self._warn()
                return
            self._scanned_channels()
        for found in self._scan if wanted else ():
            if found and found[0] in wanted:
                yielded[found[0]] -= 1
                if yielded[found[0]] < 0:
                    yield BagRecord(self.channels[found[0]], *found[1:])

    @cached_property
    def _scan(self) -> SqliteScan | StreamScan:
        if self._file.suffix == ".db3":
            return self._stack.enter_context(closing(SqliteScan(self._file)))
        return StreamScan(self._file)

    def _scanned_channels(self) -> dict[int, Channel]:
        used = {found and found[0] for found in self._scan}
        if used - self._scan.channels.keys():
            self._warn()
        return {number: channel for number, channel in self._scan.channels.items() if number in used}

    def _warn(self) -> None:
        if not self._has_warned:
            _log.warning("%s was cut off or is damaged. What is whole in it is read.", self._stored)
        self._has_warned = True

    def _unpacked(self) -> Path:
        plain = Path(self._stack.enter_context(TemporaryDirectory(prefix="smtl-bag-")), self._stored.stem)
        with zstd.open(self._stored) as packed:
            try:
                with plain.open("wb") as copy:
                    shutil.copyfileobj(packed, copy)
            except (EOFError, zstd.ZstdError):
                self._warn()
            except OSError as error:
                raise SmtlError(f"{plain}: {error.strerror}. Set TMPDIR to a disk with room.") from error
        return plain


class Bag:
    """An open bag, whose every failure to read is an SmtlError."""

    def __init__(self, path: Path, parts: list[_StorageFile]) -> None:
        channels = [channel for part in parts for channel in part.channels.values()]
        self.path, self._parts = path, parts
        self.is_ros1 = not path.is_dir() and path.name.endswith(_ROS1_SUFFIXES)
        self.types = {channel.topic: channel.msgtype for channel in channels}
        self._definitions = {channel.msgtype: channel.ros1_definition for channel in channels}

    def records(self, topics: Collection[str]) -> Iterator[BagRecord]:
        """Yield the topics' serialised messages with their times of recording."""
        with reading(self.path):
            for record in (record for part in self._parts for record in part.records(topics)):
                # Only metadata.yaml says that messages are compressed, but CDR never starts like this.
                is_packed = not self.is_ros1 and record.content[:4] == _ZSTD_MAGIC
                try:
                    yield record._replace(content=zstd.decompress(record.content)) if is_packed else record
                except zstd.ZstdError:
                    _log.warning(_DAMAGED_MESSAGE, self.path, record.channel.topic, record.time_ns / 1e9)

    def deserialise(self, content: bytes, message_type: str) -> Any:
        """Return the message that a record holds. From ROS 2, it must be of a standard type."""
        with reading(self.path):
            if self.is_ros1:
                definition = self._definitions[message_type]
                if message_type == IMAGE and _has_depth_units(content):
                    fields, separator, dependencies = definition.partition("\n====")
                    definition = f"{fields}\nfloat32 depth_units{separator}{dependencies}"
                return _ros1_types(message_type, definition).deserialize_ros1(content, message_type)
            return ros2_types().deserialize_cdr(content, message_type)

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Yield each message with its topic and time of recording, or a warning if it is damaged."""
        for (topic, message_type, _), time_ns, content in self.records(topics):
            try:
                yield topic, time_ns, self.deserialise(content, message_type)
            except SmtlError:
                _log.warning(_DAMAGED_MESSAGE, self.path, topic, time_ns / 1e9)

    def first_or_none(self, topic: str) -> Any:
        """Return a topic's first message, if it has one that can be read."""
        return next((message for _, _, message in self.messages([topic])), None)

    def first(self, topic: str) -> Any:
        """Return a topic's first message."""
        if (message := self.first_or_none(topic)) is None:
            raise SmtlError(f"{self.path}: no message on {topic} can be read. Copy the bag again.")
        return message


@cache
def ros2_types() -> Typestore:
    """Return the standard types, whose camera messages are the same in every ROS 2."""
    return get_typestore(Stores.ROS2_JAZZY)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Explain a failure inside rosbags, which lets its many parsers' own exceptions through."""
    try:
        yield
    except SmtlError:
        raise
    except Exception as error:
        raise SmtlError(f"{path}: the bag cannot be read ({error}). Copy it again.") from error


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Open a bag of any supported format. One that was cut off is read as far as it goes, with a warning."""
    if not path.exists():
        raise SmtlError(f"{path} does not exist. Check the path.")
    if not is_bag(path):
        raise SmtlError(f"{path} is not a bag. Give a rosbag2 folder, or a .bag, .db3 or .mcap file.")
    with ExitStack() as stack:
        with reading(path):
            parts = [_StorageFile(file, stack) for file in _recorded_files(path)]
        if not any(part.channels for part in parts):
            raise SmtlError(f"{path} is not a bag, or ends before its first message. Copy it again.")
        yield Bag(path, parts)


def _recorded_files(path: Path) -> list[Path]:
    """List the files that a folder's metadata names, or else all of them."""
    if path.is_dir():
        with suppress(SmtlError, OSError, KeyError, TypeError):
            names = read_yaml(path / _METADATA)["rosbag2_bagfile_information"]["relative_file_paths"]
            files = [path / Path(name).name for name in names]
            if files and all(file.is_file() for file in files):
                return files
        _log.warning("%s was cut off: it lacks a valid %s, or a file that this lists.", path, _METADATA)
    return _storage_files(path)


def _storage_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    names = {file.name for file in path.glob("[!.]*") if file.name.endswith(_ROS2_SUFFIXES)}
    # A recorder that is killed while it compresses leaves the file beside half its copy.
    names -= {f"{name}.zstd" for name in names}
    # The files of one recording differ only in a number.
    return [path / name for name in sorted(names, key=lambda name: (len(name.removesuffix(".zstd")), name))]


def _has_depth_units(image: bytes) -> bool:
    """Whether a ROS 1 Image ends in the float that librealsense appends, but leaves out of its definition."""
    end = 0
    # The frame_id, the encoding and the pixels each follow this many bytes of numbers, and their own length.
    for numbers_bytes in (12, 8, 5):
        (length,) = struct.unpack_from("<I", image, end + numbers_bytes)
        end += numbers_bytes + 4 + length
    return len(image) - end == 4


@cache
def _ros1_types(message_type: str, definition: str) -> Typestore:
    types = get_typestore(Stores.EMPTY)
    types.register(get_types_from_msg(definition, message_type))
    return types
