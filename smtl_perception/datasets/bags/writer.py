"""Samples written as a rosbag2, the way a camera would have published them."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.interfaces import Connection
from rosbags.rosbag2 import Writer

from smtl_perception.arrays import Array
from smtl_perception.camera import Frame, Intrinsics
from smtl_perception.camera.decoding import DEPTH_PREFIX, JPEG_SIGNATURE, PNG_SIGNATURE
from smtl_perception.camera.messages import COMPRESSED_IMAGE
from smtl_perception.datasets.bags.files import ros2_types
from smtl_perception.datasets.bags.messages import (
    depth_message,
    header_message,
    image_message,
    info_message,
    info_of,
    nanoseconds,
    new_message,
    tf_message,
)
from smtl_perception.datasets.bags.truth import TRUTH_TOPIC, TRUTH_TYPE, truth_text
from smtl_perception.datasets.files.storage import PLAIN_FILES, millimetres
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.sequences import by_frame
from smtl_perception.defaults import DEFAULT_FPS
from smtl_perception.errors import SmtlError
from smtl_perception.outputs import staged
from smtl_perception.stamps import pause_s

FRAME_ID = "camera_optical_frame"
FIXED_FRAME = "odom"
LATEST_STAMP_S = 2**31 - 1
_PNG_BIT_DEPTH_AT = 24


class CameraWriter:
    """Serialises one camera's messages, and hands each to `send` with its topic, type and time.

    That time, in nanoseconds, is the stamp plus `delay_s`.
    """

    def __init__(self, send: Callable[[str, str, int, bytes], None]) -> None:
        self.delay_s = 0.0
        self.frame_id = FRAME_ID
        self._send = send

    def frame(self, stamp_s: float, frame: Frame) -> None:
        """Write a frame's mounting, calibration, depth and colour as raw messages, which lose nothing."""
        # Colour goes last, so that a reader has the rest when it arrives.
        self.mounting(stamp_s, frame)
        self.info(stamp_s, frame.size, frame.intrinsics)
        if frame.depth_m is not None:
            self.write("/depth", stamp_s, depth_message(self._header(stamp_s), frame.depth_m))
        self.raw("/rgb", stamp_s, frame.rgb, "rgb8")

    def truth(self, stamp_s: float, rows: Sequence[Sample]) -> None:
        """Write what the next frame shows."""
        self.write(TRUTH_TOPIC, stamp_s, new_message(TRUTH_TYPE, truth_text(stamp_s, rows)))

    def raw(self, topic: str, stamp_s: float, pixels: Array, encoding: str) -> None:
        """Write an Image."""
        self.write(topic, stamp_s, image_message(self._header(stamp_s), pixels, encoding))

    def compressed(self, topic: str, stamp_s: float, content: bytes, image_format: str) -> None:
        """Write a CompressedImage."""
        data = np.frombuffer(content, np.uint8)
        self.write(topic, stamp_s, new_message(COMPRESSED_IMAGE, self._header(stamp_s), image_format, data))

    def info(self, stamp_s: float, size: tuple[int, int], camera: Intrinsics | None) -> None:
        """Write /camera_info."""
        self.write("/camera_info", stamp_s, info_message(self._header(stamp_s), info_of(camera, size)))

    def mounting(self, stamp_s: float, frame: Frame) -> None:
        """Write which way is up to /tf, if tf told it. A roll alone has no pitch, so it is no transform."""
        if frame.up is not None and frame.up_source == "tf":
            self.write(
                "/tf", stamp_s, tf_message(header_message(stamp_s, FIXED_FRAME), self.frame_id, frame.up)
            )

    def write(self, topic: str, stamp_s: float, message: Any) -> None:
        """Write any standard message."""
        content = bytes(ros2_types().serialize_cdr(message, message.__msgtype__))
        self._send(topic, message.__msgtype__, nanoseconds(stamp_s) + round(self.delay_s * 1e9), content)

    def _header(self, stamp_s: float) -> Any:
        return header_message(stamp_s, self.frame_id)


