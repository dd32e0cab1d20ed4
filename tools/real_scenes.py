"""Real frames in which every object's box is known, and how well a finder does on them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Box, Frame, Intrinsics
from smtl_perception.camera.geometry import joined
from smtl_perception.camera.regions import overlap
from smtl_perception.datasets import Sample
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.detection import Detection

_LEAST_OVERLAP = 0.5
_PLY_VERTEX = np.dtype([("position", "<f4", 3), ("colour", "u1", 3)])


class LabelledFrame(NamedTuple):
    """A frame, with each object's box and name."""

    file: Path
    frame: Frame
    boxes: list[Box]
    names: list[str]


def read_frames(folder: Path) -> list[LabelledFrame]:
    """Read a folder of NAME.jpg, NAME_depth.png and NAME.json, with an object's parts merged into one box."""
    frames = []
    for file in sorted(folder.glob("*.json")):
        truth = json.loads(file.read_text())
        boxes: dict[int, Box] = {}
        names: dict[int, str] = {}
        for index, part in enumerate(truth.get("objects", [])):
            key, box = part.get("object", index), tuple(part["box"])
            boxes[key], names[key] = (
                joined(boxes.get(key, box), box),
                f"{part.get('category')} {part.get('instance')}",
            )
        depth = file.with_name(f"{file.stem}_depth.png")
        frame = Sample(file.with_suffix(".jpg"), "", depth, intrinsics=Intrinsics.of(truth["K"])).load()
        frames.append(LabelledFrame(file, frame, [*boxes.values()], [*names.values()]))
    return frames


def read_drillers(data: Path) -> list[LabelledFrame]:
    """Read LineMOD's whole frames. The driller's box is the outline of its mesh, at the true pose."""
    content = (data / "linemod_meshes/models/obj_000008.ply").read_bytes()
    header = content[: content.index(b"end_header\n") + len(b"end_header\n")]
    count = int(header.split(b"element vertex ")[1].split()[0])
    # The mesh has BOP's axes, and the poses have the original ones.
    vertices_mm = (np.frombuffer(content, _PLY_VERTEX, count, len(header))["position"] + (0, 0, 104)) * (
        -1,
        1,
        -1,
    )
    frames = []
    for sample in read_dataset(data / "linemod_original"):
        number, frame = sample.image.stem.removeprefix("color"), sample.load()
        turn, shift_cm = (
            np.loadtxt(sample.image.with_name(f"{x}{number}.{x}"), skiprows=1) for x in ("rot", "tra")
        )
        assert frame.intrinsics
        pixels = frame.intrinsics.pixels(vertices_mm @ turn.T + 10 * shift_cm)
        x0, y0, x1, y1 = map(round, (*pixels.min(axis=0), *pixels.max(axis=0)))
        frames.append(LabelledFrame(sample.image, frame, [(x0, y0, x1, y1)], ["driller"]))
    return frames


def matches(boxes: Sequence[Box], true_boxes: Sequence[Box]) -> dict[int, int]:
    """Pair boxes with true ones, one to one and the best overlap first."""
    pairs = [(overlap(a, b), i, j) for i, a in enumerate(boxes) for j, b in enumerate(true_boxes)]
    paired: dict[int, int] = {}
    for share, found, true in sorted(pairs, reverse=True):
        if share >= _LEAST_OVERLAP and found not in paired and true not in paired.values():
            paired[found] = true
    return paired


def whole_mask(detection: Detection, size: tuple[int, int]) -> Array:
    """Return a detection's mask over the whole image."""
    (x0, y0, x1, y1), mask = detection.box, np.zeros(size[::-1], bool)
    mask[y0:y1, x0:x1] = detection.mask()
    return mask
