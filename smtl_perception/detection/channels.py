"""The segmentation network's input, made in the same way for training and for a camera's frame."""

from __future__ import annotations

import cv2
import numpy as np

from smtl_perception.arrays import Array

# The last two stay empty, because ONNX Runtime's quick int8 kernels want channels in fours.
CHANNELS = 12
COLOUR, HAS_DEPTH, DISTANCE = slice(0, 3), 3, 8
# The network halves its input four times.
STRIDE_CELLS = 16
# The sides of the windows that relief is measured in, and the heights at which it is half saturated.
_RELIEF = ((5, 0.005), (21, 0.02))
_DARKEST_MEAN = 8.0
_USUAL_CELL_M = 0.007
_CONTRAST_WINDOW, _HALF_CONTRAST = (9, 9), 0.1
_LEVELS, _CHANNEL_MEAN = np.arange(256, dtype=np.float32), np.full((1, 3), 1 / 3)


def network_input(rgb: Array, depth_m: Array, cell_radians: float) -> Array:
    """Return CHANNELS x H x W numbers round zero, padded to the stride, for a grid's colour and depth.

    They are the colour relative to the picture's mean, whether there is depth, the relief at two scales, the
    slope across and down, the size of a cell, and the local contrast in colour.
    """
    rows, columns = depth_m.shape
    padded = np.zeros((CHANNELS, rows + -rows % STRIDE_CELLS, columns + -columns % STRIDE_CELLS), np.float32)
    channels = padded[:, :rows, :columns]
    mean = max(sum(cv2.mean(rgb)) / 3, _DARKEST_MEAN)
    levels = 2 * (np.sqrt(_LEVELS / np.float32(mean)) - 1)
    for channel, plane in zip(channels, cv2.split(rgb), strict=False):
        channel[:] = cv2.LUT(plane, levels)

    # A pen or a fork is thinner than the network's first layer, and shows only against its surroundings.
    difference = cv2.transform(cv2.absdiff(rgb, cv2.blur(rgb, _CONTRAST_WINDOW)), _CHANNEL_MEAN)
    channels[9] = cv2.LUT(difference, _squashed(_LEVELS, _HALF_CONTRAST * mean))

    valid = (depth_m > 0).astype(np.float32)
    channels[HAS_DEPTH] = valid
    # Inverse depth is linear across a plane, so a plane has one slope and no relief.
    inverse = valid / (depth_m + np.float32(1e-6))
    metres_per_inverse = depth_m * depth_m
    for index, (side, half_m) in enumerate(_RELIEF):
        around = cv2.blur(inverse, (side, side)) / (
            cv2.blur(valid, (side, side)) + np.float32(1e-3 / side**2)
        )
        channels[4 + index] = _squashed((inverse - around) * metres_per_inverse, half_m)
        if index == 0:
            filled = inverse + (1 - valid) * around
    for index, order in enumerate(((1, 0), (0, 1))):
        change = cv2.Sobel(filled, cv2.CV_32F, *order, ksize=1, scale=0.5 / cell_radians)
        channels[6 + index] = _squashed(change * depth_m, 1.0)
    channels[DISTANCE] = (
        _squashed(depth_m - np.float32(_USUAL_CELL_M / cell_radians), _USUAL_CELL_M / cell_radians) * valid
    )
    return padded


def _squashed(values: Array, half: float) -> Array:
    """Map values smoothly into -2 to 2, and `half` to 1."""
    squashed: Array = cv2.divide(values, np.abs(values) + np.float32(half), scale=2)
    return squashed
