"""What a user may say about recorded data: its camera, a bag's topics, and a calibration file."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from smtl_perception.camera import Frame, Intrinsics
from smtl_perception.camera.calibration import CameraInfo
from smtl_perception.camera.mounting import Mounting
from smtl_perception.camera.options import CameraOptions
from smtl_perception.camera.pairing import SLOP_S
from smtl_perception.datasets.files.calibration import read_calibration
from smtl_perception.errors import SmtlError

_MOST_SLOP_S = 1.0


@dataclass(frozen=True)
class SourceOptions:
    """How to read frames. A topic that is None is found, and one that is empty is not read."""

    camera: CameraOptions = field(default_factory=CameraOptions)
    rgb_topic: str | None = None
    depth_topic: str | None = None
    camera_info_topic: str | None = None
    depth_camera_info_topic: str | None = None
    pairing_slop_s: float = SLOP_S
    # A ROS calibration file, which takes the place of the source's own calibration.
    calibration: Path | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.pairing_slop_s <= _MOST_SLOP_S:
            raise SmtlError(f"--pairing-slop-s is {self.pairing_slop_s}; give 0 to {_MOST_SLOP_S:g} seconds.")

    @cached_property
    def camera_info(self) -> CameraInfo | None:
        """The content of the calibration file."""
        return read_calibration(self.calibration) if self.calibration else None

    def described(self, frame: Frame) -> Frame:
        """Give a file's or a video's frame the calibration and the roll that the user states."""
        if self.camera_info:
            frame = replace(frame, intrinsics=self._intrinsics(self.camera_info, frame.size))
            frame = frame if frame.depth_m is None else frame.with_depth(frame.depth_m)
        return Mounting(self.camera, None).described(frame, "", 0.0)

    def _intrinsics(self, info: CameraInfo, size: tuple[int, int]) -> Intrinsics:
        try:
            return info.intrinsics(size, rectified=self.camera.rectified == "yes")
        except SmtlError as error:
            raise SmtlError(f"{self.calibration} cannot be used. {error}") from error


AS_RECORDED = SourceOptions()
