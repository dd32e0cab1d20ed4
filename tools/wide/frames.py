"""A real table scene at any size, and the ways in which a camera sends it."""

from __future__ import annotations

import shutil
import struct
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Frame, Intrinsics
from smtl_perception.camera.decoding import COLOUR_ENCODINGS, DEPTH_PREFIX
from tools.real_bags import tabletop_samples
from tools.wide.measure import Inputs

VGA, HD, UHD = "640x480", "1280x720", "3840x2160"
SIZES = VGA, HD, UHD
_MOST_NIBBLES = 8


@cache
def scene(data: Path, size: str) -> tuple[Array, Array, Intrinsics]:
    """Return colour, millimetres and the camera, enlarged and cut to the size's shape."""
    frame: Frame = tabletop_samples(data, 1)[0].load()
    assert frame.depth_m is not None
    assert frame.intrinsics
    width, height = map(int, size.split("x"))
    scale, (fx, fy, cx, cy) = width / frame.size[0], frame.intrinsics
    top = round(frame.size[1] * scale - height) // 2
    rgb = cv2.resize(frame.rgb, None, fx=scale, fy=scale)[top : top + height]
    depth_m = cv2.resize(frame.depth_m, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
    depth_mm = np.rint(depth_m[top : top + height] * 1000).astype(np.uint16)
    return rgb, depth_mm, Intrinsics(fx * scale, fy * scale, cx * scale, cy * scale - top)


def copies(inputs: Inputs, tasks: int) -> Path:
    """Return a folder in which the packs repeat under other names."""
    folder = inputs.scratch / f"{tasks}_tasks"
    folder.mkdir(exist_ok=True)
    for index in range(tasks):
        shutil.copy(inputs.packs[index % len(inputs.packs)], folder / f"task{index}.safetensors")
    return folder


def message(data: Path, encoding: str, size: str) -> SimpleNamespace:
    """Return an Image or a CompressedImage. Raw colour has the scene's bytes, but not its colours."""
    rgb, depth_mm, _ = scene(data, size)
    if encoding in ("jpeg", "png"):
        return SimpleNamespace(format=encoding, data=cv2.imencode(f".{encoding}", rgb)[1])
    if encoding.startswith("compressedDepth"):
        content = _rvl(depth_mm) if encoding.endswith("rvl") else cv2.imencode(".png", depth_mm)[1].tobytes()
        return SimpleNamespace(format=f"16UC1; {encoding}", data=DEPTH_PREFIX.pack(0, 0, 0) + content)
    height, width = depth_mm.shape
    if layout := COLOUR_ENCODINGS.get(encoding):
        step = width * layout.channels * np.dtype(layout.dtype).itemsize
        pixels = np.resize(rgb, (int(height * layout.rows_per_line), step))
    else:
        pixels = depth_mm if encoding == "16UC1" else depth_mm / np.float32(1000)
    shape = {"height": height, "width": width, "step": pixels.strides[0]}
    return SimpleNamespace(encoding=encoding, is_bigendian=False, data=pixels.tobytes(), **shape)


def _rvl(depth_mm: Array) -> bytes:
    values = depth_mm.ravel().astype(np.int32)
    edges = np.flatnonzero(np.diff(values > 0, prepend=False))
    runs = np.diff(edges, prepend=0, append=len(values))
    runs = np.pad(runs, (0, len(runs) % 2))
    deltas = np.diff(values[values > 0], prepend=0)
    starts = np.cumsum(runs[1::2]) - runs[1::2]
    numbers = np.insert(deltas << 1 ^ deltas >> 31, np.repeat(starts, 2), runs).astype(np.int32)
    left = numbers[:, None] >> 3 * np.arange(_MOST_NIBBLES, dtype=np.int32)
    nibbles = (left.astype(np.uint8) & 7 | (left > 7) * np.uint8(8))[
        (left > 0) | (np.arange(_MOST_NIBBLES) == 0)
    ]
    nibbles = np.pad(nibbles, (0, -len(nibbles) % 8))
    words = (nibbles[::2] << 4 | nibbles[1::2]).view("<u4").byteswap()
    return struct.pack("<II", *depth_mm.shape[::-1]) + bytes(words.tobytes())
