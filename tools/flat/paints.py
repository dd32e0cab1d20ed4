"""Colours and procedural textures, as RGB from 0 to 1."""

import colorsys

import cv2
import numpy as np
from numpy.random import Generator

from .shapes import Array

WHITE, BLACK, STEEL = (0.93, 0.93, 0.9), (0.1, 0.1, 0.12), (0.62, 0.65, 0.68)
SIZE_PX = 128


def hsv(hue: float, saturation: float, value: float) -> Array:
    """Return a colour; the hue wraps at 1."""
    return np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value))


def timber(rng: Generator) -> Array:
    """Return a wood colour, between walnut and pine."""
    return hsv(rng.uniform(0.06, 0.1), rng.uniform(0.35, 0.6), rng.uniform(0.45, 0.85))


def _noise(rng: Generator, rows: int, columns: int) -> Array:
    return np.asarray(cv2.resize(rng.random((rows, columns)), (SIZE_PX, SIZE_PX)))


def pattern(name: str, ground: Array, figure: Array, rng: Generator) -> Array:
    """Draw one square metre of a repeating pattern."""
    y, x = np.mgrid[:SIZE_PX, :SIZE_PX] / SIZE_PX
    repeats = rng.integers(3, 6)
    u, v = x * repeats % 1, y * repeats % 1
    shares = {
        "plaster": 0.2 * _noise(rng, 24, 24),
        "carpet": 0.5 * _noise(rng, 40, 40),
        "stripes": u < 0.4,
        "dots": np.hypot(u - 0.5, v - 0.5) < 0.2,
        "diamonds": np.abs(np.abs(u - 0.5) + np.abs(v - 0.5) - 0.5) < 0.08,
        "tiles": (u < 0.08) | (v < 0.08),
        "checks": (x * 4 // 1 + y * 4 // 1) % 2,
        "planks": 0.6 * rng.random(8)[(y * 8).astype(int)]
        + 0.35 * _noise(rng, 48, 3)
        + 0.4 * (y * 8 % 1 == 0),
    }
    # TinyRenderer does not filter textures, so hard edges would sparkle in the distance.
    share = cv2.GaussianBlur(shares[name].astype(float), (0, 0), 0.8)[..., None]
    return np.asarray(ground + share * (figure - ground))


def landscape(rng: Generator, sky_hue: float, land_hue: float) -> Array:
    """Draw hills under a sky, for windows, paintings and screens."""
    y, x = np.mgrid[:SIZE_PX, :SIZE_PX] / SIZE_PX
    picture = 1 - (1 - hsv(sky_hue, 0.55, 1)) * (1 - y[..., None])
    for layer in range(3):
        ridge = 0.5 + 0.15 * layer + 0.08 * np.sin(x * rng.uniform(4, 9) + rng.uniform(0, 6))
        picture[y > ridge] = hsv(land_hue + 0.03 * layer, 0.35 + 0.15 * layer, 0.8 - 0.17 * layer)
    return np.asarray(picture)
