"""Messages from ROS 1 and MCAP files, read from the front without their index and past any damage.

rosbags needs the index. The mcap library stops at the first fault, and drops a chunk that is cut off.
"""

import bz2
import mmap
import re
import struct
import sys
import zlib
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from lz4.frame import LZ4FrameDecompressor
from rosbags.typesys.msg import normalize_msgtype

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["Channel", "ScannedMessage", "StreamScan", "zstd"]

_ROS1_MAGIC, _MCAP_MAGIC = b"#ROSBAG V2.0\n", b"\x89MCAP0\r\n"
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"
_MCAP_FOOTER, _MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK = 2, 3, 4, 5, 6
# How records begin, to find the next one after damage. Only MCAP may have messages outside chunks.
_ROS1_CHUNK_START = re.compile(rb"(?s)[()]\0\0\0.\0\0\0(?:op=\x05|compression=|size=)")
_MCAP_CHUNK_START = re.compile(
    rb"(?s)\x06.{4}\0{4}.{16}(?!\0{4})(.{4})\0{4}.{4}(?:\0{4}\1|.\0\0\0(?:lz4|zstd))"
)
_MCAP_MESSAGE_START = re.compile(rb"(?s)\x05(?!\0{4}).{4}\0{4}.{22}(?:\0\x01\0\0|\x28\xb5\x2f\xfd)")
_SECOND_CHUNK_WITHIN_BYTES = 16 << 20
# A longer record is taken for garbage, which must not decide how much memory is used.
_MAX_RECORD_BYTES = 512 << 20
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"bz2": bz2.BZ2Decompressor,
    b"lz4": LZ4FrameDecompressor,
    b"zstd": zstd.ZstdDecompressor,
}
_DAMAGE = (EOFError, KeyError, OSError, RuntimeError, ValueError, struct.error, zstd.ZstdError)
# A message's channel number, time in nanoseconds and bytes; None where something is missing.
ScannedMessage = tuple[int, int, bytes] | None


class Channel(NamedTuple):
    """A topic and its type, with the type's definition if the bag is from ROS 1."""

    topic: str
    msgtype: str
    ros1_definition: str = ""


class StreamScan:
    """Yields messages in the file's order. One pass fills `channels`, which are repeated at the end."""

    def __init__(self, file: Path) -> None:
        self.channels: dict[int, Channel] = {}
        self._schemas: dict[int, str] = {}
        self._file, self._is_mcap = file, file.suffix == ".mcap"
        self._record = self._mcap_record if self._is_mcap else self._ros1_record

    def __iter__(self) -> Iterator[ScannedMessage]:
        with self._file.open("rb") as stream:
            stream.seek(len(_MCAP_MAGIC if self._is_mcap else _ROS1_MAGIC))
            while stream.peek(1):
                start = stream.tell()
                try:
                    yield from self._record(stream)
                except _DAMAGE:
                    yield None
                    stream.seek(self._next_start(stream, start + 1))
            stream.seek(max(0, stream.tell() - len(_MCAP_MAGIC)))
            if stream.read() != _MCAP_MAGIC:  # A ROS 1 file is scanned only if it is not whole.
                yield None

    def _next_start(self, stream: BinaryIO, after: int) -> int:
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
            pattern = _MCAP_CHUNK_START if self._is_mcap else _ROS1_CHUNK_START
            if self._is_mcap and not pattern.search(content, 0, _SECOND_CHUNK_WITHIN_BYTES):
                pattern = _MCAP_MESSAGE_START
            return found.start() if (found := pattern.search(content, after)) else len(content)

    def _ros1_record(self, stream: BinaryIO) -> Iterator[ScannedMessage]:
        header = _ros1_fields(_length_prefixed(stream))
        if header[b"op"] == _ROS1_CHUNK:
            (plain_size,) = struct.unpack("<I", header[b"size"])
            (size,) = _unpack(stream, "<I")
            yield from self._chunk(stream, header[b"compression"], size, plain_size)
            return
        content, number = _length_prefixed(stream), int.from_bytes(header.get(b"conn", b""), "little")
        if header[b"op"] == _ROS1_CONNECTION:
            fields = _ros1_fields(content)
            kind, definition = fields[b"type"].decode(), fields[b"message_definition"].decode()
            self.channels[number] = Channel(header[b"topic"].decode(), normalize_msgtype(kind), definition)
        elif header[b"op"] == _ROS1_MESSAGE:
            seconds, nanoseconds = struct.unpack("<II", header[b"time"])
            yield number, seconds * 10**9 + nanoseconds, content

    def _mcap_record(self, stream: BinaryIO) -> Iterator[ScannedMessage]:
        kind, size = _unpack(stream, "<BQ")
        if kind == _MCAP_CHUNK:
            _, _, plain_size, checksum = _unpack(stream, "<QQQI")
            compression, (size,) = _length_prefixed(stream), _unpack(stream, "<Q")
            yield from self._chunk(stream, compression, size, plain_size, checksum)
            return
        body = BytesIO(_exactly(stream, size + len(_MCAP_MAGIC) * (kind == _MCAP_FOOTER)))
        if kind == _MCAP_SCHEMA:
            (number,) = _unpack(body, "<H")
            self._schemas[number] = _length_prefixed(body).decode()
        elif kind == _MCAP_CHANNEL:
            number, schema = _unpack(body, "<HH")
            topic, encoding = _length_prefixed(body).decode(), _length_prefixed(body).decode()
            name = self._schemas.get(schema, "no schema")
            self.channels[number] = Channel(topic, name if encoding == "cdr" else f"{name} in {encoding}")
        elif kind == _MCAP_MESSAGE:
            number, _, time_ns, _ = _unpack(body, "<HIQQ")
            yield number, time_ns, body.read()
        elif not kind:
            raise ValueError

    def _chunk(
        self, stream: BinaryIO, codec: bytes, size: int, plain_size: int, crc: int = 0
    ) -> Iterator[ScannedMessage]:
        """Read a chunk that is intact or only cut off. The one that ROS 1 was writing has sizes of 0."""
        content = stream.read(min(size or _MAX_RECORD_BYTES, _MAX_RECORD_BYTES))
        is_whole = len(content) == size
        if codec not in (b"", b"none"):
            limit = min(plain_size + 1, _MAX_RECORD_BYTES) if size else _MAX_RECORD_BYTES
            content = _DECOMPRESSORS[codec]().decompress(content, limit)
        if is_whole and (len(content) != plain_size or (crc and crc != zlib.crc32(content))):
            raise ValueError
        records = BytesIO(content)
        while records.tell() < len(content):
            yield from self._record(records)


def _ros1_fields(content: bytes) -> dict[bytes, bytes]:
    stream, fields = BytesIO(content), {}
    while stream.tell() < len(content):
        name, value = _length_prefixed(stream).split(b"=", 1)
        fields[name] = value
    return fields


def _exactly(stream: BinaryIO, size: int) -> bytes:
    if size > _MAX_RECORD_BYTES or len(content := stream.read(size)) < size:
        raise EOFError
    return content


def _unpack(stream: BinaryIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))


def _length_prefixed(stream: BinaryIO) -> bytes:
    return _exactly(stream, *_unpack(stream, "<I"))
