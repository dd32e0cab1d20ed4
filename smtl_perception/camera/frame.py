"""One moment of a camera, checked and in the units that everything else uses."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.depth import to_metres
from smtl_perception.errors import SmtlError

MAX_PIXELS = 64_000_000
# Without calibration, a camera is taken to be 61 degrees wide, as RGB-D cameras roughly are.
_FOCAL_PER_WIDTH = 0.85


class Intrinsics(NamedTuple):
    """A pinhole camera, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def of(cls, values: Any) -> Intrinsics | None:
        """Read a 3x3 camera matrix, flat or not, or (fx, fy, cx, cy). None means uncalibrated."""
        if values is None:
            return None
        k = np.asarray(values, np.float64).ravel()
        if k.size == 9:
            k = k[[0, 4, 2, 5]]
        if k.size == 4 and k[0] == 0:
            return None
        if k.size != 4 or not np.isfinite(k).all() or min(k[:2]) <= 0:
            raise SmtlError(
                "Intrinsics must be a 3x3 camera matrix or (fx, fy, cx, cy), with fx and fy above 0."
            )
        return cls(*k.tolist())

    @classmethod
    def nominal(cls, width: int, height: int) -> Intrinsics:
        """Guess the camera that took a whole frame."""
        focal_px = _FOCAL_PER_WIDTH * max(width, height)
        return cls(focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)


@dataclass(frozen=True)
class Frame:
    """Colour as HxWx3 uint8 RGB, and aligned depth as HxW float32 metres with 0 for no reading."""

    rgb: Array
    depth_m: Array | None = None
    stamp: float | None = None
    intrinsics: Intrinsics | None = None

    @classmethod
    def of(cls, rgb: Any, depth: Any = None, stamp: float | None = None, intrinsics: Any = None) -> Frame:
        """Check a caller's arrays. Depth of another size but the same aspect is scaled to the colour."""
        rgb = np.asarray(rgb)
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
            raise SmtlError(f"Colour is {rgb.dtype} of shape {rgb.shape}; give HxWx3 uint8 in RGB order.")
        height, width = rgb.shape[:2]
        if width * height > MAX_PIXELS:
            raise SmtlError(f"The image is {width}x{height}; the limit is 64 megapixels. Scale it down.")
        if stamp is not None and not math.isfinite(stamp):
            raise SmtlError(f"The stamp is {stamp}; give a time in seconds, or None.")
        depth_m = None if depth is None else _aligned(np.asarray(depth), width, height)
        return cls(rgb, depth_m, None if stamp is None else float(stamp), Intrinsics.of(intrinsics))

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.rgb.shape[1], self.rgb.shape[0]


def _aligned(depth: Array, width: int, height: int) -> Array:
    if depth.ndim == 3 and depth.shape[2] == 1:
        depth = depth[..., 0]
    if depth.ndim != 2 or depth.size == 0:
        raise SmtlError(f"Depth has shape {depth.shape}; give one channel, HxW.")
    depth_m = to_metres(depth)
    if depth.shape == (height, width):
        return depth_m
    if not math.isclose(depth.shape[1] / depth.shape[0], width / height, rel_tol=0.01):
        raise SmtlError(
            f"Depth is {depth.shape[1]}x{depth.shape[0]} and colour is {width}x{height}, so they do not "
            "show the same view. Use depth that is aligned (registered) to the colour image."
        )
    return cv2.resize(depth_m, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
