"""A region of a frame as the three-channel picture that the network sees."""

from __future__ import annotations

from typing import Literal

from smtl_perception.arrays import Array
from smtl_perception.camera.depth import surface_normals
from smtl_perception.camera.frame import Frame, Intrinsics
from smtl_perception.camera.regions import Box, resize
from smtl_perception.errors import SmtlError

Encoding = Literal["colour", "normals"]
DEPTH_ENCODINGS = frozenset({"normals"})


def camera_of(frame: Frame, *, per_box: bool) -> Intrinsics:
    """Return the frame's intrinsics, or a guess: a small image of an object was cut from a VGA frame."""
    width, height = frame.size
    return frame.intrinsics or Intrinsics.nominal(max(width, 640) if per_box else width, height)


def encode(frame: Frame, region: Box, encoding: Encoding, size: tuple[int, int], camera: Intrinsics) -> Array:
    """Stretch a region to `size` (width, height), as uint8."""
    x0, y0, x1, y1 = region
    if encoding == "colour":
        return resize(frame.rgb[y0:y1, x0:x1], size)
    if frame.depth_m is None:
        raise SmtlError("This input needs depth, and the frame has none.")
    return surface_normals(frame.depth_m[y0:y1, x0:x1], size, (camera.fx, camera.fy))
