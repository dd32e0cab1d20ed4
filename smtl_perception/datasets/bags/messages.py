"""Making the ROS 2 messages that describe a frame."""

from typing import Any

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Intrinsics
from smtl_perception.camera.calibration import CameraInfo, Lens
from smtl_perception.camera.depth import to_metres
from smtl_perception.camera.messages import CAMERA_INFO, IMAGE
from smtl_perception.camera.transforms import TF_MESSAGE
from smtl_perception.datasets.bags.files import ros2_types
from smtl_perception.datasets.files.storage import millimetres

# How many coefficients ROS expects of each model.
_COEFFICIENTS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}


def new_message(message_type: str, *fields: Any) -> Any:
    """Make a message of a standard type."""
    return ros2_types().types[message_type](*fields)


def nanoseconds(time_s: float) -> int:
    """Convert a time. Whole seconds are split off first: a float cannot hold today's time in nanoseconds."""
    return int(time_s) * 10**9 + round(time_s % 1 * 1e9)


def header_message(stamp_s: float, frame_id: str) -> Any:
    """Make a Header."""
    stamp = new_message("builtin_interfaces/msg/Time", *divmod(nanoseconds(stamp_s), 10**9))
    return new_message("std_msgs/msg/Header", stamp, frame_id)


def image_message(header: Any, pixels: Array, encoding: str) -> Any:
    """Make an Image."""
    height, width = pixels.shape[:2]
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<")).reshape(height, -1).view(np.uint8)
    return new_message(IMAGE, header, height, width, encoding, 0, rows.shape[1], rows.ravel())


def depth_message(header: Any, depth_m: Array) -> Any:
    """Make an Image of millimetres if that loses nothing, and otherwise of float metres."""
    depth_mm = millimetres(depth_m)
    is_exact = np.array_equal(to_metres(depth_mm), depth_m)
    return image_message(header, depth_mm, "16UC1") if is_exact else image_message(header, depth_m, "32FC1")


def info_message(header: Any, info: CameraInfo) -> Any:
    """Make a CameraInfo."""
    x, y, width, height = info.roi
    roi = new_message("sensor_msgs/msg/RegionOfInterest", x, y, height, width, False)
    matrices = info.d, info.k, info.r or np.eye(3).ravel(), info.p or np.zeros(12)
    arrays = (np.array(matrix, np.float64) for matrix in matrices)
    return new_message(CAMERA_INFO, header, *info.size[::-1], info.model, *arrays, *info.binning, roi)


def info_of(camera: Intrinsics | None, size: tuple[int, int]) -> CameraInfo:
    """Describe a camera so that it is read back the same. Zeros say that it is not calibrated."""
    fx, fy, cx, cy = camera or (0.0, 0.0, 0.0, 0.0)
    model, coefficients, rectification = (camera and camera.lens) or Lens()
    d = coefficients + (0.0,) * (_COEFFICIENTS[model] - len(coefficients))
    p = fx, 0.0, cx, 0.0, 0.0, fy, cy, 0.0, 0.0, 0.0, float(bool(camera)), 0.0
    # K describes a raw image. Without it, a reader knows that this one is rectified, whatever its topic.
    k = (0.0,) * 9 if rectification else p[0:3] + p[4:7] + p[8:11]
    return CameraInfo(size, k, model, d, rectification, p)


def tf_message(header: Any, child_frame_id: str, up: Array) -> Any:
    """Make a TFMessage by which the z of the header's frame is `up` in the child frame."""
    x, y, z = up.tolist()
    # The shortest turn from `up` to z, or half a turn about x where they are opposite.
    quaternion = np.array([y, -x, 0, 1 + z] if z > -1 + 1e-12 else [1.0, 0, 0, 0])
    rotation = new_message("geometry_msgs/msg/Quaternion", *quaternion / np.linalg.norm(quaternion))
    translation = new_message("geometry_msgs/msg/Vector3", 0.0, 0.0, 0.0)
    transform = new_message("geometry_msgs/msg/Transform", translation, rotation)
    stamped = new_message("geometry_msgs/msg/TransformStamped", header, child_frame_id, transform)
    return new_message(TF_MESSAGE, [stamped])
