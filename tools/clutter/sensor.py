"""The faults of real RGB-D cameras, drawn anew each time that a rendering is learned from."""

import cv2
import numpy as np

from smtl_perception.arrays import Array
from tools.clutter.tracer import HEIGHT, SURFACE, WIDTH

_ROWS, _COLUMNS = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
_WHITE_NOISE = np.random.default_rng(0).standard_normal((1024, 1024), np.float32)
_SQUARE = np.ones((3, 3), np.uint8)


def noisy_colour(rng: np.random.Generator, rgb: Array) -> Array:
    """Change the white balance, exposure and contrast, shade unevenly, blur, and add noise."""
    if rng.random() < 0.15:
        return rgb.copy()
    gains = np.exp(rng.normal(0, 0.1, 3) + rng.normal(-0.05, 0.3))
    saturation, order = rng.uniform(0.5, 1.2), rng.permutation(3) if rng.random() < 0.3 else np.arange(3)
    mixing = (saturation * np.eye(3)[order] + (1 - saturation) / 3) * gains[:, None]
    colour = cv2.transform(rgb.astype(np.float32), mixing.astype(np.float32))
    shading = 1 + _noise(rng, rng.uniform(25, 120)) * rng.uniform(0, 0.25)
    colour = cv2.GaussianBlur(colour * cv2.merge([shading] * 3), (3, 3), rng.uniform(0.1, 0.7))
    colour = colour + cv2.merge([_noise(rng) for _ in range(3)]) * np.float32(4 * rng.random() ** 2)
    curve = 255 * (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.25))
    return cv2.LUT(cv2.convertScaleAbs(np.maximum(colour, 0)), curve.astype(np.uint8))


def glare(rng: np.random.Generator, rgb: Array, depth_m: Array) -> None:
    """Make a hole in the depth, in place, where the colour is either burnt out or unchanged."""
    centre, sides = rng.uniform(0, (WIDTH, HEIGHT)), rng.uniform(4, 24, 2)
    spot = cv2.ellipse(
        np.zeros((HEIGHT, WIDTH), np.uint8),
        (centre.tolist(), sides.tolist(), rng.uniform(0, 180)),
        (255,),
        -1,
    )
    depth_m[spot > 0] = 0
    if rng.random() < 0.5:
        cv2.add(rgb, cv2.merge([cv2.GaussianBlur(spot, (0, 0), rng.uniform(0.5, 4))] * 3), rgb)


def noisy_depth(
    rng: np.random.Generator, depth_m: Array, echo: Array, labels: Array, focal_cells: float
) -> Array:
    """Misalign, smear and disturb depth, and lose it where a depth camera does."""
    if rng.random() < 0.15:
        depth_m = depth_m * (depth_m < rng.uniform(1, 12))
        return np.asarray(depth_m * (1 + _noise(rng) * np.float32(0.002 * rng.random())))
    lost = _lost(rng, depth_m, echo, focal_cells)
    if rng.random() < 0.08 and (on_surface := depth_m[labels == SURFACE]).size:
        lost |= (depth_m > np.quantile(on_surface[::7], rng.uniform(0.6, 1))) | (
            (labels == 0) & (rng.random() < 0.5)
        )
    if rng.random() < 0.3:
        # Stereo matching smears edges.
        smeared = cv2.GaussianBlur(depth_m, (5, 5), rng.uniform(0.6, 1.6))
        depth_m = np.where(np.abs(smeared - depth_m) < rng.uniform(0.01, 0.06), smeared, depth_m)
    wobble = _noise(rng) * (0.002 * rng.random()) + _noise(rng, rng.uniform(2, 10)) * (
        0.004 * rng.random() ** 2
    )
    depth_m = depth_m + wobble * np.minimum(depth_m * depth_m + 0.2, 10)
    if rng.random() < 0.5:
        disparity_step = rng.uniform(0.001, 0.003)
        depth_m = 1 / (np.rint(1 / (np.maximum(depth_m, 0.05) * disparity_step)).clip(1) * disparity_step)
    raggedness = rng.uniform(0, 0.5)
    across, down = (place + _noise(rng, 2) * raggedness + rng.normal(0, 0.6) for place in (_COLUMNS, _ROWS))
    return cv2.remap(np.where(lost, 0, depth_m).astype(np.float32), across, down, cv2.INTER_NEAREST)


def _lost(rng: np.random.Generator, depth_m: Array, echo: Array, focal_cells: float) -> Array:
    """Mark glancing, dark and shiny surfaces, edges, the projector's shadows, borders and the far end."""
    severity = rng.random() ** 1.5
    patches = _noise(rng, rng.uniform(1, 4)) * 0.05 + _noise(rng, rng.uniform(8, 40)) * (0.15 * severity)
    lost = (echo / np.float32(255) + patches < 0.08 + 0.3 * severity) | (depth_m == 0)
    lost |= (depth_m > rng.uniform(1.3, 8)) | (depth_m < rng.uniform(0.1, 0.35))
    if rng.random() < 0.5:
        steps = cv2.morphologyEx(depth_m, cv2.MORPH_GRADIENT, _SQUARE[: rng.integers(2, 4), :2])
        lost |= steps > depth_m * (rng.uniform(0.04, 0.12) + patches / 2)
    # A point is in shadow if another one lies before it in the projector's own picture.
    side = np.s_[:, :: rng.choice([-1, 1])]
    projected = _COLUMNS - np.float32(focal_cells * rng.uniform(0, 0.09)) / np.maximum(depth_m[side], 0.2)
    lost[side] |= projected < np.maximum.accumulate(projected, axis=1) - 0.3
    if rng.random() < 0.5:
        top, bottom, left, right = rng.integers(0, 13, 4) * (rng.random(4) < 0.6)
        lost[:top] = lost[HEIGHT - bottom :] = lost[:, :left] = lost[:, WIDTH - right :] = True
    return np.asarray(lost)


def _noise(rng: np.random.Generator, grain_cells: float = 1.0) -> Array:
    """Return noise of deviation about 1, which is smooth over `grain_cells`."""
    top, left = rng.integers(len(_WHITE_NOISE) - WIDTH - 1, size=2)
    coarse = _WHITE_NOISE[
        top : top + int(HEIGHT / grain_cells) + 1, left : left + int(WIDTH / grain_cells) + 1
    ]
    return (
        coarse[:HEIGHT, :WIDTH] if grain_cells == 1 else cv2.resize(coarse, (WIDTH, HEIGHT)) * np.float32(1.4)
    )
