"""The rows that go through Python. Each cell is one frame."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import cv2
import numpy as np

from smtl_perception import Perception
from smtl_perception.camera.decoding import decode_colour, decode_depth, is_depth
from smtl_perception.camera.depth import to_metres
from smtl_perception.camera.surface_plus import surface_plus
from smtl_perception.drawing.annotation import annotate
from tools.real_bags import RATE_HZ
from tools.wide.frames import SIZES, VGA, copies, message, scene
from tools.wide.measure import Inputs, Row, call_cost

_Call = Callable[[], object]
# One of each way to decode; the other encodings differ from these only in the order of their bytes.
_ENCODINGS = (
    *("rgb8", "bgr8", "bgra8", "rgb16", "mono8", "bayer_rggb8", "yuyv", "nv12", "jpeg", "png"),
    *("16UC1", "32FC1", "compressedDepth png", "compressedDepth rvl"),
)


def rows(inputs: Inputs) -> Iterator[Row]:
    """Yield the rows."""
    process, tasks = partial(call_cost, _process, inputs), len(inputs.packs)
    yield Row("`process`, 5 given boxes", SIZES, lambda size: process(size, 5, tasks))
    yield Row("`process`, segmentation", SIZES, lambda size: process(size, None, tasks))
    yield Row("`process`, given boxes", (1, 5, 50), lambda boxes: process(VGA, boxes, tasks))
    yield Row("`process`, 1 box, tasks", (tasks, 20, 40), partial(process, VGA, 1))
    yield Row("Drawing the answers", SIZES, partial(call_cost, _draw, inputs))
    yield Row("Surface++ of the frame", SIZES, partial(call_cost, _surface_plus, inputs))
    for encoding in _ENCODINGS:
        yield Row(f"Decoding `{encoding}`", SIZES, partial(call_cost, _decode, inputs, encoding))


def _process(inputs: Inputs, size: str, box_count: int | None, tasks: int) -> _Call:
    perception, (rgb, depth_mm, camera) = Perception.load(copies(inputs, tasks)), scene(inputs.data, size)
    corners = np.random.default_rng(0).uniform(0, 0.8, (box_count or 0, 2))
    boxes = np.hstack([corners, corners + 0.2]) * (depth_mm.shape[::-1] * 2) if box_count else None
    stamps = count(step=1 / RATE_HZ)
    return lambda: perception.process(rgb, depth_mm, next(stamps), camera, boxes)


def _draw(inputs: Inputs, size: str) -> _Call:
    rgb, depth_mm, camera = scene(inputs.data, size)
    return partial(annotate, rgb, Perception.load(inputs.packs).process(rgb, depth_mm, intrinsics=camera))


def _surface_plus(inputs: Inputs, size: str) -> _Call:
    cv2.setNumThreads(0)
    return partial(surface_plus, to_metres(scene(inputs.data, size)[1]))


def _decode(inputs: Inputs, encoding: str, size: str) -> _Call:
    cv2.setNumThreads(0)
    sent = message(inputs.data, encoding, size)
    return (lambda: to_metres(decode_depth(sent))) if is_depth(sent) else partial(decode_colour, sent)
