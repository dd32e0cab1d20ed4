"""A pair of image messages and the camera's calibration, made into a frame."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.decoding import decode_colour, decode_depth
from smtl_perception.camera.depth import OUT_OF_RANGE
from smtl_perception.camera.frame import Frame, Intrinsics
from smtl_perception.camera.pairing import Pair
from smtl_perception.errors import SmtlError

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
# How many CameraInfo messages a reader should keep, to find the one that belongs to a waiting image.
RECENT_INFOS = 32
_ALIGN = "Align depth to colour in the driver (RealSense: align_depth.enable, Orbbec: depth_registration)."
_PLAUSIBLE_M = (0.05, 50.0)
_SAMPLES_PER_SIDE = 32


def stamp_s(message: Any) -> float:
    """Return a message's stamp in seconds."""
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


def to_frame(pair: Pair, infos: Sequence[Any] = ()) -> tuple[Frame, list[str]]:
    """Decode a pair. Bad colour is an error; bad depth or calibration is left out, with a warning."""
    rgb, stamp, warnings = decode_colour(pair.colour), stamp_s(pair.colour), []
    frame = Frame(rgb, stamp=stamp)
    if pair.depth is not None:
        try:
            depth = decode_depth(pair.depth)
            warnings += _check_viewpoint(pair.colour.header.frame_id, pair.depth.header.frame_id, rgb, depth)
            frame = _with_depth(rgb, depth, stamp)
            warnings += _check_units(depth)
        except SmtlError as error:
            warnings.append(f"Depth is not used: {error}")
    if infos:
        info = next((info for info in reversed(infos) if stamp_s(info) == stamp), infos[-1])
        try:
            frame = replace(frame, intrinsics=_intrinsics(info, *frame.size))
        except SmtlError as error:
            warnings.append(f"camera_info is not used: {error}")
    return frame, warnings


def _with_depth(rgb: Array, depth: Array, stamp: float) -> Frame:
    try:
        return Frame.of(rgb, depth, stamp)
    except SmtlError as error:
        raise SmtlError(f"{error} {_ALIGN}") from error


def _check_units(depth: Array) -> list[str]:
    """Look at the values as they were sent, since a frame leaves out the wildest."""
    step = max(1, min(depth.shape) // _SAMPLES_PER_SIDE)
    values = depth[::step, ::step]
    values = values[(values > 0) & (values < OUT_OF_RANGE)]
    if not values.size:
        return []
    is_float = depth.dtype.kind == "f"
    median_m = float(np.sort(values)[values.size // 2]) / (1 if is_float else 1000)
    if _PLAUSIBLE_M[0] <= median_m <= _PLAUSIBLE_M[1]:
        return []
    unit = "32FC1 is read as metres" if is_float else "16-bit depth is read as millimetres"
    return [f"The median depth is {median_m:.3f} m, which is implausible. {unit}; check the driver's unit."]


def _check_viewpoint(colour_id: str, depth_id: str, rgb: Array, depth: Array) -> list[str]:
    if not colour_id or not depth_id or colour_id == depth_id:
        return []
    frames = f"Depth is in frame {depth_id!r} and colour in {colour_id!r}"
    if depth.shape != rgb.shape[:2]:
        raise SmtlError(f"{frames}, and their sizes differ. {_ALIGN}")
    # Some drivers keep the depth frame's name after aligning.
    return [f"{frames}. If they are not aligned, boxes and positions are wrong. {_ALIGN}"]


def _intrinsics(info: Any, width: int, height: int) -> Intrinsics | None:
    camera = Intrinsics.of(info.k if hasattr(info, "k") else info.K)  # ROS 1 spells it in capitals.
    if camera is None or not info.width or not info.height or (info.width, info.height) == (width, height):
        return camera
    across, down = width / info.width, height / info.height
    if abs(across / down - 1) > 0.01:
        raise SmtlError(
            f"It describes a {info.width}x{info.height} image, and colour is {width}x{height}. "
            "Use the colour camera's own camera_info."
        )
    return Intrinsics(
        camera.fx * across, camera.fy * down, (camera.cx + 0.5) * across - 0.5, (camera.cy + 0.5) * down - 0.5
    )
