"""What messages' headers say: their stamps, their sensors, and which `camera_info` belongs to an image."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from smtl_perception.camera.calibration import CameraInfo
from smtl_perception.errors import SmtlError

_AXES_WORDS = frozenset({"optical", "frame", "link"})


def stamp_s(message: Any) -> float:
    """Return a message's stamp in seconds."""
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


def frame_id(message: Any) -> str:
    """Return a message's frame, without ROS 1's leading slash."""
    return str(message.header.frame_id.lstrip("/"))


def is_same_sensor(a: str, b: str) -> bool:
    """Whether two frames are one, or one sensor's body and optical frame, as `cam_link` and `cam_optical`."""
    words_a, words_b = ([x for x in re.split("[/_]", name) if x not in _AXES_WORDS] for name in (a, b))
    return words_a == words_b


def chosen_info(image: Any, size: tuple[int, int], infos: Sequence[Any]) -> CameraInfo:
    """Choose among CameraInfo messages, oldest first, by the image's frame, then its size, then its stamp."""
    image_id, info_ids = frame_id(image), {frame_id(info) for info in infos}
    matching_ids = (
        info_ids & {image_id}
        or {name for name in info_ids if is_same_sensor(name, image_id)}
        or {name for name in info_ids if not name or not image_id}
    )
    if len(matching_ids) != 1:
        names = " and ".join(map(repr, sorted(info_ids)))
        raise SmtlError(
            f"It is for the frame {names}, and the image is in {image_id!r}. Use the image's own "
            "camera_info, with the same frame_id."
        )
    candidates = [info for info in reversed(infos) if frame_id(info) in matching_ids]
    stamp, stamps = stamp_s(image), [stamp_s(info) for info in candidates]
    if stamp in stamps and len(set(stamps)) == len(stamps):
        # Each image comes with its own.
        return CameraInfo.of(candidates[stamps.index(stamp)])
    candidates = [info for info in candidates if _focal_px(info)] or candidates
    best = min(candidates, key=lambda info: ((info.width, info.height) != size, stamp_s(info) != stamp))

    # A zoom lens changes its focal length one way at a time. Two publishers take turns.
    focals_px = [
        _focal_px(info) for info in candidates if (info.width, info.height) == (best.width, best.height)
    ]
    rises = [b > a for a, b in pairwise(focals_px) if not math.isclose(a, b, rel_tol=0.02)]
    if sum(a != b for a, b in pairwise(rises)) >= 2:
        raise SmtlError(
            f"Two calibrations take turns for the frame {image_id!r}, with the focal lengths "
            f"{min(focals_px):g} and {max(focals_px):g}. Publish only this camera's."
        )
    return CameraInfo.of(best)


def _focal_px(info: Any) -> float:
    return float((info.k if hasattr(info, "k") else info.K)[0])
