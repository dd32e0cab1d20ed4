"""A pair of image messages, their calibrations and the transforms, made into a frame."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.bit_depth import BitDepth
from smtl_perception.camera.calibration import CameraInfo, Intrinsics, is_rectified
from smtl_perception.camera.decoding import decode_colour, decode_depth
from smtl_perception.camera.depth import scaled_to, to_metres, unit_problem, within_lens
from smtl_perception.camera.frame import Frame
from smtl_perception.camera.infrared import is_infrared_name, looks_like_brightness
from smtl_perception.camera.mounting import Mounting
from smtl_perception.camera.options import CameraOptions
from smtl_perception.camera.pairing import Pair
from smtl_perception.camera.registration import register
from smtl_perception.camera.transforms import OPTICAL_TO_BODY, Transforms
from smtl_perception.errors import SmtlError

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
# How many CameraInfo messages a reader should keep, to find the one that belongs to a waiting image.
RECENT_INFOS = 32
_ALIGN = (
    "Align depth to colour in the driver (RealSense: align_depth.enable, Orbbec: depth_registration), or set "
    "depth_registered to yes if it is aligned."
)
# Two calibrations whose pixels lie this close, as a share of the image's longer side, show the same view.
_SAME_VIEW = 0.004


def stamp_s(message: Any) -> float:
    """Return a message's stamp in seconds."""
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


def to_frame(pair: Pair, infos: Sequence[Any] = ()) -> tuple[Frame, list[str]]:
    """Decode a pair."""
    frame = FrameBuilder().build(pair, infos)
    return frame, list(frame.problems)


class FrameBuilder:
    """Makes the frames of one stream. The topics' names tell rectified images and infrared."""

    def __init__(
        self,
        options: CameraOptions | None = None,
        transforms: Transforms | None = None,
        rgb_topic: str = "",
        depth_topic: str = "",
    ) -> None:
        self.rgb_topic, self.depth_topic = rgb_topic, depth_topic
        self._options, self._transforms = options or CameraOptions(), transforms
        self._mounting = Mounting(self._options, transforms)
        self._bit_depth, self._colour_id = BitDepth(self._options.colour_bits), ""

    def build(
        self,
        pair: Pair,
        infos: Sequence[Any] = (),
        depth_infos: Sequence[Any] = (),
        *,
        depth_unit_m: float | None = None,
        depth_to_colour: Array | None = None,
    ) -> Frame:
        """Decode a pair. Bad colour is an error; bad depth or calibration is left out, as a problem.

        The CameraInfo messages come oldest first. The last two arguments are for a source that states them.
        """
        if _frame_id(pair.colour) != self._colour_id:
            self._bit_depth, self._colour_id = BitDepth(self._options.colour_bits), _frame_id(pair.colour)
        frame = Frame(decode_colour(pair.colour, self._bit_depth), stamp=stamp_s(pair.colour))
        frame = self._mounting.described(frame, self._colour_id, stamp_s(pair.colour))
        if infos:
            try:
                camera = self._camera(pair.colour, frame.size, infos, self._is_colour_rectified)
                frame = replace(frame, intrinsics=camera)
            except SmtlError as error:
                frame = frame.with_problem(f"camera_info is not used: {error}")
        if pair.depth is None:
            return frame
        try:
            depth_m = self._depth_m(pair.depth, frame.rgb, self._options.depth_unit_m or depth_unit_m)
            return self._with_registered(frame, depth_m, pair.depth, depth_infos, depth_to_colour)
        except SmtlError as error:
            return frame.with_problem(f"Depth is not used: {error}")

    @property
    def _is_colour_rectified(self) -> bool:
        override = self._options.rectified
        return is_rectified(self.rgb_topic) if override == "auto" else override == "yes"

    def _camera(self, image: Any, size: tuple[int, int], infos: Sequence[Any], rectified: bool) -> Intrinsics:
        """Choose an image's calibration by its frame, then its size, then its stamp."""
        frame_id, newest_first = _frame_id(image), list(reversed(infos))
        candidates = (
            [info for info in newest_first if _frame_id(info) == frame_id]
            or [info for info in newest_first if not frame_id or not _frame_id(info)]
            or [info for info in newest_first if self._is_same_sensor(frame_id, info)]
        )
        if not candidates:
            raise SmtlError(
                f"It is for the frame {_frame_id(infos[-1])!r}, and the image is in {frame_id!r}. "
                "Use this camera's own camera_info."
            )
        if len({_frame_id(info) for info in candidates}) > 1:
            names = ", ".join(sorted({repr(_frame_id(info)) for info in candidates}))
            raise SmtlError(f"It comes for the frames {names}, and the image's frame_id does not choose one.")
        stamp = stamp_s(image)
        info = min(candidates, key=lambda info: ((info.width, info.height) != size, stamp_s(info) != stamp))
        return CameraInfo.of(info).intrinsics(size, rectified)

    def _is_same_sensor(self, frame_id: str, info: Any) -> bool:
        """Whether a calibration names the image's sensor by its other frame, the body or the optical one."""
        words = {
            frozenset(x.replace("/", "_").split("_")) - _FRAME_WORDS for x in (frame_id, _frame_id(info))
        }
        return len(words) == 1

    def _depth_m(self, message: Any, rgb: Array, unit_m: float | None) -> Array:
        if is_infrared_name(self.depth_topic):
            raise SmtlError(f"By its name, {self.depth_topic} is infrared. Give the camera's depth topic.")
        values = decode_depth(message)
        if looks_like_brightness(values, rgb):
            raise SmtlError("Its pixels are an infrared or grey image. Give the camera's depth topic.")
        if problem := unit_problem(values, unit_m):
            raise SmtlError(problem)
        return to_metres(values, unit_m)

    def _with_registered(
        self, frame: Frame, depth_m: Array, message: Any, infos: Sequence[Any], depth_to_colour: Array | None
    ) -> Frame:
        return frame.with_depth(scaled_to(depth_m, frame.size))


_FRAME_WORDS = {"optical", "frame", "link"}


def _frame_id(message: Any) -> str:
    return str(message.header.frame_id.lstrip("/"))
