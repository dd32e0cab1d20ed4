"""Depth units and validity, decided here and nowhere else, and depth drawn as surface normals."""

import math
from functools import lru_cache

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.calibration import Intrinsics
from smtl_perception.camera.regions import resize
from smtl_perception.errors import SmtlError

# Some drivers send this for "too far". Like 0, it is no reading.
OUT_OF_RANGE = 65535
_FARTHEST_M = 1000.0
_SMOOTHING_PX = 1.0
# No depth camera measures a whole scene that is nearer or farther.
_PLAUSIBLE_M = (0.05, 50.0)
_SAMPLES_PER_SIDE = 32
_LENS_STEP_PX = 4


def to_metres(depth: Array, unit_m: float | None = None) -> Array:
    """Convert to float32 metres, with 0 for no reading. With no unit, uint16 is mm and float is metres."""
    if depth.dtype.kind == "u" and depth.dtype.itemsize == 2:
        depth_m: Array = np.multiply(depth, np.float32(unit_m or 0.001), dtype=np.float32)
        depth_m[depth == OUT_OF_RANGE] = 0
        return depth_m
    if depth.dtype.kind == "f":
        depth = np.multiply(depth, np.float32(unit_m), dtype=np.float32) if unit_m else depth
        return np.where((depth > 0) & (depth < _FARTHEST_M), depth, 0).astype(np.float32, copy=False)
    raise SmtlError(f"Depth is {depth.dtype}; give uint16 millimetres or float metres.")


def unit_problem(depth: Array, unit_m: float | None = None) -> str:
    """Say why depth cannot be in its unit, if it cannot. It takes the values as they were sent."""
    step = max(1, min(depth.shape) // _SAMPLES_PER_SIDE)
    values = depth[::step, ::step]
    values = np.sort(values[(values > 0) & (values < np.float32(OUT_OF_RANGE))])
    if not values.size:
        return ""
    is_float = depth.dtype.kind == "f"
    read_as_m = unit_m or (1.0 if is_float else 0.001)
    # A simulator draws the sky at its far plane, and a gripper may be next to the lens.
    near_m, median_m, far_m = (float(values[int(x * values.size)]) * read_as_m for x in (0.05, 0.5, 0.95))
    if near_m <= _PLAUSIBLE_M[1] and far_m >= _PLAUSIBLE_M[0]:
        return ""
    default = "Float depth is read as metres" if is_float else "16-bit depth is read as millimetres"
    reading = f"Its unit is taken to be {unit_m:g} m" if unit_m else default
    return (
        f"Its median is {median_m:.3f} m, which is implausible. {reading}; set depth_unit_m to the metres "
        "per value (0.001 for millimetres)."
    )


def scaled_to(depth_m: Array, size: tuple[int, int]) -> Array:
    """Scale depth that shows the same view as the colour to the colour's size."""
    (height, width) = depth_m.shape
    if (width, height) == size:
        return depth_m
    if not math.isclose(width / height, size[0] / size[1], rel_tol=0.01):
        raise SmtlError(
            f"Depth is {width}x{height} and colour is {size[0]}x{size[1]}, so they do not "
            "show the same view. Use depth that is aligned (registered) to the colour image (RealSense: "
            "align_depth.enable, Orbbec: depth_registration)."
        )
    return cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT)


def within_lens(depth_m: Array, camera: Intrinsics | None) -> Array:
    """Leave out the readings beyond the reach of the lens's model, as in a fisheye's corners."""
    if camera is None or camera.lens is None:
        return depth_m
    has_ray = _pixels_with_rays(camera, *depth_m.shape)
    return depth_m if has_ray is None else depth_m * has_ray


@lru_cache(maxsize=4)
def _pixels_with_rays(camera: Intrinsics, height: int, width: int) -> Array | None:
    axes = (np.linspace(0, side - 1, side // _LENS_STEP_PX + 2) for side in (width, height))
    has_ray = camera.sees(np.stack(np.meshgrid(*axes), axis=-1))
    if has_ray.all():
        return None
    inner = cv2.erode(has_ray.view(np.uint8), np.ones((3, 3), np.uint8))
    return cv2.resize(inner, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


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