@contextmanager
def new_bag(path: Path) -> Iterator[CameraWriter]:
    """Create a bag, whole or not at all."""
    if path.suffix == ".bag" or path.exists():
        why = (
            "already exists" if path.exists() else "would be taken for a ROS 1 file, but is a rosbag2 folder"
        )
        raise SmtlError(f"{path} {why}. Choose another name.")
    if unsafe := set("?#%") & set(str(path)):  # rosbags opens the database by an unquoted URI.
        raise SmtlError(
            f"{path}: a bag cannot be written to a path with {min(unsafe)!r}. Choose another name."
        )
    connections: dict[str, Connection] = {}

    def record(topic: str, message_type: str, time_ns: int, content: bytes) -> None:
        if topic not in connections:
            connections[topic] = writer.add_connection(topic, message_type, typestore=ros2_types())
        writer.write(connections[topic], time_ns, content)

    try:
        # Version 8 in sqlite3 is the newest form that Humble reads without extra plugins.
        with staged(path) as draft, Writer(draft, version=8) as writer:
            writer.set_custom_data("written_by", "smtl_perception")
            yield CameraWriter(record)
    except sqlite3.OperationalError as error:
        raise SmtlError(
            f"{path} was not written ({error}). Make room there, or choose another disk."
        ) from error


def write_bag(
    samples: Sequence[Sample], path: Path, *, compressed: bool = False, fps: float = DEFAULT_FPS
) -> int:
    """Write samples in their order, and return the number of frames. Boxes of one image are one frame."""
    frames = by_frame(samples)
    if not frames:
        raise SmtlError(f"{path}: there are no images to write. Give data with at least one.")
    times_s = [checked_stamp_s(rows[0].time, rows[0].image) for rows in frames]
    with new_bag(path) as bag:
        for index, (rows, time_s) in enumerate(zip(frames, times_s, strict=True)):
            if index:  # Bags are read and played by their time of recording, which must go steadily on.
                bag.delay_s += pause_s(times_s[index - 1], time_s, fps) - (time_s - times_s[index - 1])
            frame = rows[0].load()
            if rows[0].label:
                bag.truth(time_s, rows)
            if compressed:
                _write_compressed(bag, time_s, rows[0], frame)
            else:
                bag.frame(time_s, frame)
    return len(frames)


def checked_stamp_s(time_s: float | None, origin: Path) -> float:
    """Return a time that a header can hold."""
    if time_s is None or not 0 <= time_s <= LATEST_STAMP_S:
        raise SmtlError(f"{origin}: its time is {time_s}. Give seconds, from 0 to {LATEST_STAMP_S}.")
    return time_s


def _write_compressed(bag: CameraWriter, time_s: float, sample: Sample, frame: Frame) -> None:
    bag.mounting(time_s, frame)
    bag.info(time_s, frame.size, frame.intrinsics)
    if sample.depth and frame.depth_m is not None:
        # Only plain files are known to hold millimetres.
        content = sample.depth.read_bytes() if sample.storage == PLAIN_FILES else b""
        if not content.startswith(PNG_SIGNATURE):
            content = _png(millimetres(frame.depth_m))
        content = DEPTH_PREFIX.pack(0, 0, 0) + content
        bag.compressed("/depth/compressedDepth", time_s, content, "16UC1; compressedDepth")
    content = sample.image.read_bytes() if sample.image.is_file() else b""
    # A reader would have to guess again how many of a PNG's 16 bits are used.
    is_8_bit_png = content.startswith(PNG_SIGNATURE) and content[_PNG_BIT_DEPTH_AT] <= 8
    if not (content.startswith(JPEG_SIGNATURE) or is_8_bit_png):
        content = _png(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR))
    # A bare format is right for both grey and colour files.
    bag.compressed("/rgb/compressed", time_s, content, "png" if content.startswith(PNG_SIGNATURE) else "jpeg")


def _png(pixels: Array) -> bytes:
    return cv2.imencode(".png", pixels)[1].tobytes()
