"""Depth units and validity, decided here and nowhere else, and depth drawn as surface normals."""

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.regions import resize
from smtl_perception.errors import SmtlError

# Some drivers send this for "too far". Like 0, it is no reading.
OUT_OF_RANGE = 65535
_FARTHEST_M = 1000.0
_SMOOTHING_PX = 1.0


def to_metres(depth: Array) -> Array:
    """Convert uint16 millimetres or float metres to float32 metres, with 0 for no reading."""
    if depth.dtype.kind == "u" and depth.dtype.itemsize == 2:
        depth_m: Array = np.multiply(depth, np.float32(0.001), dtype=np.float32)
        depth_m[depth == OUT_OF_RANGE] = 0
        return depth_m
    if depth.dtype.kind == "f":
        return np.where((depth > 0) & (depth < _FARTHEST_M), depth, 0).astype(np.float32, copy=False)
    raise SmtlError(f"Depth is {depth.dtype}; give uint16 millimetres or float metres.")


def has_reading(depth_m: Array) -> bool:
    """Whether any pixel has a distance. One row nearly always tells."""
    return bool(depth_m[len(depth_m) // 2].max() > 0 or depth_m.max() > 0)


def surface_normals(depth_m: Array, size: tuple[int, int], focal_px: tuple[float, float]) -> Array:
    """Draw a depth map at `size` (width, height) as uint8 normals; where none is known, mid-grey."""
    height, width = depth_m.shape
    # Two readings each way for a pixel of the picture are enough.
    depth_m = depth_m[:: max(1, height // (2 * size[1])), :: max(1, width // (2 * size[0]))].copy()
    # Inverse depth is linear across a plane, so smoothing it keeps planes flat. Carrying the
    # validity mask through the same filters bridges small holes.
    valid = (depth_m > 0).astype(np.float32)
    inverse: Array = valid / np.maximum(depth_m, np.float32(1e-3))
    inverse, weight = (
        cv2.GaussianBlur(resize(plane, size), (5, 5), _SMOOTHING_PX, borderType=cv2.BORDER_REPLICATE)
        for plane in (inverse, valid)
    )
    inverse = inverse / np.maximum(weight, np.float32(1e-6))
    scale_x, scale_y = focal_px[0] * size[0] / width / 8, focal_px[1] * size[1] / height / 8
    across = cv2.Sobel(inverse, cv2.CV_32F, 1, 0, scale=scale_x, borderType=cv2.BORDER_REPLICATE)
    down = cv2.Sobel(inverse, cv2.CV_32F, 0, 1, scale=scale_y, borderType=cv2.BORDER_REPLICATE)
    length = np.sqrt(across * across + down * down + inverse * inverse) + np.float32(1e-9)
    gain = (cv2.erode(weight, np.ones((3, 3), np.uint8)) > 0.05) * np.float32(127) / length
    normals: Array = cv2.convertScaleAbs(cv2.merge([across * gain, down * gain, inverse * gain]), beta=128)
    return normals
