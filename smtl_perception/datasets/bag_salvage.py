"""Messages from ROS 1 and MCAP files that have no index, read from the front while they are whole."""

from __future__ import annotations

import bz2
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import SEEK_CUR, BytesIO
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from lz4.frame import LZ4FrameDecompressor
from rosbags.typesys.msg import normalize_msgtype

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["MAX_RECORD_BYTES", "Channel", "Record", "scan_mcap", "scan_ros1", "zstd"]

_ROS1_MAGIC = b"#ROSBAG V2.0\n"
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"
_MCAP_MAGIC = b"\x89MCAP0\r\n"
_MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK, _MCAP_DATA_END = 3, 4, 5, 6, 15
# A longer record is taken for garbage, which must not decide how much memory is used.
MAX_RECORD_BYTES = 512 << 20
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"bz2": bz2.BZ2Decompressor,
    b"lz4": LZ4FrameDecompressor,
    b"zstd": zstd.ZstdDecompressor,
}
_BLOCK_BYTES = 1 << 14
_CUT_OFF = (EOFError, KeyError, ValueError, struct.error)


class Channel(NamedTuple):
    """A topic and its type, with the type's definition if the bag is from ROS 1."""

    topic: str
    msgtype: str
    ros1_definition: str = ""


class Record(NamedTuple):
    """A serialised message, and when it was recorded."""

    channel: Channel
    time_ns: int
    content: bytes


def scan_ros1(file: Path) -> Iterator[Record]:
    """Yield a ROS 1 bag's whole messages in the order of the file."""
    with file.open("rb") as stream:
        if stream.read(len(_ROS1_MAGIC)) == _ROS1_MAGIC:
            yield from _ros1_records(stream, {})


def scan_mcap(file: Path) -> Iterator[Record]:
    """Yield an MCAP file's whole messages in the order of the file."""
    with file.open("rb") as stream:
        if stream.read(len(_MCAP_MAGIC)) == _MCAP_MAGIC:
            yield from _mcap_records(stream, {}, {})


def _ros1_records(stream: BinaryIO, channels: dict[bytes, Channel], *, top: bool = True) -> Iterator[Record]:
    with suppress(*_CUT_OFF):
        while True:
            header = _ros1_fields(_counted(stream))
            if header[b"op"] == _ROS1_CHUNK and top:
                (size,) = _unpack(stream, "<I")
                # A plain chunk's records simply follow. The chunk that was being written has no size yet.
                if header[b"compression"] != b"none":
                    chunk = _inflated(stream, header[b"compression"], size or MAX_RECORD_BYTES)
                    yield from _ros1_records(chunk, channels, top=False)
                continue
            content = _counted(stream)
            if header[b"op"] == _ROS1_CONNECTION:
                fields = _ros1_fields(content)
                channels[header[b"conn"]] = Channel(
                    header[b"topic"].decode(),
                    normalize_msgtype(fields[b"type"].decode()),
                    fields[b"message_definition"].decode(),
                )
            elif header[b"op"] == _ROS1_MESSAGE and header[b"conn"] in channels:
                seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                yield Record(channels[header[b"conn"]], seconds * 10**9 + nanoseconds, content)


def _ros1_fields(content: bytes) -> dict[bytes, bytes]:
    stream, fields = BytesIO(content), {}
    while stream.tell() < len(content):
        name, value = _counted(stream).split(b"=", 1)
        fields[name] = value
    return fields


def _mcap_records(
    stream: BinaryIO, schemas: dict[int, str], channels: dict[int, Channel], *, top: bool = True
) -> Iterator[Record]:
    with suppress(*_CUT_OFF):
        while True:
            kind, size = _unpack(stream, "<BQ")
            if kind in (0, _MCAP_DATA_END):
                return
            if kind == _MCAP_CHUNK and top:
                _unpack(stream, "<QQQI")
                compression, (size,) = _counted(stream), _unpack(stream, "<Q")
                if compression:
                    yield from _mcap_records(
                        _inflated(stream, compression, size), schemas, channels, top=False
                    )
                continue
            body = BytesIO(_exactly(stream, size))
            if kind == _MCAP_SCHEMA:
                (schema,) = _unpack(body, "<H")
                schemas[schema] = _counted(body).decode()
            elif kind == _MCAP_CHANNEL:
                channel, schema = _unpack(body, "<HH")
                channels[channel] = Channel(_counted(body).decode(), schemas.get(schema, ""))
            elif kind == _MCAP_MESSAGE:
                channel, _, time_ns, _ = _unpack(body, "<HIQQ")
                if channel in channels:
                    yield Record(channels[channel], time_ns, body.read())


def _inflated(stream: BinaryIO, compression: bytes, size: int) -> BytesIO:
    """Decompress as much of a chunk as is there and sound, and step past it."""
    decompressor, plain = _DECOMPRESSORS[compression](), BytesIO()
    with suppress(OSError, RuntimeError, zstd.ZstdError):
        while plain.tell() < MAX_RECORD_BYTES and (block := stream.read(min(size, _BLOCK_BYTES))):
            size -= len(block)
            plain.write(decompressor.decompress(block, MAX_RECORD_BYTES))
            if decompressor.eof:
                break
    stream.seek(min(size, MAX_RECORD_BYTES), SEEK_CUR)
    plain.seek(0)
    return plain


def _exactly(stream: BinaryIO, size: int) -> bytes:
    if size > MAX_RECORD_BYTES or len(content := stream.read(size)) < size:
        raise EOFError
    return content


def _unpack(stream: BinaryIO, layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))


def _counted(stream: BinaryIO) -> bytes:
    return _exactly(stream, *_unpack(stream, "<I"))
