"""The frames that are timed, as the arrays that a camera's driver hands over."""

from pathlib import Path

import cv2
import msgspec
import numpy as np

from smtl_perception.benchmark.speed.frame_timer import Capture
from smtl_perception.camera import Box, Frame, Intrinsics, checked_boxes
from smtl_perception.datasets import Sample
from smtl_perception.datasets.bags import read_frames
from smtl_perception.datasets.files import read_json
from smtl_perception.datasets.files.storage import millimetres
from smtl_perception.errors import SmtlError
from smtl_perception.scoring.drive import read_truths

SIZE = (640, 480)
BOX_COUNTS = (1, 5)


class _BoxedObject(msgspec.Struct):
    box: tuple[float, float, float, float]


class _FrameBoxes(msgspec.Struct):
    objects: list[_BoxedObject]
    camera: list[float] = msgspec.field(name="K")


def real_captures(folder: Path) -> list[Capture]:
    """Read every NAME.jpg under a folder, with its NAME_depth.png and NAME.json, that has enough boxes."""
    captures = []
    for file in sorted(folder.rglob("[!.]*.json")):
        depth = file.with_name(f"{file.stem}_depth.png")
        truth = read_json(file, _FrameBoxes)
        try:
            frame = Sample(file.with_suffix(".jpg"), "", depth, intrinsics=Intrinsics.of(truth.camera)).load()
            boxes = checked_boxes([found.box for found in truth.objects], frame.size)
        except SmtlError as error:
            raise SmtlError(f"{file}: {error}") from error
        if frame.size == SIZE and len(boxes) >= max(BOX_COUNTS):
            captures.append(_capture(frame, boxes))
    if not captures:
        raise SmtlError(
            f"{folder}: found no {SIZE[0]}x{SIZE[1]} frame with {max(BOX_COUNTS)} boxes. "
            "Add NAME.jpg, NAME_depth.png and NAME.json, as docs/benchmarks/speed.md describes."
        )
    return captures


def rendered_captures(bag: Path, truths: Path) -> list[Capture]:
    """Return the demo's frames that have enough boxes, scaled to the size of the real ones."""
    return [
        _capture(frame, [found.box for found in truth.objects])
        for frame, truth in zip(read_frames(bag), read_truths(truths), strict=True)
        if len(truth.objects) >= max(BOX_COUNTS)
    ]


def _capture(frame: Frame, boxes: list[Box]) -> Capture:
    if frame.depth_m is None:
        raise SmtlError("The benchmark's frames need depth.")
    scale = SIZE[0] / frame.size[0]
    depth_mm = millimetres(frame.depth_m)
    return Capture(
        cv2.resize(frame.rgb, SIZE),
        cv2.resize(depth_mm, SIZE, interpolation=cv2.INTER_NEAREST),
        frame.intrinsics and frame.intrinsics.scaled(scale, scale),
        checked_boxes(scale * np.array(boxes), SIZE),
    )
