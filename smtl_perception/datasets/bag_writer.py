"""Samples written as a rosbag2, the way a camera would have published them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.interfaces import Connection
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from smtl_perception.arrays import Array
from smtl_perception.camera.decoding import DEPTH_PREFIX, JPEG_SIGNATURE, PNG_SIGNATURE
from smtl_perception.camera.depth import to_metres
from smtl_perception.camera.frame import Frame, Intrinsics
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.sequences import by_frame
from smtl_perception.datasets.storage import PLAIN_FILES
from smtl_perception.errors import SmtlError
from smtl_perception.outputs import staged

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
FRAME_ID = "camera_optical_frame"
_LATEST_STAMP_S = 2**31 - 1
# How long after the frame before it a frame is recorded when its time does not advance.
_PAUSE_S = 0.2


class CameraWriter:
    """Writes one camera's messages. Each is recorded at its stamp plus `delay_s`."""

    def __init__(self, writer: Writer) -> None:
        self.delay_s = 0.0
        self._writer = writer
        self._types = get_typestore(Stores.ROS2_JAZZY)
        self._connections: dict[str, Connection] = {}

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
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, message_type, typestore=self._types)
        # Whole seconds are split off first: a float cannot hold today's time in nanoseconds.
        stamp_ns = int(stamp_s) * 10**9 + round(stamp_s % 1 * 1e9)
        stamp = self._make("builtin_interfaces/msg/Time", *divmod(stamp_ns, 10**9))
        message = self._make(message_type, self._make("std_msgs/msg/Header", stamp, FRAME_ID), *fields)
        content = self._types.serialize_cdr(message, message_type)
        self._writer.write(self._connections[topic], stamp_ns + round(self.delay_s * 1e9), content)


@contextmanager
def new_bag(path: Path) -> Iterator[CameraWriter]:
    """Create a bag, whole or not at all."""
    if path.suffix == ".bag" or path.exists():
        why = (
            "already exists" if path.exists() else "would be taken for a ROS 1 file, but is a rosbag2 folder"
        )
        raise SmtlError(f"{path} {why}. Choose another name.")
    # Version 8 in sqlite3 is the newest form that Humble reads without extra plugins.
    with staged(path) as draft, Writer(draft, version=8) as writer:
        writer.set_custom_data("written_by", "smtl_perception")
        yield CameraWriter(writer)


def write_bag(samples: Sequence[Sample], path: Path, *, compressed: bool = False) -> int:
    """Write samples in their order, and return the number of frames. Boxes of one image are one frame."""
    frames = [rows[0] for rows in by_frame(samples)]
    if not frames:
        raise SmtlError(f"{path}: there are no images to write. Give data with at least one.")
    times_s = [_time_s(sample) for sample in frames]
    with new_bag(path) as bag:
        for sample, time_s, previous_s in zip(frames, times_s, [-1.0, *times_s], strict=False):
            if time_s <= previous_s:  # Bags are read in order of recording, so that time must go on.
                bag.delay_s += previous_s - time_s + _PAUSE_S
            frame = sample.load()
            # Colour goes last, so that a reader has the rest when it arrives.
            bag.info(time_s, frame.size, frame.intrinsics)
            if compressed:
                _write_compressed(bag, time_s, sample, frame)
            else:
                _write_raw(bag, time_s, frame)
    return len(frames)


def _time_s(sample: Sample) -> float:
    if sample.time is None or not 0 <= sample.time <= _LATEST_STAMP_S:
        raise SmtlError(
            f"{sample.image}: its time is {sample.time}. Give seconds, from 0 to {_LATEST_STAMP_S}."
        )
    return sample.time


def _write_raw(bag: CameraWriter, time_s: float, frame: Frame) -> None:
    if frame.depth_m is not None:
        depth_mm = _millimetres(frame.depth_m)
        if np.array_equal(to_metres(depth_mm), frame.depth_m):
            bag.raw("/depth", time_s, depth_mm, "16UC1")
        else:
            bag.raw("/depth", time_s, frame.depth_m, "32FC1")
    bag.raw("/rgb", time_s, frame.rgb, "rgb8")


def _write_compressed(bag: CameraWriter, time_s: float, sample: Sample, frame: Frame) -> None:
    if sample.depth and frame.depth_m is not None:
        # Only plain files are known to hold millimetres.
        content = sample.depth.read_bytes() if sample.storage == PLAIN_FILES else b""
        if not content.startswith(PNG_SIGNATURE):
            content = _png(_millimetres(frame.depth_m))
        content = DEPTH_PREFIX.pack(0, 0, 0) + content
        bag.compressed("/depth/compressedDepth", time_s, content, "16UC1; compressedDepth")
    content = sample.image.read_bytes() if sample.image.is_file() else b""
    if not content.startswith((JPEG_SIGNATURE, PNG_SIGNATURE)):
        content = _png(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR))
    # A bare format is right for both grey and colour files.
    bag.compressed("/rgb/compressed", time_s, content, "png" if content.startswith(PNG_SIGNATURE) else "jpeg")


def _millimetres(depth_m: Array) -> Array:
    depth_mm = np.rint(depth_m * 1000)
    return np.where(depth_mm < 2**16, depth_mm, 0).astype(np.uint16)


def _png(pixels: Array) -> bytes:
    return cv2.imencode(".png", pixels)[1].tobytes()
