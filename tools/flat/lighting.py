"""Lights, and the shading that TinyRenderer's single directional light leaves out."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from .shapes import Array


@dataclass(frozen=True)
class Light:
    """A distant light; `warmth` runs from 0 for daylight to 1 for lamplight."""

    azimuth_deg: float
    elevation_deg: float
    brightness: float
    warmth: float

    def direction(self) -> list[float]:
        """Return the unit vector towards the light."""
        azimuth, elevation = np.radians([self.azimuth_deg, self.elevation_deg])
        return [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]


DAY = Light(azimuth_deg=140, elevation_deg=50, brightness=1.2, warmth=0.0)
EVENING = Light(azimuth_deg=215, elevation_deg=35, brightness=1.08, warmth=0.8)


def random_light(rng: Generator) -> Light:
    """Draw a light from a range that holds both DAY and EVENING."""
    return Light(*rng.uniform((80, 25, 0.85, -0.2), (280, 65, 1.28, 1.1)))


def develop(rgb: Array, depth_m: Array, light: Light) -> Array:
    """Add the light's colour, soft shade in corners and a lens's slight blur to a raw rendering."""
    height_px, width_px = depth_m.shape
    # Inverse depth is linear across a plane, so it departs from its local mean only at creases and edges.
    hollow = cv2.blur(1 / depth_m, (width_px // 48 * 2 + 1,) * 2) * depth_m - 1
    shade = 1 - np.clip(hollow * 6, 0, 0.16)
    # Lamplight does not reach as far as daylight.
    shade = shade / (1 + (0.015 + 0.03 * light.warmth) * depth_m)
    shade = cv2.GaussianBlur(shade.astype(np.float32), (0, 0), height_px / 180)
    tint = light.brightness * (1 + light.warmth * np.array([0.06, -0.08, -0.26]))
    lit = cv2.multiply(rgb, cv2.merge([shade * float(gain) for gain in tint]), dtype=cv2.CV_8U)
    return np.asarray(cv2.GaussianBlur(lit, (3, 3), 0.6))
