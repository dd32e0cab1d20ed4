"""Random changes to a training picture, made before the code that serving shares."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Box, Frame

# Cuts a changed copy of a region, and says how its content was turned.
Change = Callable[[Frame, Box, np.random.Generator], tuple[Frame, Array]]


@dataclass(frozen=True)
class Augmentation:
    """The bounds of the changes. Zoom and shift are shares of the region's size."""

    zoom: tuple[float, float] = (1.0, 1.0)
    shift: float = 0.0
    roll_deg: float = 0.0
    mirror: bool = False
    light: float = 0.0

    def __call__(self, frame: Frame, region: Box, rng: np.random.Generator) -> tuple[Frame, Array]:
        """Cut a changed copy of a region at its own scale; also return how its content was turned."""
        x0, y0, x1, y1 = region
        extent = np.array([x1 - x0, y1 - y0], np.float64)
        zoomed = extent * rng.uniform(*self.zoom) * rng.uniform(0.95, 1.05, 2)
        size = np.maximum(1, np.rint(zoomed)).astype(int)
        reach = np.maximum(self.shift * extent, (extent - size) / 2)
        centre = np.array([x0 + x1 - 1, y0 + y1 - 1]) / 2 + reach * rng.uniform(-1, 1, 2)
        roll = np.radians(rng.uniform(-self.roll_deg, self.roll_deg))
        turn = np.array([[np.cos(roll), -np.sin(roll), 0], [np.sin(roll), np.cos(roll), 0], [0, 0, 1]])
        linear = turn[:2, :2] * [-1 if self.mirror and rng.random() < 0.5 else 1, 1]
        warp = np.column_stack([linear, (size - 1) / 2 - linear @ centre])

        def cut(image: Array, interpolation: int) -> Array:
            return cv2.warpAffine(
                image, warp, size.tolist(), flags=interpolation, borderMode=cv2.BORDER_REPLICATE
            )

        # A linear warp would blur every training view, and none of the pictures served.
        rgb = cv2.LUT(cut(frame.rgb, cv2.INTER_CUBIC), _light_curves(self.light, rng))
        return Frame(rgb, None if frame.depth_m is None else cut(frame.depth_m, cv2.INTER_NEAREST)), turn


def unchanged(frame: Frame, region: Box, rng: np.random.Generator) -> tuple[Frame, Array]:
    """Cut a region as it is."""
    window = slice(region[1], region[3]), slice(region[0], region[2])
    return Frame(frame.rgb[window], None if frame.depth_m is None else frame.depth_m[window]), np.eye(3)


def mirrored(frame: Frame, region: Box, rng: np.random.Generator) -> tuple[Frame, Array]:
    """Cut a region's mirror image. No rotation describes it, so rotation tasks do not use it."""
    copy, turn = unchanged(frame, region, rng)
    return Frame(cv2.flip(copy.rgb, 1), None if copy.depth_m is None else cv2.flip(copy.depth_m, 1)), turn


def _light_curves(strength: float, rng: np.random.Generator) -> Array:
    gain, gamma = np.exp(rng.uniform(-strength, strength, 2))
    tint = np.exp(rng.uniform(-strength, strength, 3) / 4)
    curves = np.linspace(0, 1, 256)[:, None] ** gamma * gain * tint
    return np.asarray(np.rint(255 * np.minimum(curves, 1))[None], np.uint8)
