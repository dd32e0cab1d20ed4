"""Messages kept as they came off the wire, so that one that is skipped costs almost nothing."""

from __future__ import annotations

import struct
import time
from typing import Any, NamedTuple

from rclpy.serialization import deserialize_message
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from smtl_perception.camera.messages import IMAGE
from smtl_perception.errors import SmtlError

# CDR's four-byte prefix says the byte order in its second byte, and a header starts with its stamp.
_STAMPS = struct.Struct(">4xiI"), struct.Struct("<4xiI")
_LENGTHS = struct.Struct(">I"), struct.Struct("<I")
_LONGEST_FRAME_ID = 256
TYPES = get_typestore(Stores.ROS2_HUMBLE)


class SerialisedMessage(NamedTuple):
    """A serialised message that starts with a header. `arrival_s` is monotonic time."""

    content: bytes
    message_type: Any
    stamp_s: float
    frame_id: str
    arrival_s: float

    @classmethod
    def of(cls, content: bytes, message_type: Any) -> SerialisedMessage:
        """Read only the header, and note the time of arrival."""
        start = _STAMPS[0].size + _LENGTHS[0].size
        padded = content.ljust(start, b"\0")
        seconds, nanoseconds = _STAMPS[padded[1] & 1].unpack_from(padded)
        (length,) = _LENGTHS[padded[1] & 1].unpack_from(padded, _STAMPS[0].size)
        frame_id = (
            content[start : start + min(length, _LONGEST_FRAME_ID)].rstrip(b"\0").decode(errors="replace")
        )
        return cls(content, message_type, seconds + nanoseconds / 1e9, frame_id, time.monotonic())

    def deserialise(self) -> Any:
        """Return the whole message."""
        try:
            if self.message_type is Image:
                return _deserialise_image(self.content)
            return deserialize_message(self.content, self.message_type)
        except (RuntimeError, ValueError, MemoryError, SerdeError) as error:
            raise SmtlError(
                f"The {self.message_type.__name__} message is cut off or damaged. Check its publisher."
            ) from error


def _deserialise_image(content: bytes) -> Any:
    """Read an Image with rosbags, which leaves the pixels in place where rclpy would copy them twice."""
    image: Any = TYPES.deserialize_cdr(memoryview(content), IMAGE)
    # The answers are published with this header, so it must be rclpy's.
    header = Header(frame_id=image.header.frame_id)
    header.stamp.sec, header.stamp.nanosec = image.header.stamp.sec, image.header.stamp.nanosec
    image.header = header
    return image
