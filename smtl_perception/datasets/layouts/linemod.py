"""LineMOD as first published, and as 64 px crops that keep its rotation files."""

import logging
import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Intrinsics
from smtl_perception.datasets.files import files_of, subfolders_of
from smtl_perception.datasets.files.storage import ImageFiles
from smtl_perception.datasets.files.text import read_bytes, read_text
from smtl_perception.datasets.layouts.poses import (
    POSE_SPLITS,
    SQUARE_M,
    PosedSample,
    posed_samples,
    square_at,
)
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.splits import chosen_split
from smtl_perception.errors import SmtlError

CAMERA = Intrinsics(572.4114, 573.57043, 325.2611, 242.04899)
# A model's origin is at its foot and its z axis points down, so this is about its middle.
_CENTRE_M = np.array([0, 0, -0.05])
_DPT_HEADER = struct.Struct("<II")
_FRAME = re.compile(r"color(\d+)\.jpg|real_(\d+)_img\.png")
_ROTATION = re.compile(r"rot(\d+)\.rot")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DptFiles(ImageFiles):
    """Depth as a count of rows, a count of columns, and then millimetres."""

    def depth(self, path: Path) -> Array:
        """Return uint16 millimetres."""
        content = read_bytes(path)
        rows, columns = _DPT_HEADER.unpack_from(content.ljust(_DPT_HEADER.size, b"\0"))
        if len(content) != _DPT_HEADER.size + 2 * rows * columns:
            raise SmtlError(f"{path}: its size is not that of a {columns}x{rows} depth map. Copy it again.")
        return np.frombuffer(content, "<u2", offset=_DPT_HEADER.size).reshape(rows, columns)


@dataclass(frozen=True)
class CropFiles(ImageFiles):
    """Depth as millimetres, or as 8 bits that span 20 cm either side of an object about 1 m away."""

    def depth(self, path: Path) -> Array:
        """Return uint16 millimetres or float metres."""
        depth = super().depth(path)
        return 0.8 + depth * np.float32(0.4 / 255) if depth.dtype == np.uint8 else depth


def read_linemod(path: Path, split: str | None = None) -> list[Sample] | None:
    """Read one object's folder or a folder of them; None for any other layout."""
    for candidates in ([path], subfolders_of(path)):
        folders = [x for folder in candidates for x in (folder, folder / "data") if _holds_rotations(x)]
        if folders:
            split = chosen_split(path, split, POSE_SPLITS)
            return posed_samples([x for folder in folders for x in _objects(folder)], split)
    return None


def read_numbers(file: Path, count: int) -> list[float]:
    """Read a `.rot` or `.tra` file: its shape, and then `count` numbers."""
    try:
        values = [float(word) for word in read_text(file).split()]
    except ValueError:
        values = []
    if len(values) != 2 + count or values[0] * values[1] != count or not all(map(math.isfinite, values)):
        raise SmtlError(f"{file}: expected the line '{count // 3} 3' and {count} numbers. Restore the file.")
    return values[2:]


def _holds_rotations(folder: Path) -> bool:
    return any(_ROTATION.fullmatch(file.name) for file in files_of(folder, ".rot"))


def _objects(folder: Path) -> Iterator[PosedSample]:
    named = folder if folder.name not in ("", "..") else folder.resolve()
    label = named.absolute().parent.resolve().name if named.name == "data" else named.name
    names = {file.name for file in folder.iterdir()}
    frames = sorted((int(x[1] or x[2]), x[0]) for name in names if (x := _FRAME.fullmatch(name)))
    if not frames:
        raise SmtlError(f"{folder} has rotations, but no colorN.jpg or real_NNNN_img.png. Unpack it again.")
    posed = {int(x[1]) for name in names if (x := _ROTATION.fullmatch(name))}
    if lost := sorted(posed - {frame for frame, _ in frames}):
        _log.warning("%s: rotations that have no image: %d, first rot%d.rot.", folder, len(lost), lost[0])
    for frame, name in frames:
        is_crop = name.startswith("real_")
        depth_name = name.replace("_img", "_dpt") if is_crop else f"depth{frame}.dpt"
        depth = folder / depth_name if depth_name in names else None
        rot, tra = folder / f"rot{frame}.rot", folder / f"tra{frame}.tra"
        rotation = read_numbers(rot, 9)
        if is_crop:
            yield PosedSample(
                Sample(folder / name, label, depth, storage=CropFiles()), frame, str(rot), rotation
            )
            continue
        position_m = [centimetres / 100 for centimetres in read_numbers(tra, 3)]
        box = square_at(str(tra), np.reshape(rotation, (3, 3)) @ _CENTRE_M + position_m, SQUARE_M, CAMERA)
        sample = Sample(folder / name, label, depth, box=box, intrinsics=CAMERA, storage=DptFiles())
        yield PosedSample(sample, frame, str(rot), rotation, position_m)
