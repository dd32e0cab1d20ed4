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
from smtl_perception.camera.depth import to_metres
from smtl_perception.datasets.bags.messages import depth_message, image_message
from smtl_perception.errors import SmtlError


class MessageStore:
    """A bag's images in a nameless temporary file, since a bag is slow to read out of order."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lasts as long as its samples.
        weakref.finalize(self, self._file.close)
        self._locations: dict[Path, tuple[Any, int, int]] = {}

    def keep_colour(self, path: Path, recorded: Any, rgb: Array) -> Path:
        """Store colour under a path, as it was recorded unless its bits depend on the rest of the stream."""
        has_16_bits = "16" in (recorded.format if hasattr(recorded, "format") else recorded.encoding)
        return self._keep(path, image_message(recorded.header, rgb, "rgb8") if has_16_bits else recorded)

    def keep_depth(self, path: Path, recorded: Any, depth_m: Array) -> Path:
        """Store depth under a path, as it was recorded unless the frame has it scaled or registered."""
        is_unchanged = np.array_equal(to_metres(decode_depth(recorded)), depth_m)
        return self._keep(path, recorded if is_unchanged else depth_message(recorded.header, depth_m))

    def _keep(self, path: Path, message: Any) -> Path:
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
