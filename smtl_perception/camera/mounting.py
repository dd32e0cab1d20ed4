"""How a camera is mounted: which way is up, and whether its images name a body frame."""

import math
import re
from dataclasses import replace

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.frame import Frame
from smtl_perception.camera.options import CameraOptions
from smtl_perception.camera.transforms import OPTICAL_TO_BODY, Transforms, up_in

_OPTICAL_NAME = re.compile(r"optical|(?<![a-z])opt(?![a-z])", re.IGNORECASE)
# URDF's links, and Gazebo's `model/link/sensor` or `model::link::sensor`.
_BODY_NAME = re.compile(r"(?<![a-z])(link|footprint|body)(?![a-z])|::", re.IGNORECASE)
# The sine of 10 degrees: an axis that rises less is level.
_LEVEL = 0.17


def is_optical_name(frame_id: str) -> bool:
    """Whether a frame's name says that it has optical axes."""
    return bool(_OPTICAL_NAME.search(frame_id))


class Mounting:
    """Follows one camera. A camera on an arm can look any way, so all its poses so far decide its axes."""

    def __init__(self, options: CameraOptions, transforms: Transforms | None) -> None:
        self._options, self._transforms = options, transforms
        self._frame_id, self._votes_for_body = "", 0

    def described(self, frame: Frame, frame_id: str, stamp_s: float) -> Frame:
        """Return the frame with its `up` and `body_frame`."""
        options, up = self._options, None
        if self._transforms is not None and frame_id:
            up = up_in(self._transforms, frame_id, stamp_s, options.fixed_frame)
        if frame_id != self._frame_id:
            self._frame_id, self._votes_for_body = frame_id, 0
        self._votes_for_body += 0 if up is None else _vote_for_body(up)
        frame = replace(frame, body_frame=self.is_body_frame(frame_id))
        if options.camera_roll_deg is not None:
            roll = math.radians(options.camera_roll_deg)
            return replace(frame, up=np.array([-math.sin(roll), -math.cos(roll), 0.0]), up_source="roll")
        if up is not None:
            return replace(frame, up=OPTICAL_TO_BODY.T @ up if frame.body_frame else up, up_source="tf")
        if options.fixed_frame:
            return frame.with_problem(
                f"tf has no transform from the fixed_frame {options.fixed_frame!r} to {frame_id!r}, so it "
                "does not tell which way is up."
            )
        return frame

    def is_body_frame(self, frame_id: str) -> bool:
        """Whether one of this camera's frames has x forward and z up."""
        if self._options.body_frame != "auto":
            return self._options.body_frame == "yes"
        if is_optical_name(frame_id):
            return False
        has_votes = self._votes_for_body != 0 and not is_optical_name(self._frame_id)
        return self._votes_for_body > 0 if has_votes else bool(_BODY_NAME.search(frame_id))


def _vote_for_body(up: Array) -> int:
    """Return 1 if only a body frame would usually lie so, -1 if only an optical one would, and else 0."""
    _, y, z = up.tolist()
    # Read as optical, this camera would lie on its side and look up.
    if z > _LEVEL and abs(y) < z:
        return 1
    # Read as a body frame, it would lie on its side. One whose z points down may just hang upside down.
    return -1 if y < -0.5 else 0
