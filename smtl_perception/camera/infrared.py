"""Telling an infrared image from depth. Both come as one channel of 16 bits."""

import re

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.depth import OUT_OF_RANGE, unit_problem

_INFRARED_NAME = re.compile(r"(?<![a-z])(infra(red)?|ir|amplitude|intensity|confidence)(?![a-z])")
_SAMPLES_PER_SIDE = 60
# A sample is rough if its second difference is more than this share of its value.
_ROUGH = 0.02
# Of 1,449 real rooms' depth, the roughest has 63% rough samples. A photograph has 50 to 85%.
_PLAINLY_ROUGH_SHARE = 0.7
_LEAST_ROUGH_SHARE = 0.3
_FEW_HOLES = 0.9
_LEAST_AGREEMENT = 0.4


def is_infrared_name(name: str) -> bool:
    """Whether a topic is named as infrared. In `/ir_camera/depth`, the later word decides."""
    return bool(_INFRARED_NAME.search(name.lower().rpartition("depth")[2]))


def looks_like_brightness(values: Array, rgb: Array) -> bool:
    """Whether an image's pixels are a photograph's: rough nearly everywhere, or rough as the colour is.

    Depth is smooth between objects' edges, and where it is not, as in foliage, it has many holes.
    """
    if values.dtype.kind != "u" or min(values.shape) < 2 * _SAMPLES_PER_SIDE:
        return False
    step = min(values.shape) // _SAMPLES_PER_SIDE
    samples = values[::step, ::step].astype(np.float32)
    has_value = (samples > 0) & (samples < OUT_OF_RANGE)
    is_whole = has_value[2:] & has_value[1:-1] & has_value[:-2]
    bends = np.diff(samples, 2, axis=0)[is_whole]
    rough_share = np.count_nonzero(np.abs(bends) > _ROUGH * samples[1:-1][is_whole]) / max(bends.size, 1)
    if rough_share < _LEAST_ROUGH_SHARE:
        return False
    if rough_share > _PLAINLY_ROUGH_SHARE and has_value.mean() > _FEW_HOLES:
        return True
    green = cv2.resize(rgb[..., 1], values.shape[::-1], interpolation=cv2.INTER_NEAREST)[::step, ::step]
    colour_bends = np.diff(green.astype(np.float32), 2, axis=0)[is_whole]
    # Signs are compared, so that a few strong edges that both images have do not decide.
    return bool(np.mean(np.sign(bends) * np.sign(colour_bends)) > _LEAST_AGREEMENT)


def depth_problem(values: Array, rgb: Array, unit_m: float | None) -> str:
    """Say why an image's values, as they were sent, cannot be depth in their unit, if they cannot."""
    if looks_like_brightness(values, rgb):
        return "Its pixels are those of an infrared or grey image. Give the camera's depth."
    return unit_problem(values, unit_m)
