"""The camera model, and how it follows from a `camera_info` or a ROS calibration file."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.lens import MOST_COEFFICIENTS, Lens, quarter_turn
from smtl_perception.errors import SmtlError

__all__ = ["CameraInfo", "Intrinsics", "Lens", "is_rectified", "quarter_turn"]

# Without calibration, a camera is taken to be 61 degrees wide, as RGB-D cameras roughly are.
_FOCAL_PER_WIDTH = 0.85
# A pinhole that is 169 degrees wide, and one that is half a degree wide.
_PLAUSIBLE_FOCAL_PER_WIDTH = (0.05, 100.0)
_MOST_PIXEL_ASPECT = 4.0
_RECTIFIED = re.compile(r"(?<![a-z])(rect(ified)?|undistorted)(?![a-z])")
_MODEL_NAMES = {"": "plumb_bob", "none": "plumb_bob", "fisheye": "equidistant"}
# A RealSense Viewer recording has librealsense's names.
_MODEL_NAMES |= {f"{kind}brown conrady": "plumb_bob" for kind in ("", "modified ", "inverse ")}
_MODEL_NAMES |= {"kannala brandt4": "equidistant"}


def is_rectified(topic: str) -> bool:
    """Whether a topic's name says that its images are rectified, as `image_rect` and `rect/image` do."""
    return bool(_RECTIFIED.search(topic.lower()))


@dataclass(frozen=True)
class Intrinsics:
    """How an image's pixels map to rays in the optical frame. Without a `lens`, the camera is a pinhole."""

    fx: float
    fy: float
    cx: float
    cy: float
    lens: Lens | None = None

    @classmethod
    def of(cls, values: Any, size: tuple[int, int] | None = None) -> Intrinsics | None:
        """Read a 3x3 matrix, (fx, fy, cx, cy), or the CameraInfo of a raw image. None means uncalibrated."""
        if values is None or isinstance(values, Intrinsics):
            return values
        if hasattr(values, "k") or hasattr(values, "K"):
            info = values if isinstance(values, CameraInfo) else CameraInfo.of(values)
            return info.intrinsics(size or info.image_size) if any(info.k + info.p) else None
        try:
            k = np.asarray(values, np.float64).ravel()
        except (TypeError, ValueError):
            k = np.empty(0)
        if k.size == 9:
            k = k[[0, 4, 2, 5]]
        if k.size == 4 and k[0] == 0:
            return None
        if k.size != 4 or not np.isfinite(k).all() or min(k[:2]) <= 0:
            raise SmtlError(
                "Intrinsics must be a CameraInfo, a 3x3 camera matrix or (fx, fy, cx, cy), with fx and fy "
                "above 0."
            )
        fx, fy, cx, cy = k.tolist()
        return cls(fx, fy, cx, cy)

    @classmethod
    def nominal(cls, width: int, height: int) -> Intrinsics:
        """Guess the camera that took a whole frame."""
        focal_px = _FOCAL_PER_WIDTH * max(width, height)
        return cls(focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)

    def __iter__(self) -> Iterator[float]:
        """Yield fx, fy, cx and cy."""
        return iter((self.fx, self.fy, self.cx, self.cy))

    def rays(self, pixels: Any) -> Array:
        """Return the ray through each (x, y) on the last axis. A pixel's depth times its ray is its point."""
        normalised = (np.asarray(pixels, np.float64) - (self.cx, self.cy)) / (self.fx, self.fy)
        if self.lens is None or not normalised.size:
            return np.concatenate([normalised, np.ones_like(normalised[..., :1])], axis=-1)
        return self.lens.rays(normalised.reshape(-1, 2)).reshape(*normalised.shape[:-1], 3)

    def pixels(self, points: Any) -> Array:
        """Return the (x, y) at which each point or ray on the last axis is seen."""
        points = np.asarray(points, np.float64)
        if self.lens is None or not points.size:
            normalised = points[..., :2] / points[..., 2:]
        else:
            normalised = self.lens.project(points.reshape(-1, 3)).reshape(*points.shape[:-1], 2)
        pixels: Array = normalised * (self.fx, self.fy) + (self.cx, self.cy)
        return pixels

    def ray_grid(self, columns: range, rows: range) -> Array:
        """Return the 3xHxW float32 rays through a grid of pixels. The array is cached, and so read-only."""
        return _ray_grid(self, columns, rows)

    def jacobian_at(self, pixel: Any) -> Array:
        """Return the 2x2 change in pixels for a change in a ray's x / z and y / z."""
        rays = self.rays(np.add(pixel, [[0.5, 0], [0, 0.5], [-0.5, 0], [0, -0.5]]))
        slopes = rays[:, :2] / rays[:, 2:]
        if not self.sees(pixel):
            return np.diag([self.fx, self.fy])
        return np.linalg.inv((slopes[:2] - slopes[2:]).T)

    def focal_at(self, pixel: Any) -> tuple[float, float]:
        """Return the focal lengths of the pinhole that has this camera's scale at a pixel."""
        if self.lens is None:
            return self.fx, self.fy
        across, down = np.diag(self.jacobian_at(pixel)).tolist()
        return across, down

    def sees(self, pixels: Any) -> Array:
        """Tell the pixels that have a ray from those beyond the reach of the lens's model."""
        is_seen: Array = np.abs(self.pixels(self.rays(pixels)) - pixels).max(axis=-1) < 0.1
        return is_seen

    def scaled(self, across: float, down: float) -> Intrinsics:
        """Return the model of the image after it is resized by these factors."""
        if across == down == 1:
            return self
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return Intrinsics(self.fx * across, self.fy * down, cx, cy, self.lens)

    def turned(self, quarter_turns: int, size: tuple[int, int]) -> Intrinsics:
        """Return the model of `np.rot90(image, quarter_turns)`, for an image of `size` before the turn."""
        (fx, fy, cx, cy), (width, height) = self, size
        for _ in range(quarter_turns % 4):
            fx, fy, cx, cy, width, height = fy, fx, cy, width - 1 - cx, height, width
        return Intrinsics(fx, fy, cx, cy, self.lens and self.lens.turned(quarter_turns))


