"""Messages from a sqlite3 bag that SQLite cannot open, read from its pages (sqlite.org/fileformat2.html).

SQLite finds rows through a tree whose upper pages may lie past the cut. The leaves need no tree.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from smtl_perception.datasets.bag_salvage import MAX_RECORD_BYTES, Channel, Record

_MAGIC = b"SQLite format 3\0"
_TABLE_LEAF = b"\x0d"
_LOG_HEADER_BYTES, _LOG_FRAME_BYTES = 32, 24
_INTEGER_BYTES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0)
_CUT_OFF = (EOFError, IndexError, ValueError, struct.error)


def is_unfinished(file: Path) -> bool:
    """Whether reading with rosbags would silently skip a log's rows, or fill half a page with zeros."""
    if file.suffix != ".db3":
        return False
    with file.open("rb") as database:
        return bool(_log_of(file) or file.stat().st_size % _page_bytes(database.read(18)))


def _page_bytes(header: bytes) -> int:
    size = int.from_bytes(header[16:18], "big")
    return 1 << 16 if size < 512 else size  # The format spells 65536 as 1.


def _log_of(file: Path) -> Path | None:
    """Return the write-ahead log that a killed recorder left, which holds its newest pages."""
    log = file.with_name(f"{file.name}-wal")
    return log if log.is_file() and log.stat().st_size > _LOG_HEADER_BYTES else None


class SqliteScan:
    """Finds every row once; each call then yields the whole messages in order of time."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._channels: dict[int, Channel] = {}
        places: dict[int, tuple[int, int, int, int, int]] = {}
        with _pages(file) as pages:
            for number, offset in pages.cells():
                with suppress(*_CUT_OFF):
                    match pages.row(number, offset):
                        case row, [None, str(topic), str(kind), "cdr", *_]:
                            self._channels[row] = Channel(topic, kind)
                        case row, [None, int(topic_row), int(time_ns), bytes()]:
                            places[row] = time_ns, row, topic_row, number, offset
        self._places = sorted(places.values())

    def __call__(self) -> Iterator[Record]:
        """Yield the messages."""
        with _pages(self._file) as pages:
            for time_ns, _, topic_row, number, offset in self._places:
                content = pages.row(number, offset)[1][-1]
                if topic_row in self._channels and isinstance(content, bytes):
                    yield Record(self._channels[topic_row], time_ns, content)


class _Pages:
    """A database's pages, each in its newest form."""

    def __init__(self, database: BinaryIO, log: BinaryIO | None) -> None:
        self._database, self._log = database, log
        self._logged: dict[int, int] = {}
        header = database.read(21).ljust(21, b"\0")
        self._size = _page_bytes(header)
        self._usable = self._size - header[20]
        self._count = database.seek(0, 2) // self._size if header.startswith(_MAGIC) else 0
        if log:
            salt, step = log.read(_LOG_HEADER_BYTES)[16:24], _LOG_FRAME_BYTES + self._size
            for start in range(_LOG_HEADER_BYTES, log.seek(0, 2) - step + 1, step):
                log.seek(start)
                frame = log.read(_LOG_FRAME_BYTES)
                if frame[8:16] != salt:  # The rest is left over from before the last checkpoint.
                    break
                self._logged[int.from_bytes(frame[:4], "big")] = start + _LOG_FRAME_BYTES

    def cells(self) -> Iterator[tuple[int, int]]:
        """Yield the page and offset of every table's every row. Page 1 only lists the tables."""
        appended = sorted(number for number in self._logged if number > self._count)
        for numbers in range(2, self._count + 1), appended:
            for number in numbers:
                if (page := self._page(number)).startswith(_TABLE_LEAF):
                    with suppress(struct.error):
                        offsets = struct.unpack_from(f">{int.from_bytes(page[3:5], 'big')}H", page, 8)
                        yield from ((number, offset) for offset in offsets)

    def row(self, number: int, offset: int) -> tuple[int, list[int | str | bytes | None]]:
        """Return a row's id and values."""
        page = self._page(number)
        size, offset = _varint(page, offset)
        row, offset = _varint(page, offset)
        if size > MAX_RECORD_BYTES:
            raise EOFError
        local = self._local_bytes(size)
        content, link = bytearray(page[offset : offset + local]), page[offset + local : offset + local + 4]
        while len(content) < size:
            page = self._page(int.from_bytes(link, "big"))
            link = page[:4]
            content += page[4 : min(self._usable, 4 + size - len(content))]
        return row, _values(bytes(content))

    def _local_bytes(self, size: int) -> int:
        """Say how much of a row is kept in its leaf, and not in a chain of overflow pages."""
        most, least = self._usable - 35, (self._usable - 12) * 32 // 255 - 23
        filling = least + (size - least) % (self._usable - 4)
        return size if size <= most else filling if filling <= most else least

    def _page(self, number: int) -> bytes:
        if self._log and number in self._logged:
            self._log.seek(self._logged[number])
            return self._log.read(self._size)
        if not 1 <= number <= self._count:
            raise EOFError
        self._database.seek((number - 1) * self._size)
        return self._database.read(self._size)


@contextmanager
def _pages(file: Path) -> Iterator[_Pages]:
    with ExitStack() as stack:
        log = _log_of(file)
        yield _Pages(
            stack.enter_context(file.open("rb")), stack.enter_context(log.open("rb")) if log else None
        )


def _varint(content: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index in range(at, at + 8):
        value = value << 7 | content[index] & 0x7F
        if content[index] < 0x80:
            return value, index + 1
    return value << 8 | content[at + 8], at + 9


def _values(content: bytes) -> list[int | str | bytes | None]:
    header_end, at = _varint(content, 0)
    start = header_end
    values: list[int | str | bytes | None] = []
    while at < header_end:
        kind, at = _varint(content, at)
        size = (kind - 12) // 2 if kind >= 12 else _INTEGER_BYTES[kind]
        value, start = content[start : start + size], start + size
        if kind >= 12:
            values.append(value.decode() if kind % 2 else value)
        elif kind in (8, 9):
            values.append(kind - 8)
        else:
            values.append(int.from_bytes(value, "big", signed=True) if kind else None)
    return values
