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
from smtl_perception.camera.depth import to_metres
from smtl_perception.camera.messages import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from smtl_perception.datasets.bags.files import ros2_types
from smtl_perception.datasets.bags.truth import TRUTH_TOPIC, TRUTH_TYPE, truth_text
from smtl_perception.datasets.files.storage import PLAIN_FILES, millimetres
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.sequences import by_frame
from smtl_perception.defaults import DEFAULT_FPS
from smtl_perception.errors import SmtlError
from smtl_perception.outputs import staged
from smtl_perception.stamps import pause_s

FRAME_ID = "camera_optical_frame"
LATEST_STAMP_S = 2**31 - 1


class CameraWriter:
    """Serialises one camera's messages, and hands each to `send` with its topic, type and time.

    That time, in nanoseconds, is the stamp plus `delay_s`.
    """

    def __init__(self, send: Callable[[str, str, int, bytes], None]) -> None:
        self.delay_s = 0.0
        self.frame_id = FRAME_ID
        self._send = send
        self._types = ros2_types()

    def frame(self, stamp_s: float, frame: Frame) -> None:
        """Write a frame's calibration, depth and colour as raw messages, which lose nothing."""
        # Colour goes last, so that a reader has the rest when it arrives.
        self.info(stamp_s, frame.size, frame.intrinsics)
        if frame.depth_m is not None:
            depth_mm = millimetres(frame.depth_m)
            if np.array_equal(to_metres(depth_mm), frame.depth_m):
                self.raw("/depth", stamp_s, depth_mm, "16UC1")
            else:
                self.raw("/depth", stamp_s, frame.depth_m, "32FC1")
        self.raw("/rgb", stamp_s, frame.rgb, "rgb8")

    def truth(self, stamp_s: float, rows: Sequence[Sample]) -> None:
        """Write what the next frame shows."""
        self._emit(TRUTH_TOPIC, TRUTH_TYPE, stamp_s, truth_text(stamp_s, rows))

    def raw(self, topic: str, stamp_s: float, pixels: Array, encoding: str) -> None:
        """Write an Image."""
        height, width = pixels.shape[:2]
        rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<")).reshape(height, -1).view(np.uint8)
        self._write(topic, IMAGE, stamp_s, height, width, encoding, 0, rows.shape[1], rows.ravel())

    def compressed(self, topic: str, stamp_s: float, content: bytes, image_format: str) -> None:
        """Write a CompressedImage."""
        self._write(topic, COMPRESSED_IMAGE, stamp_s, image_format, np.frombuffer(content, np.uint8))

    def info(self, stamp_s: float, size: tuple[int, int], camera: Intrinsics | None) -> None:
        """Write /camera_info; zeros say that the camera is not calibrated."""
        fx, fy, cx, cy = camera or (0.0, 0.0, 0.0, 0.0)
        projection = np.array([[fx, 0, cx, 0], [0, fy, cy, 0], [0, 0, bool(camera), 0]], np.float64)
        matrices = np.zeros(5), projection[:, :3].ravel(), np.eye(3).ravel(), projection.ravel()
        region = self._make("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False)
        self._write("/camera_info", CAMERA_INFO, stamp_s, *size[::-1], "plumb_bob", *matrices, 0, 0, region)

    def _make(self, message_type: str, *fields: Any) -> Any:
        return self._types.types[message_type](*fields)

    def _write(self, topic: str, message_type: str, stamp_s: float, *fields: Any) -> None:
        stamp = self._make("builtin_interfaces/msg/Time", *divmod(_nanoseconds(stamp_s), 10**9))
        header = self._make("std_msgs/msg/Header", stamp, self.frame_id)
        self._emit(topic, message_type, stamp_s, header, *fields)

    def _emit(self, topic: str, message_type: str, stamp_s: float, *fields: Any) -> None:
        content = self._types.serialize_cdr(self._make(message_type, *fields), message_type)
        self._send(topic, message_type, _nanoseconds(stamp_s) + round(self.delay_s * 1e9), bytes(content))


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


def _nanoseconds(time_s: float) -> int:
    # Whole seconds are split off first: a float cannot hold today's time in nanoseconds.
    return int(time_s) * 10**9 + round(time_s % 1 * 1e9)


def _write_compressed(bag: CameraWriter, time_s: float, sample: Sample, frame: Frame) -> None:
    bag.info(time_s, frame.size, frame.intrinsics)
    if sample.depth and frame.depth_m is not None:
        # Only plain files are known to hold millimetres.
        content = sample.depth.read_bytes() if sample.storage == PLAIN_FILES else b""
        if not content.startswith(PNG_SIGNATURE):
            content = _png(millimetres(frame.depth_m))
        content = DEPTH_PREFIX.pack(0, 0, 0) + content
        bag.compressed("/depth/compressedDepth", time_s, content, "16UC1; compressedDepth")
    content = sample.image.read_bytes() if sample.image.is_file() else b""
    if not content.startswith((JPEG_SIGNATURE, PNG_SIGNATURE)):
        content = _png(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR))
    # A bare format is right for both grey and colour files.
    bag.compressed("/rgb/compressed", time_s, content, "png" if content.startswith(PNG_SIGNATURE) else "jpeg")


def _png(pixels: Array) -> bytes:
    return cv2.imencode(".png", pixels)[1].tobytes()
