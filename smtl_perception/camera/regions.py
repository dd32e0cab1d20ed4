"""Boxes, and resizing what they hold."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.errors import SmtlError

Box = tuple[int, int, int, int]
MAX_BOXES = 1000


def checked_boxes(boxes: Any, size: tuple[int, int]) -> list[Box]:
    """Round a caller's (x0, y0, x1, y1) boxes to pixels and clip them to an image of `size`."""
    try:
        corners = np.asarray(boxes, np.float64)
    except (TypeError, ValueError):
        corners = np.full(1, np.nan)
    if corners.size and (corners.ndim != 2 or corners.shape[1] != 4 or not np.isfinite(corners).all()):
        raise SmtlError("Boxes must be a list of (x0, y0, x1, y1), each four finite numbers in pixels.")
    if len(corners) > MAX_BOXES:
        raise SmtlError(f"There are {len(corners)} boxes; the limit is {MAX_BOXES} a frame.")
    checked = []
    for given in corners.reshape(-1, 4).tolist():
        box = _clipped([round(value) for value in given], size)
        if box[2] <= box[0] or box[3] <= box[1]:
            raise SmtlError(
                f"The box {tuple(given)} holds no pixel of the {size[0]}x{size[1]} image. "
                "Give (x0, y0, x1, y1) in pixels, with x0 < x1 and y0 < y1."
            )
        checked.append(box)
    return checked


def grown(box: Box, margin: float, size: tuple[int, int]) -> Box:
    """Add a share of the box's longer side all round, as far as the image reaches."""
    x0, y0, x1, y1 = box
    extra = math.ceil(margin * max(x1 - x0, y1 - y0))
    return _clipped((x0 - extra, y0 - extra, x1 + extra, y1 + extra), size)


def overlap(a: Sequence[float], b: Sequence[float]) -> float:
    """Return two boxes' intersection over their union."""
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def most_central(boxes: Iterable[Box], size: tuple[int, int]) -> Box | None:
    """Return the box whose centre is nearest to the middle of an image of `size`."""
    width, height = size
    return min(
        boxes, key=lambda box: math.hypot(box[0] + box[2] - width, box[1] + box[3] - height), default=None
    )


def resize(image: Array, size: tuple[int, int], interpolation: int = cv2.INTER_LINEAR) -> Array:
    """Resize without aliasing. Halvings and one last step are far quicker than area sampling."""
    while True:
        now = image.shape[1], image.shape[0]
        half = [side // 2 if side >= 2 * wanted else side for side, wanted in zip(now, size, strict=True)]
        if tuple(half) in (now, size):
            return cv2.resize(image, size, interpolation=interpolation)
        image = cv2.resize(image, half, interpolation=cv2.INTER_LINEAR)


def _clipped(box: Sequence[int], size: tuple[int, int]) -> Box:
    return max(box[0], 0), max(box[1], 0), min(box[2], size[0]), min(box[3], size[1])
