"""One moment of a camera, checked and in the units that everything else uses."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.calibration import Intrinsics
from smtl_perception.camera.depth import scaled_to, to_metres, within_lens
from smtl_perception.camera.infrared import depth_problem
from smtl_perception.errors import SmtlError

MAX_PIXELS = 64_000_000


@dataclass(frozen=True)
class Frame:
    """Colour as HxWx3 uint8 RGB, and aligned depth as HxW float32 metres with 0 for no reading."""

    rgb: Array
    depth_m: Array | None = None
    stamp: float | None = None
    intrinsics: Intrinsics | None = None
    # The unit vector against gravity, in the optical frame. One that comes from the roll has no pitch.
    up: Array | None = None
    up_source: Literal["", "tf", "roll"] = ""
    # Whether the image's frame_id has x forward and z up. Rays and positions have optical axes all the same.
    body_frame: bool = False
    # Why depth or calibration was left out, or is in doubt, as sentences.
    problems: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        rgb: Any,
        depth: Any = None,
        stamp: float | None = None,
        intrinsics: Any = None,
        depth_unit_m: float | None = None,
    ) -> Frame:
        """Check a caller's arrays. Depth is scaled to the colour, and left out if it is implausible."""
        rgb = np.asarray(rgb)
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
            raise SmtlError(f"Colour is {rgb.dtype} of shape {rgb.shape}; give HxWx3 uint8 in RGB order.")
        height, width = rgb.shape[:2]
        if width * height > MAX_PIXELS:
            raise SmtlError(f"The image is {width}x{height}; the limit is 64 megapixels. Scale it down.")
        if stamp is not None and not math.isfinite(stamp):
            raise SmtlError(f"The stamp is {stamp}; give a time in seconds, or None.")
        camera = Intrinsics.of(intrinsics, (width, height))
        frame = cls(rgb, None, None if stamp is None else float(stamp), camera)
        if camera is None and intrinsics is not None:
            frame = frame.with_problem("The intrinsics are zero, so the camera is not calibrated.")
        if depth is None:
            return frame
        depth = _one_channel(np.asarray(depth))
        depth_m = scaled_to(to_metres(depth, depth_unit_m), frame.size)
        if problem := depth_problem(depth, rgb, depth_unit_m):
            return frame.with_problem(f"Depth is not used: {problem}")
        return frame.with_depth(depth_m)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.rgb.shape[1], self.rgb.shape[0]

    @property
    def is_depth_refused(self) -> bool:
        """Whether the camera sent depth that could not be used."""
        return any(problem.startswith("Depth is not used") for problem in self.problems)

    def with_depth(self, depth_m: Array) -> Frame:
        """Return the frame with aligned depth, less the readings of pixels that have no ray."""
        return replace(self, depth_m=within_lens(depth_m, self.intrinsics))

    def with_problem(self, problem: str) -> Frame:
        """Return the frame with one more problem."""
        return replace(self, problems=(*self.problems, problem))


def _one_channel(depth: Array) -> Array:
    if depth.ndim == 3 and depth.shape[2] == 1:
        depth = depth[..., 0]
    if depth.ndim != 2 or depth.size == 0:
        raise SmtlError(f"Depth has shape {depth.shape}; give one channel, HxW.")
    return depth
