"""Daylight from the windows or lamplight from the ceiling, and what a camera makes of it."""

import cv2
import numpy as np
from numpy.random import Generator

from tools.flat.camera import Camera, Pose
from tools.flat.lighting import Light, develop
from tools.flat.shapes import Array

from .interior import LAMP_SPACING_M
from .plan import DEPTH_M, HALF_CORRIDOR_M

CLOUDY = Light(azimuth_deg=70, elevation_deg=30, brightness=1.1, warmth=-0.15)
LAMPS = Light(azimuth_deg=215, elevation_deg=65, brightness=1.1, warmth=0.9)
_STRIDE_PX = 4


def _world_points_m(depth_m: Array, camera: Camera, pose: Pose) -> Array:
    rows, columns = np.mgrid[: camera.height_px : _STRIDE_PX, : camera.width_px : _STRIDE_PX]
    rays = np.dstack([columns - camera.cx_px, rows - camera.cy_px, np.full(rows.shape, camera.focal_px)])
    view = pose.world_to_camera()
    return np.asarray((rays * depth_m[rows, columns, None] / camera.focal_px - view[:3, 3]) @ view[:3, :3])


def _illumination(points_m: Array, night: bool) -> Array:
    x_m, y_m, z_m = np.moveaxis(points_m, -1, 0)
    if not night:
        return np.asarray(0.7 + 0.6 * np.exp((np.abs(y_m) - HALF_CORRIDOR_M - DEPTH_M) / 2.5))
    # Lamps shine down in pools, and leave the top of the walls dim.
    pools = (2 + np.cos(np.pi * x_m / LAMP_SPACING_M * 1.3) + np.cos(2 * np.pi * y_m / LAMP_SPACING_M)) / 4
    return np.asarray((0.5 + 0.6 * pools) * (1 - 0.4 * np.clip(z_m - 1.4, 0, 1)))


def photograph(
    rgb: Array, depth_m: Array, camera: Camera, pose: Pose, turn_deg: float, night: bool, rng: Generator
) -> Array:
    """Light a raw rendering, and add exposure control, the blur of a turn between frames, and noise."""
    gain: Array = _illumination(_world_points_m(depth_m, camera, pose), night).astype(np.float32)
    gain = cv2.resize(gain, depth_m.shape[::-1])
    picture: Array = develop(rgb, depth_m, LAMPS if night else CLOUDY) * gain[..., None]
    # Exposure control makes up only part of a change in brightness.
    picture *= ((105 if night else 135) / max(picture.mean(), 1)) ** 0.6
    # The shutter is open for a larger share of a frame at night.
    smear_px = np.radians(abs(turn_deg)) * camera.focal_px * (0.1 if night else 0.03)
    picture = cv2.blur(picture, (min(1 + int(smear_px), camera.width_px // 32), 1))
    noise = rng.standard_normal(picture.shape, np.float32) * (6.0 if night else 1.5)
    return np.asarray(np.clip(picture + noise, 0, 255), np.uint8)
