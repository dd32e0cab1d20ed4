"""Messages from a sqlite3 bag that is cut off or damaged (sqlite.org/fileformat2.html).

SQLite finds rows through a tree whose upper pages may be lost. Each leaf of the tree is also a valid tree,
so SQLite is shown one leaf after another in the place of the root.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import apsw

from smtl_perception.datasets.bags.salvage import Channel, ScannedMessage

_TABLE_LEAF = b"\x0d"
# Leaves of the other tables have text in one of these columns.
_LOCATIONS = """SELECT timestamp, id, topic_id FROM messages NOT INDEXED
    WHERE typeof(topic_id) = 'integer' AND typeof(timestamp) = 'integer' AND typeof(data) = 'blob'"""


def is_unfinished(file: Path) -> bool:
    """Whether rosbags would silently skip a write-ahead log's rows, or fill half a page with zeros."""
    log = Path(f"{file}-wal")
    has_log = log.is_file() and log.stat().st_size > 0
    return file.suffix == ".db3" and (has_log or file.stat().st_size % _page_bytes(file) > 0)


def _page_bytes(file: Path) -> int:
    with file.open("rb") as database:
        size = int.from_bytes(database.read(18)[16:], "big")
    return 1 << 16 if size < 512 else size  # The format spells 65536 as 1.


class _RemappedFile(apsw.VFSFile):
    """The file's whole pages, of which some are read from other offsets."""

    size: int
    moved: dict[int, int]

    def xFileSize(self) -> int:  # noqa: N802
        return self.size

    def xRead(self, amount: int, offset: int) -> bytes:  # noqa: N802
        content = super().xRead(amount, self.moved.get(offset, offset))
        # With no count of pages in the header, SQLite goes by the file's size.
        return content if offset else content[:28] + bytes(4) + content[32:]


class SqliteScan(apsw.VFS):
    """Finds every row once, and then yields the messages in order of time. It takes no lock."""

    def __init__(self, file: Path) -> None:
        super().__init__(name := f"smtl-{id(self)}", "unix-none")
        page_bytes, self._is_damaged = _page_bytes(file), is_unfinished(file)
        self._size = file.stat().st_size // page_bytes * page_bytes
        self._root, self._moved = -1, dict[int, int]()
        uri, flags = file.resolve().as_uri(), apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        self._tree = self._leaves = apsw.Connection(f"{uri}?immutable=1", flags, name)
        if Path(f"{file}-wal").is_file():
            self._tree = apsw.Connection(uri, flags, "unix-none")
            self._tree.pragma("locking_mode", "exclusive")  # Otherwise SQLite writes a file beside the log.
            self._tree.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        roots = self._rows("SELECT rootpage FROM sqlite_master WHERE name = 'messages'")
        self._root = (roots[0][0] - 1) * page_bytes if roots else -1
        self.channels = {row[0]: Channel(*row[1:]) for row in self._rows("SELECT id, name, type FROM topics")}
        locations = {row[1]: (*row, 0) for row in self._rows(_LOCATIONS)}
        with file.open("rb") as pages:
            for offset in range(page_bytes, self._size, page_bytes):
                if os.pread(pages.fileno(), 1, offset) == _TABLE_LEAF:
                    locations |= {
                        x[1]: (*x, offset) for x in self._rows(_LOCATIONS, offset) if x[1] not in locations
                    }
        self._locations = sorted(locations.values())

    def __iter__(self) -> Iterator[ScannedMessage]:
        for time_ns, row, topic, leaf in self._locations:
            for (content,) in self._rows("SELECT data FROM messages WHERE id = ?", leaf, row):
                yield topic, time_ns, content
        if self._is_damaged:
            yield None

    def close(self) -> None:
        """Close the file."""
        self._tree.close()
        self._leaves.close()
        self.unregister()

    def xOpen(self, name: Any, flags: list[int]) -> apsw.VFSFile:  # noqa: N802
        """Open the file for SQLite."""
        database = _RemappedFile("unix-none", name, flags)
        database.size, database.moved = self._size, self._moved
        return database

    def _rows(self, query: str, leaf: int = 0, *values: int) -> list[Any]:
        """Return the rows before any damage, from the leaf at an offset or else from the whole tree."""
        self._moved[self._root] = leaf or self._root
        self._leaves.release_memory()  # SQLite keeps the last root in its cache.
        rows: list[Any] = []
        try:
            rows.extend((self._leaves if leaf else self._tree).execute(query, values))
        except (apsw.Error, UnicodeDecodeError):
            self._is_damaged = True
        return rows
