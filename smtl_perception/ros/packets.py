"""Messages kept as they came off the wire, so that one that is skipped costs almost nothing."""

from __future__ import annotations

import struct
import time
from typing import Any, NamedTuple

from rclpy.serialization import deserialize_message

from smtl_perception.errors import SmtlError

# CDR's four-byte prefix says the byte order in its second byte, and a header starts with its stamp.
_STAMPS = struct.Struct(">4xiI"), struct.Struct("<4xiI")


class Packet(NamedTuple):
    """A serialised message that starts with a header. `arrival_s` is monotonic time."""

    content: bytes
    message_type: Any
    stamp_s: float
    arrival_s: float

    @classmethod
    def of(cls, content: bytes, message_type: Any) -> Packet:
        """Read only the stamp."""
        padded = content.ljust(_STAMPS[0].size, b"\0")
        seconds, nanoseconds = _STAMPS[padded[1] & 1].unpack_from(padded)
        return cls(content, message_type, seconds + nanoseconds / 1e9, time.monotonic())

    def open(self) -> Any:
        """Return the message."""
        try:
            return deserialize_message(self.content, self.message_type)
        except (RuntimeError, ValueError, MemoryError) as error:
            raise SmtlError(
                f"The {self.message_type.__name__} message is cut off or damaged. Check its publisher."
            ) from error
