"""Choosing the frames of a showing that add something."""

import math

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Box, Frame, resize

_THUMBNAIL = (12, 12)
# Mean differences between thumbnails, in levels of 255: a camera's noise, and another view altogether.
_NOISE, _NEW_VIEW = 2.0, 25.0
_MOVING_PERIOD_S = 0.2
# A still view is kept a few times too, so that there is something to calibrate on.
_STILL_PERIOD_S, _STILL_FRAMES = 0.4, 12


class Thinner:
    """Passes about five frames a second of a moving view, and only a few of a still one."""

    def __init__(self) -> None:
        self._thumbnail: Array | None = None
        self._stamp: float | None = None
        self._kept = 0

    def keeps(self, frame: Frame, box: Box) -> bool:
        """Say whether the box shows enough that the last frame kept did not."""
        thumbnail = resize(frame.rgb[box[1] : box[3], box[0] : box[2]], _THUMBNAIL).astype(np.float32)
        change = math.inf if self._thumbnail is None else np.abs(thumbnail - self._thumbnail).mean()
        passed_s = 0.0 if frame.stamp is None or self._stamp is None else frame.stamp - self._stamp
        # Where stamps are missing, frozen or have jumped back, the pictures alone decide.
        moved = change > (_NEW_VIEW if 0 < passed_s < _MOVING_PERIOD_S - 0.01 else _NOISE)
        if not moved and not (passed_s >= _STILL_PERIOD_S and self._kept < _STILL_FRAMES):
            return False
        self._thumbnail, self._stamp, self._kept = thumbnail, frame.stamp, self._kept + 1
        return True
