"""Opening ROS 1, sqlite3 and MCAP bags, whole or cut off."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from smtl_perception.datasets.bag_salvage import Channel, Record, scan_mcap, scan_ros1, zstd
from smtl_perception.datasets.sqlite_salvage import SqliteScan, is_unfinished
from smtl_perception.errors import SmtlError

_ROS1_SUFFIXES = (".bag", ".bag.active")
_ROS2_SUFFIXES = (".db3", ".mcap", ".db3.zstd", ".mcap.zstd")
_METADATA = "metadata.yaml"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_log = logging.getLogger(__name__)


def is_bag(path: Path) -> bool:
    """Whether `path` looks like a ROS 1 bag, a rosbag2 folder or one of its storage files."""
    if path.is_dir():
        return bool(_storage_files(path))
    return path.name.endswith(_ROS1_SUFFIXES + _ROS2_SUFFIXES)


class _Scanned:
    """A file that is read without its index."""

    def __init__(self, file: Path) -> None:
        self._scan: Callable[[], Iterator[Record]] = (
            SqliteScan(file)
            if file.suffix == ".db3"
            else partial(scan_mcap if file.suffix == ".mcap" else scan_ros1, file)
        )
        self.channels: dict[Channel, None] = {}
        self.count = 0
        for record in self._scan():
            self.channels[record.channel] = None
            self.count += 1

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        if any(channel.topic in topics for channel in self.channels):
            yield from (record for record in self._scan() if record.channel.topic in topics)


class _Indexed:
    """A file or folder that rosbags reads."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path, self._stack = path, stack
        is_ros1 = not path.is_dir() and path.name.endswith(_ROS1_SUFFIXES)
        self._reader = rosbag1.Reader(path) if is_ros1 else rosbag2.Reader(path)
        self._reader.open()
        stack.callback(self._reader.close)
        self._channels = {
            entry.id: Channel(entry.topic, entry.msgtype, entry.msgdef.data if is_ros1 else "")
            for entry in self._reader.connections
            if entry.msgcount
        }
        self.channels = dict.fromkeys(self._channels.values())

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        wanted = [entry for entry in self._reader.connections if entry.topic in topics and entry.msgcount]
        done = 0
        try:
            with closing(self._reader.messages(wanted)) as messages:
                for entry, time_ns, content in messages if wanted else ():
                    yield Record(self._channels[entry.id], time_ns, content)
                    done += 1
        except Exception as error:  # noqa: BLE001 - rosbags lets its many parsers' own exceptions through.
            _log.warning("%s is damaged (%s). Its other whole messages are read.", self._path, error)
            files = (_unpacked(file, self._stack) for file in _storage_files(self._path))
            yield from islice((x for file in files for x in _Scanned(file).records(topics)), done, None)


class Bag:
    """An open bag, whose every failure to read is an SmtlError."""

    def __init__(self, path: Path, parts: list[_Indexed | _Scanned]) -> None:
        channels = [channel for part in parts for channel in part.channels]
        self.path = path
        self.is_ros1 = not path.is_dir() and path.name.endswith(_ROS1_SUFFIXES)
        self.types = {channel.topic: channel.msgtype for channel in channels}
        self._definitions = {channel.msgtype: channel.ros1_definition for channel in channels}
        self._parts = parts

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield the topics' serialised messages with their times of recording."""
        with reading(self.path):
            for part in self._parts:
                for record in part.records(topics):
                    # Only metadata.yaml says that messages are compressed, but CDR never starts like this.
                    if not self.is_ros1 and record.content[:4] == _ZSTD_MAGIC:
                        yield record._replace(content=zstd.decompress(record.content))
                    else:
                        yield record

    def deserialise(self, content: bytes, message_type: str) -> Any:
        """Return the message that a record holds. From ROS 2, it must be of a standard type."""
        with reading(self.path):
            if self.is_ros1:
                types = _ros1_types(message_type, self._definitions[message_type])
                return types.deserialize_ros1(content, message_type)
            return ros2_types().deserialize_cdr(content, message_type)

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Yield each message with its topic and time of recording, or a warning if it is damaged."""
        for (topic, message_type, _), time_ns, content in self.records(topics):
            try:
                yield topic, time_ns, self.deserialise(content, message_type)
            except SmtlError:
                _log.warning("%s: the message on %s at %.3f s is damaged.", self.path, topic, time_ns / 1e9)

    def first(self, topic: str) -> Any:
        """Return a topic's first message."""
        for _, _, message in self.messages([topic]):
            return message
        raise SmtlError(f"{self.path}: no message on {topic} can be read. Copy the bag again.")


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
            bag = Bag(path, _parts(path, stack))
        yield bag


def _parts(path: Path, stack: ExitStack) -> list[_Indexed | _Scanned]:
    doubts = []
    if (path / _METADATA).is_file():
        try:
            if not any(map(is_unfinished, _storage_files(path))):
                return [_Indexed(path, stack)]
        except Exception as error:  # noqa: BLE001 - as above.
            doubts.append(str(error).rstrip("."))
    elif path.is_dir():
        doubts.append(f"it has no {_METADATA}")
    parts: list[_Indexed | _Scanned] = []
    for stored in _storage_files(path):
        file = _unpacked(stored, stack)
        try:
            parts.append(_Scanned(file) if is_unfinished(file) else _Indexed(file, stack))
        except Exception:  # noqa: BLE001 - as above.
            parts.append(_Scanned(file))
        if isinstance(part := parts[-1], _Scanned):
            doubts.append(f"{stored.name} is unfinished, with {part.count} whole message(s)")
    if doubts and not any(part.channels for part in parts):
        raise SmtlError(
            f"{path} is not a bag, or is cut off before any message ({'; '.join(doubts)}). Copy it again."
        )
    if doubts:
        _log.warning(
            "%s was cut off or is damaged: %s. It is read as far as it goes.", path, "; ".join(doubts)
        )
    return parts


def _storage_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    names = {file.name for file in path.glob("[!.]*") if file.name.endswith(_ROS2_SUFFIXES)}
    # A recorder that is killed while it compresses leaves the file beside half its copy.
    names -= {f"{name}.zstd" for name in names}
    # The files of one recording differ only in a number.
    return [path / name for name in sorted(names, key=lambda name: (len(name.removesuffix(".zstd")), name))]


def _unpacked(file: Path, stack: ExitStack) -> Path:
    if file.suffix != ".zstd":
        return file
    plain = Path(stack.enter_context(TemporaryDirectory(prefix="smtl-bag-")), file.stem)
    with zstd.open(file) as packed, plain.open("wb") as copy, suppress(EOFError):
        shutil.copyfileobj(packed, copy)
    return plain


@cache
def _ros1_types(message_type: str, definition: str) -> Typestore:
    types = get_typestore(Stores.EMPTY)
    types.register(get_types_from_msg(definition, message_type))
    return types
