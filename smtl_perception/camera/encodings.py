"""A region of a frame as the three-channel picture that the network sees."""

from __future__ import annotations

from typing import Literal

import cv2

from smtl_perception.arrays import Array
from smtl_perception.camera.depth import surface_normals
from smtl_perception.camera.frame import Frame, Intrinsics
from smtl_perception.camera.regions import Box, resize
from smtl_perception.camera.surface_plus import surface_plus
from smtl_perception.errors import SmtlError

Encoding = Literal["colour", "normals", "surface_plus"]
DEPTH_ENCODINGS = frozenset({"normals", "surface_plus"})
# A region is stretched to the network's size directly or, as in the paper, by way of a thumbnail.
Crop = Literal["stretch", "thumbnail"]
THUMBNAIL = (100, 100)


def camera_of(frame: Frame, *, per_box: bool) -> Intrinsics:
    """Return the frame's intrinsics, or a guess: a small image of an object was cut from a VGA frame."""
    width, height = frame.size
    return frame.intrinsics or Intrinsics.nominal(max(width, 640) if per_box else width, height)


def encode(
    frame: Frame, region: Box, camera: Intrinsics, crop: Crop, encoding: Encoding, size: tuple[int, int]
) -> Array:
    """Return a region at `size` (width, height), as uint8."""
    window = slice(region[1], region[3]), slice(region[0], region[2])
    if encoding == "colour":
        picture = frame.rgb[window]
    elif frame.depth_m is None:
        raise SmtlError("This input needs depth, and the frame has none.")
    elif encoding == "normals":
        return surface_normals(frame.depth_m[window], size, (camera.fx, camera.fy))
    else:
        picture = surface_plus(frame.depth_m[window])
    return resize(resize(picture, THUMBNAIL, cv2.INTER_CUBIC) if crop == "thumbnail" else picture, size)
