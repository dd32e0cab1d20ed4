"""A pair of image messages, their calibrations and the transforms, made into a frame."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.bit_depth import BitDepth
from smtl_perception.camera.calibration import CameraInfo, is_rectified
from smtl_perception.camera.decoding import decode_colour, decode_depth
from smtl_perception.camera.depth import scaled_to, to_metres
from smtl_perception.camera.frame import Frame
from smtl_perception.camera.headers import chosen_info, frame_id, is_same_sensor, stamp_s
from smtl_perception.camera.infrared import depth_problem, is_infrared_name
from smtl_perception.camera.mounting import Mounting, is_optical_name
from smtl_perception.camera.options import CameraOptions
from smtl_perception.camera.pairing import Pair
from smtl_perception.camera.registration import is_same_view, register
from smtl_perception.camera.transforms import OPTICAL_TO_BODY, Transforms
from smtl_perception.errors import SmtlError

__all__ = ["CAMERA_INFO", "COMPRESSED_IMAGE", "IMAGE", "RECENT_INFOS", "FrameBuilder", "stamp_s"]

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
# How many CameraInfo messages a reader should keep, to find the one that belongs to a waiting image.
RECENT_INFOS = 32
_ALIGN = (
    "Align depth to colour in the driver (RealSense: align_depth.enable, Orbbec: depth_registration), or set "
    "depth_registered to yes if it is aligned."
)
_REGISTERED = re.compile(r"(?<![a-z])(aligned|registered|to_(rgb|colou?r))(?![a-z])")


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
        self._colour_info: CameraInfo | None = None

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
        if frame_id(pair.colour) != self._colour_id:
            self._bit_depth, self._colour_id = BitDepth(self._options.colour_bits), frame_id(pair.colour)
        frame = Frame(decode_colour(pair.colour, self._bit_depth), stamp=stamp_s(pair.colour))
        frame = self._mounting.described(frame, self._colour_id, stamp_s(pair.colour))
        self._colour_info = None
        if infos:
            try:
                self._colour_info = chosen_info(pair.colour, frame.size, infos)
                camera = self._colour_info.intrinsics(frame.size, self._is_colour_rectified)
                frame = replace(frame, intrinsics=camera)
            except SmtlError as error:
                frame = frame.with_problem(f"camera_info is not used: {error}")
        if pair.depth is None:
            return frame
        try:
            depth_m = self._depth_m(pair.depth, frame.rgb, self._options.depth_unit_m or depth_unit_m)
            if self._options.depth_registered == "yes":
                return frame.with_depth(scaled_to(depth_m, frame.size))
            info = self._depth_info(pair.depth, (depth_m.shape[1], depth_m.shape[0]), depth_infos)
            return self._registered(frame, depth_m, pair, info, depth_to_colour)
        except SmtlError as error:
            return frame.with_problem(f"Depth is not used: {error}")

    @property
    def _is_colour_rectified(self) -> bool:
        override = self._options.rectified
        return is_rectified(self.rgb_topic) if override == "auto" else override == "yes"

    @property
    def _is_depth_rectified(self) -> bool:
        """Depth is as colour is, unless the two topics' names plainly differ."""
        if self._options.rectified != "auto" or "rect_raw" in self.rgb_topic:
            return self._is_colour_rectified
        return is_rectified(self.depth_topic) or (self._is_colour_rectified and "raw" not in self.depth_topic)

    def _depth_m(self, message: Any, rgb: Array, unit_m: float | None) -> Array:
        if is_infrared_name(self.depth_topic):
            raise SmtlError(f"By its name, {self.depth_topic} is infrared. Give the camera's depth topic.")
        values = decode_depth(message)
        if problem := depth_problem(values, rgb, unit_m):
            raise SmtlError(problem)
        return to_metres(values, unit_m)

    def _registered(
        self, frame: Frame, depth_m: Array, pair: Pair, info: CameraInfo | None, depth_to_colour: Array | None
    ) -> Frame:
        """Add the depth, moved to the colour's view if it has another, or say why that cannot be done."""
        colour_id, depth_id = frame_id(pair.colour), frame_id(pair.depth)
        is_one_frame = not colour_id or not depth_id or is_same_sensor(colour_id, depth_id)
        is_forced, camera = self._options.depth_registered == "no", frame.intrinsics
        if depth_to_colour is None and not is_one_frame:
            depth_to_colour = self._extrinsics(depth_id, colour_id, stamp_s(pair.colour))
        has_one_centre = (
            is_one_frame if depth_to_colour is None else np.allclose(depth_to_colour, np.eye(4), atol=1e-4)
        )
        is_named_registered = bool(_REGISTERED.search(self.depth_topic))
        depth_size = depth_m.shape[1], depth_m.shape[0]

        if camera is None or info is None:
            if not is_forced and (has_one_centre or is_named_registered):
                return frame.with_depth(scaled_to(depth_m, frame.size))
            where = "" if is_one_frame else f" (it is in the frame {depth_id!r}, and colour in {colour_id!r})"
            raise SmtlError(
                f"It is not registered to colour{where}, and registering it needs a usable camera_info for "
                f"{'colour' if camera is None else 'depth'}. {_ALIGN}"
            )

        source = info.intrinsics(depth_size, self._is_depth_rectified)
        if is_same_view(source, depth_size, camera, frame.size) and (
            has_one_centre or depth_to_colour is None
        ):
            if has_one_centre or (is_named_registered and not is_forced):
                return frame.with_depth(scaled_to(depth_m, frame.size))
            if not is_forced:
                # Some drivers keep the depth frame's name after aligning.
                return frame.with_depth(scaled_to(depth_m, frame.size)).with_problem(
                    f"Depth is in the frame {depth_id!r} and colour in {colour_id!r}, and tf does not link "
                    f"them. Their camera_infos agree, so depth is taken as registered. {_ALIGN}"
                )
        if depth_to_colour is None:
            # One optical frame, or one sensor's matrix, is one centre. A name such as "0" says nothing.
            is_one_sensor = is_optical_name(colour_id) and depth_id == colour_id
            if not is_one_frame:
                raise SmtlError(
                    f"It is not registered to colour, and tf has no transform from its frame {depth_id!r} to "
                    f"{colour_id!r}. Publish that transform. Or: {_ALIGN}"
                )
            if not (is_forced or is_one_sensor or (self._colour_info and info.k == self._colour_info.k)):
                raise SmtlError(
                    "Its camera_info differs from colour's, so it is not registered, and nothing states the "
                    f"transform between the two sensors. {_ALIGN} If they share a centre, set it to no."
                )
            depth_to_colour = np.eye(4)
        return frame.with_depth(register(depth_m, source, camera, frame.size, depth_to_colour))

    def _depth_info(self, message: Any, size: tuple[int, int], infos: Sequence[Any]) -> CameraInfo | None:
        """Return the depth's calibration, if it has one that can be used."""
        # RealSense's `image_rect_raw` is as the sensor gave it, whatever its camera_info says.
        says_rectified = is_rectified(self.depth_topic) and "rect_raw" not in self.depth_topic
        try:
            if infos:
                info = chosen_info(message, size, infos)
            elif says_rectified and self._colour_info and frame_id(message) == self._colour_id:
                info = self._colour_info
            else:
                return None
            info.intrinsics(size, self._is_depth_rectified)
        except SmtlError:
            return None
        return info

    def _extrinsics(self, depth_id: str, colour_id: str, stamp: float) -> Array | None:
        """Return the transform from the depth's optical axes to the colour's."""
        matrix = self._transforms.lookup(colour_id, depth_id, stamp) if self._transforms is not None else None
        if matrix is None:
            return None
        depth_axes, colour_axes = np.eye(4), np.eye(4)
        for axes, name in ((depth_axes, depth_id), (colour_axes, colour_id)):
            if self._mounting.is_body_frame(name):
                axes[:3, :3] = OPTICAL_TO_BODY
        extrinsics: Array = colour_axes.T @ matrix @ depth_axes
        return extrinsics
