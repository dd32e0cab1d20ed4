"""Messages kept as they came off the wire, so that one that is skipped costs almost nothing."""

from __future__ import annotations

import struct
import time
from types import SimpleNamespace
from typing import Any, NamedTuple

from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image

from smtl_perception.errors import SmtlError

# CDR's four-byte prefix says the byte order in its second byte, and a header starts with its stamp.
_STAMPS = struct.Struct(">4xiI"), struct.Struct("<4xiI")
_LENGTHS = struct.Struct(">I"), struct.Struct("<I")
_LONGEST_FRAME_ID = 256


class SerialisedMessage(NamedTuple):
    """A serialised message that starts with a header. `arrival_s` is monotonic time."""

    content: bytes
    message_type: Any
    stamp_s: float
    frame_id: str
    arrival_s: float

    @classmethod
    def of(cls, content: bytes, message_type: Any) -> SerialisedMessage:
        """Read only the header."""
        start = _STAMPS[0].size + _LENGTHS[0].size
        padded = content.ljust(start, b"\0")
        seconds, nanoseconds = _STAMPS[padded[1] & 1].unpack_from(padded)
        (length,) = _LENGTHS[padded[1] & 1].unpack_from(padded, _STAMPS[0].size)
        frame_id = (
            content[start : start + min(length, _LONGEST_FRAME_ID)].rstrip(b"\0").decode(errors="replace")
        )
        return cls(content, message_type, seconds + nanoseconds / 1e9, frame_id, time.monotonic())

    def open(self) -> Any:
        """Return the message."""
        try:
            if self.message_type is Image:
                return _image(self.content)
            return deserialize_message(self.content, self.message_type)
        except (RuntimeError, ValueError, MemoryError, struct.error) as error:
            raise SmtlError(
                f"The {self.message_type.__name__} message is cut off or damaged. Check its publisher."
            ) from error


def _image(content: bytes) -> SimpleNamespace:
    """Read an Image whose pixels stay where they are, since rclpy would copy them twice."""
    length, at = _LENGTHS[content[1:2] != b"\0"], _STAMPS[0].size
    # Each of the two strings is followed by some bytes: height and width, then is_bigendian and step.
    for unaligned, aligned in ((0, 8), (1, 4)):
        at += length.size + length.unpack_from(content, at)[0] + unaligned
        at += -at % length.size + aligned
    (size,), start = length.unpack_from(content, at), at + length.size
    if start + size > len(content):
        raise ValueError("the pixels are cut off")
    empty = deserialize_message(content[:at] + bytes(length.size), Image)
    fields = {name: getattr(empty, name) for name in Image.get_fields_and_field_types()}
    return SimpleNamespace(**fields | {"data": memoryview(content)[start : start + size]})
