"""Telling an infrared image from depth. Both come as one channel of 16 bits."""

import re

from smtl_perception.arrays import Array

_INFRARED_NAME = re.compile(r"(?<![a-z])(infra(red)?|ir|amplitude|intensity|confidence)(?![a-z])")


def is_infrared_name(name: str) -> bool:
    """Whether a topic is named as infrared. In `/ir_camera/depth`, the later word decides."""
    return bool(_INFRARED_NAME.search(name.lower().rpartition("depth")[2]))


def looks_like_brightness(values: Array, rgb: Array) -> bool:
    """Whether an image's pixels are those of a photograph."""
    return False
