"""Turning the picture of a camera that is mounted on its side or upside down, by quarter turns."""

import math
from dataclasses import replace

import cv2

from smtl_perception.arrays import Array
from smtl_perception.camera.frame import Frame
from smtl_perception.camera.lens import quarter_turn
from smtl_perception.camera.regions import Box

# A camera that looks more steeply down or up than this has no upright.
_STEEPEST_DEG = 68
# The turn changes only beyond this roll, so that it does not flicker at 45 degrees.
_MOST_ROLL_DEG = 55
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def turns_to_upright(up: Array | None, current: int = 0) -> int:
    """Return the anticlockwise quarter turns that make `up` point up in the picture, or else `current`."""
    if up is None or math.hypot(up[0], up[1]) < math.cos(math.radians(_STEEPEST_DEG)):
        return current
    roll_deg = math.degrees(math.atan2(up[0], -up[1]))
    is_near = abs(math.remainder(roll_deg - 90 * current, 360)) <= _MOST_ROLL_DEG
    return current if is_near else round(roll_deg / 90) % 4


def up_for(quarter_turns: int) -> Array:
    """Return the "up" of a level camera whose picture needs these turns."""
    return quarter_turn(-quarter_turns) @ (0, -1, 0)


def turned_image(image: Array, quarter_turns: int) -> Array:
    """Return `np.rot90(image, quarter_turns)`, laid out in rows."""
    return cv2.rotate(image, _ROTATIONS[quarter_turns % 4]) if quarter_turns % 4 else image


def turned_frame(frame: Frame, quarter_turns: int) -> Frame:
    """Return the frame of a camera that was rolled so as to take the turned picture."""
    if not quarter_turns:
        return frame
    return replace(
        frame,
        rgb=turned_image(frame.rgb, quarter_turns),
        depth_m=None if frame.depth_m is None else turned_image(frame.depth_m, quarter_turns),
        intrinsics=frame.intrinsics and frame.intrinsics.turned(quarter_turns, frame.size),
        up=None if frame.up is None else quarter_turn(quarter_turns) @ frame.up,
    )


def turned_box(box: Box, quarter_turns: int, size: tuple[int, int]) -> Box:
    """Return a box of an image of `size`, as it lies in the turned image."""
    (x0, y0, x1, y1), (width, height) = box, size
    for _ in range(quarter_turns):
        x0, y0, x1, y1, width, height = y0, width - x1, y1, width - x0, height, width
    return x0, y0, x1, y1
