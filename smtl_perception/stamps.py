"""The time between frames when they are played or recorded."""

from smtl_perception.defaults import DEFAULT_FPS

# Unrelated images are stamped this far apart. No filter or track lasts this long, so each is taken alone.
APART_S = 100.0


def pause_s(previous_stamp_s: float, stamp_s: float, fps: float = DEFAULT_FPS) -> float:
    """Return the time to wait before a frame: as stamped, but 1 / fps between stills or recordings."""
    return stamp_s - previous_stamp_s if 0 < stamp_s - previous_stamp_s < APART_S else 1 / fps
