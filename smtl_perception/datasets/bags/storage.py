"""Where the pixels of a bag's samples are kept."""

import os
import tempfile
import weakref
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.decoding import decode_colour, decode_depth
from smtl_perception.errors import SmtlError


class MessageStore:
    """Images as recorded, in a nameless temporary file, since a bag is slow to read out of order."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lasts as long as its samples.
        weakref.finalize(self, self._file.close)
        self._locations: dict[Path, tuple[Any, int, int]] = {}

    def keep(self, path: Path, message: Any) -> Path:
        """Store a message under a path, and return that."""
        self._locations[path] = replace(message, data=None), self._file.tell(), len(message.data)
        try:
            rest = memoryview(message.data)
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise SmtlError(
                f"{tempfile.gettempdir()} cannot hold the bag's labelled images ({error.strerror}). "
                "Free some room, or set TMPDIR to a larger disk."
            ) from error
        return path

    def colour(self, path: Path) -> Array:
        """Return HxWx3 uint8 RGB."""
        return decode_colour(self._message(path))

    def depth(self, path: Path) -> Array:
        """Return uint16 millimetres or float metres."""
        return decode_depth(self._message(path))

    def content(self, path: Path) -> bytes:
        """Return the message's data."""
        _, offset, size = self._locations[path]
        return os.pread(self._file.fileno(), size, offset)

    def _message(self, path: Path) -> Any:
        return replace(self._locations[path][0], data=np.frombuffer(self.content(path), np.uint8))