# A frame needs a few grids of the whole image, and one for each of its boxes.
@lru_cache(maxsize=48)
def _ray_grid(camera: Intrinsics, columns: range, rows: range) -> Array:
    x, y = (np.arange(axis.start, axis.stop, axis.step, dtype=np.float32) for axis in (columns, rows))
    grid = np.ones((3, len(y), len(x)), np.float32)
    if camera.lens is None:
        grid[0], grid[1] = (x - camera.cx) / camera.fx, ((y - camera.cy) / camera.fy)[:, None]
    else:
        grid[:] = np.moveaxis(camera.rays(np.stack(np.meshgrid(x, y), axis=-1)), -1, 0)
    grid.flags.writeable = False
    return grid


@dataclass(frozen=True)
class CameraInfo:
    """The fields of a `camera_info`. The matrices describe the whole sensor, before `roi` and `binning`."""

    size: tuple[int, int]
    k: tuple[float, ...]
    model: str = ""
    d: tuple[float, ...] = ()
    r: tuple[float, ...] = ()
    p: tuple[float, ...] = ()
    binning: tuple[int, int] = (1, 1)
    # x, y, width and height
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)

    @classmethod
    def of(cls, message: Any) -> CameraInfo:
        """Read a CameraInfo message. ROS 1 spells the matrices in capitals."""
        k, d, r, p = (_floats(getattr(message, x if hasattr(message, "k") else x.upper())) for x in "kdrp")
        roi = message.roi.x_offset, message.roi.y_offset, message.roi.width, message.roi.height
        binning = message.binning_x or 1, message.binning_y or 1
        return cls((message.width, message.height), k, message.distortion_model, d, r, p, binning, roi)

    @classmethod
    def from_yaml(cls, fields: Any) -> CameraInfo:
        """Read the parsed fields of a file that ROS's `camera_calibration` wrote."""
        required = ("image_width", "image_height", "camera_matrix")
        if missing := [name for name in required if not isinstance(fields, Mapping) or name not in fields]:
            raise SmtlError(f"It is not a ROS calibration file: it has no {', '.join(missing)}.")

        def numbers(name: str, *counts: int) -> tuple[float, ...]:
            values = () if fields.get(name) is None else fields[name]
            try:
                values = _floats(values["data"] if isinstance(values, Mapping) else values)
            except (KeyError, TypeError, ValueError, OverflowError):
                values = (math.nan,)
            if (counts and len(values) not in counts) or not np.isfinite(values).all():
                raise SmtlError(f"Its {name} must hold {counts[0] if counts else 'only'} finite number(s).")
            return tuple(values)

        size = int(numbers("image_width", 1)[0]), int(numbers("image_height", 1)[0])
        model, d = str(fields.get("distortion_model") or ""), numbers("distortion_coefficients")
        r, p = numbers("rectification_matrix", 9, 0), numbers("projection_matrix", 12, 0)
        if not 0 < min(size) <= max(size) < 2**32:
            raise SmtlError("Its image_width and image_height must be an image's size in pixels.")
        return cls(size, numbers("camera_matrix", 9), model, d, r, p)

    @property
    def image_size(self) -> tuple[int, int]:
        """The size of the raw image that is described, after `roi` and `binning`."""
        width, height = self.roi[2:] if all(self.roi[2:]) else self.size
        return width // self.binning[0], height // self.binning[1]

    def intrinsics(self, size: tuple[int, int], rectified: bool = False) -> Intrinsics:
        """Return the model of an image of `size`, or say why this calibration cannot be that image's."""
        return _intrinsics(self, size, rectified)


def _floats(values: Any) -> tuple[float, ...]:
    return tuple(np.asarray(values, np.float64).ravel().tolist())


