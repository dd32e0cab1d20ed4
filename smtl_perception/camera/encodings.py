"""A region of a frame as the three-channel picture that the network sees."""

from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.calibration import Intrinsics
from smtl_perception.camera.depth import surface_normals
from smtl_perception.camera.frame import Frame
from smtl_perception.camera.geometry import centre_of, shear_at
from smtl_perception.camera.regions import Box, resize
from smtl_perception.camera.surface_plus import surface_plus
from smtl_perception.errors import SmtlError

Encoding = Literal["colour", "normals", "surface_plus"]
DEPTH_ENCODINGS = frozenset({"normals", "surface_plus"})
# A region is stretched to the network's size directly or, as in the paper, by way of a thumbnail.
Crop = Literal["stretch", "thumbnail"]
THUMBNAIL = (100, 100)
_LEAST_SHEAR = 0.01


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
        if (shear := _shear(frame, region, crop)) is not None:
            scale = np.divide(size, picture.shape[1::-1])
            return _warped(
                resize(picture, size), shear * scale[:, None] / scale, (0, 0, *size), cv2.INTER_LINEAR
            )
    elif frame.depth_m is None:
        raise SmtlError("This input needs depth, and the frame has none.")
    elif encoding == "normals":
        return surface_normals(frame.depth_m[window], size, camera.focal_at(centre_of(region)))
    else:
        picture = surface_plus(frame.depth_m[window])
    return resize(resize(picture, THUMBNAIL, cv2.INTER_CUBIC) if crop == "thumbnail" else picture, size)


def unsheared(frame: Frame, region: Box, crop: Crop) -> Frame:
    """Return a frame whose colours round a region are upright as `encode` makes them, to cut copies from."""
    shear = _shear(frame, region, crop)
    return frame if shear is None else replace(frame, rgb=_warped(frame.rgb, shear, region, cv2.INTER_CUBIC))


def _shear(frame: Frame, region: Box, crop: Crop) -> Array | None:
    """Return the lens's shear of a region, if it is to be undone. Near a corner it looks like a turn."""
    if frame.intrinsics is None or crop != "stretch" or region == (0, 0, *frame.size):
        return None
    shear = shear_at(region, frame.intrinsics)
    largest = abs(shear[0, 1]) if frame.intrinsics.lens is None else np.abs(shear - np.eye(2)).max()
    return shear if largest >= _LEAST_SHEAR else None


def _warped(picture: Array, shear: Array, about: Box, interpolation: int) -> Array:
    centre = (np.add(about[:2], about[2:]) - 1) / 2
    warp, flags = np.column_stack([shear, centre - shear @ centre]), interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, warp, picture.shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
