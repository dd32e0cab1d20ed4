"""What a user may say about a camera, where its messages do not say it or say it wrongly."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from smtl_perception.errors import SmtlError

Override = Literal["auto", "yes", "no"]


@dataclass(frozen=True)
class CameraOptions:
    """The settings that the node and the bag reader share. Each default works the answer out."""

    # Metres per depth value. With 0, it is the source's unit, or else millimetres or float metres.
    depth_unit_m: float = 0.0
    rectified: Override = "auto"
    depth_registered: Override = "auto"
    # Whether the images' frame_id has x forward and z up.
    body_frame: Override = "auto"
    # Clockwise, as seen from behind the camera.
    camera_roll_deg: float | None = None
    # A tf frame whose z points up.
    fixed_frame: str = ""
    # How many bits of a 16-bit colour encoding are used.
    colour_bits: int = 0

    def __post_init__(self) -> None:
        """Refuse values that mean nothing."""
        if not 0 <= self.depth_unit_m <= 1:
            raise SmtlError(
                f"depth_unit_m is {self.depth_unit_m}; give the metres per depth value, such as 0.001, or 0."
            )
        for name in ("rectified", "depth_registered", "body_frame"):
            if getattr(self, name) not in get_args(Override):
                raise SmtlError(f"{name} is {getattr(self, name)!r}; give auto, yes or no.")
        if self.camera_roll_deg is not None and not math.isfinite(self.camera_roll_deg):
            raise SmtlError(f"camera_roll_deg is {self.camera_roll_deg}; give an angle in degrees.")
        if self.colour_bits and not 8 <= self.colour_bits <= 16:
            raise SmtlError(f"colour_bits is {self.colour_bits}; give 8 to 16, or 0 to have it worked out.")