@lru_cache(maxsize=16)
def _intrinsics(info: CameraInfo, size: tuple[int, int], rectified: bool) -> Intrinsics:
    full_size = info.size if all(info.size) else (size[0] * info.binning[0], size[1] * info.binning[1])
    # Some drivers fill in only one of the two matrices. Without K and D, no raw image is described.
    rectified = rectified or not any(info.k + info.d)
    uses_p = any(info.p) and (rectified or not any(info.k))
    camera = _pinhole("P" if uses_p else "K", info.p if uses_p else info.k, full_size)
    camera = replace(camera, lens=_rectification(info) if rectified or uses_p else _distortion(info))

    left, top, width, height = info.roi
    # Against REP 104, some drivers give the image's own size and matrices, and the roi as a remark.
    is_cropped = width and height and left + width <= full_size[0] and top + height <= full_size[1]
    if not is_cropped or size == full_size:
        left, top, (width, height) = 0, 0, full_size
    fx, fy, cx, cy = camera.fx, camera.fy, camera.cx - left, camera.cy - top
    # As in image_geometry, the raw roi shifts P too, and binning divides the matrix.
    for step_x, step_y in (info.binning, (1, 1)):
        binned = Intrinsics(fx / step_x, fy / step_y, cx / step_x, cy / step_y, camera.lens)
        if (width // step_x, height // step_y) == size:
            return _with_checked_lens(binned, size)
        across, down = size[0] * step_x / width, size[1] * step_y / height
        if math.isclose(across, down, rel_tol=0.01) and size != (width, height):
            return _with_checked_lens(binned.scaled(across, down), size)
    described = "x".join(map(str, info.image_size))
    raise SmtlError(
        f"It describes a {described} image, and this one is {size[0]}x{size[1]}. Use this image's own."
    )


def _with_checked_lens(camera: Intrinsics, size: tuple[int, int]) -> Intrinsics:
    middle = np.multiply(size, [(0.35, 0.35), (0.35, 0.65), (0.65, 0.35), (0.65, 0.65)])
    if not camera.sees(middle).all():
        raise SmtlError("Its D is impossible: it folds the middle of the image over. Calibrate the camera.")
    return camera


def _pinhole(name: str, matrix: tuple[float, ...], size: tuple[int, int]) -> Intrinsics:
    if not any(matrix) or matrix[0] == 0:
        raise SmtlError("Its matrix is zero, so the camera is not calibrated. Calibrate it to get positions.")
    (fx, _, cx), (_, fy, cy) = np.reshape(matrix, (3, -1))[:2, :3].tolist()
    least_px, most_px = (share * max(size) for share in _PLAUSIBLE_FOCAL_PER_WIDTH)
    has_focus = all(least_px <= focal_px <= most_px for focal_px in (fx, fy))
    if not has_focus or max(fx / fy, fy / fx) > _MOST_PIXEL_ASPECT:
        raise SmtlError(
            f"Its {name} has the focal lengths {fx:g} and {fy:g}, which are impossible for "
            f"{size[0]}x{size[1]} pixels. Calibrate the camera."
        )
    # A cropped image's principal point may lie outside it, but not by more than a focal length.
    is_near = -fx < cx < size[0] + fx and -fy < cy < size[1] + fy
    is_unset = 0 <= cx <= 1 and 0 <= cy <= 1
    is_of_larger_image = min(cx / size[0], cy / size[1]) > 0.7 and max(cx / size[0], cy / size[1]) > 0.9
    if not is_near or is_unset or is_of_larger_image:
        raise SmtlError(
            f"Its {name} has the principal point ({cx:g}, {cy:g}), which is impossible for "
            f"{size[0]}x{size[1]} pixels. Calibrate the camera."
        )
    return Intrinsics(fx, fy, cx, cy)


def _distortion(info: CameraInfo) -> Lens | None:
    name = info.model.strip().lower()
    model, coefficients = _MODEL_NAMES.get(name, name), _floats(np.trim_zeros(np.array(info.d), "b"))
    # With no coefficients, an equidistant lens is still no pinhole.
    if not coefficients and model != "equidistant":
        return None
    if model not in MOST_COEFFICIENTS:
        raise SmtlError(
            f"Its distortion model {info.model!r} is not one of {', '.join(MOST_COEFFICIENTS)}. "
            "Use the rectified image."
        )
    if len(coefficients) > MOST_COEFFICIENTS[model] or not np.isfinite(coefficients).all():
        raise SmtlError(f"Its D must hold at most {MOST_COEFFICIENTS[model]} finite numbers for {model}.")
    return Lens(model, coefficients)


def _rectification(info: CameraInfo) -> Lens | None:
    if not any(info.r) or np.allclose(info.r, np.eye(3).ravel(), atol=1e-6):
        return None
    rotation = np.reshape(info.r, (3, 3))
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01) or rotation[2, 2] <= 0:
        raise SmtlError("Its R is not a rectifying rotation. Calibrate the camera.")
    return Lens(rectification=info.r)
