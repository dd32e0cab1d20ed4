"""How a sample's pixels are kept."""

import io
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Protocol

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.bit_depth import BitDepth
from smtl_perception.camera.decoding import JPEG_SIGNATURE, PNG_SIGNATURE, declared_size
from smtl_perception.camera.depth import to_metres
from smtl_perception.datasets.files.headers import ImageHeader, check_size, damaged, read_header
from smtl_perception.datasets.files.text import read_bytes
from smtl_perception.errors import SmtlError

# These do not say their size, their unit, or whether depth runs along the axis or along each ray.
UNREADABLE_DEPTH_SUFFIXES = (".exr", ".pfm", ".npz", ".raw", ".bin", ".h5", ".hdf5", ".mat", ".pt", ".pkl")
# No depth camera sees only what is further than this, or anything nearer than as many millimetres.
_FARTHEST_FOREGROUND_M = 50


class Storage(Protocol):
    """Reads pixels by path. It holds nothing open, so that any thread or process can use it."""

    def colour(self, path: Path) -> Array:
        """Return HxWx3 uint8 RGB."""

    def depth(self, path: Path) -> Array:
        """Return uint16 millimetres or float metres."""

    def content(self, path: Path) -> bytes:
        """Return the bytes that identify a colour image."""


@dataclass(frozen=True)
class ImageFiles:
    """One file for each image. Without a unit, depth is integer millimetres or float metres."""

    depth_unit_mm: float | None = None
    # How many of 16 bits the colour uses. With 0, the file's header or else its pixels tell.
    colour_bits: int = 0

    def colour(self, path: Path) -> Array:
        """Return HxWx3 uint8 RGB."""
        image, header = _decode(path, self.content(path), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
        if image.ndim == 2 and image.dtype != np.uint8 and not self.colour_bits:
            raise SmtlError(
                f"{path} looks like depth, not colour. Put it beside its colour image as NAME_depth.png, "
                "or name it in the depth column of a labels.csv. For a grey picture, give --colour-bits."
            )
        if image.dtype not in (np.uint8, np.uint16):
            raise SmtlError(f"{path}: the colours are {image.dtype}. Save them with 8 or 16 bits.")
        if header.white:
            image = cv2.convertScaleAbs(image, alpha=255 / header.white)
        elif image.dtype == np.uint16:
            image = BitDepth(self.colour_bits or _evident_bits(image)).to_uint8(image)
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB if image.ndim == 2 else cv2.COLOR_BGR2RGB)

    def depth(self, path: Path) -> Array:
        """Return uint16 millimetres or float metres."""
        if (suffix := path.suffix.lower()) in UNREADABLE_DEPTH_SUFFIXES:
            raise SmtlError(
                f"{path}: {suffix} depth cannot be read. Save the distance along the optical axis "
                "as a 16-bit PNG of millimetres, or as a .npy of float metres."
            )
        if suffix == ".npy":
            depth = _npy_depth(path)
        else:
            depth, header = _decode(path, self.content(path), cv2.IMREAD_UNCHANGED)
            depth = depth >> header.padding_bits if header.padding_bits else depth
        if self.depth_unit_mm is None:
            return _in_plain_units(path, depth)
        if self.depth_unit_mm == 1 and depth.dtype.kind != "f":
            return depth
        if depth.dtype == np.uint8:
            raise SmtlError(f"{path}: the depth has 8 bits, so it is only a picture of depth. Give 16 bits.")
        return to_metres(
            depth if depth.dtype == np.uint16 else depth.astype(np.float32), self.depth_unit_mm / 1000
        )

    def content(self, path: Path) -> bytes:
        """Return the file's bytes."""
        return read_bytes(path)


PLAIN_FILES = ImageFiles()


def millimetres(depth_m: Array) -> Array:
    """Return depth as it is stored: uint16, with no reading for what is too far to fit."""
    depth_mm = np.rint(depth_m * 1000)
    return np.where(depth_mm < 2**16, depth_mm, 0).astype(np.uint16)


def _decode(path: Path, content: bytes, flags: int) -> tuple[Array, ImageHeader]:
    # These two are also checked to be whole, as a camera's messages are.
    if content.startswith((JPEG_SIGNATURE, PNG_SIGNATURE)):
        try:
            size = declared_size(content)
        except SmtlError as error:
            raise damaged(path) from error
        check_size(path, *size)
        header = ImageHeader(*size)
    else:
        header = read_header(path, io.BytesIO(content))
    try:
        image = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except cv2.error as error:
        raise damaged(path) from error
    if image is None:
        raise damaged(path)
    return image, header


def _evident_bits(image: Array) -> int:
    """Recognise 8-bit colour that was saved with 16, as it was or stretched. Anything else gives 0."""
    if image.max() < 2**8:
        return 8
    return 0 if np.any(image % 257) else 16


def _npy_depth(path: Path) -> Array:
    try:
        # Mapping reads only the header, and never unpickles.
        mapped = np.lib.format.open_memmap(path, mode="r").squeeze()
    except (OSError, ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise SmtlError(
            f"{path}: cannot read an array of numbers ({error}). Save it with numpy.save."
        ) from error
    if mapped.ndim != 2 or mapped.dtype.kind not in "uif":
        raise SmtlError(f"{path}: the depth is {mapped.dtype} of shape {mapped.shape}. Give HxW numbers.")
    check_size(path, mapped.shape[1], mapped.shape[0])
    return np.array(mapped, mapped.dtype.newbyteorder("="), order="C")


def _in_plain_units(path: Path, depth: Array) -> Array:
    """Take whole numbers for millimetres, and refuse floats that cannot be metres."""
    if depth.dtype.kind == "f":
        readings = depth[np.isfinite(depth) & (depth > 0)]
        if 100 * np.count_nonzero(readings <= _FARTHEST_FOREGROUND_M) < len(readings):
            raise SmtlError(
                f"{path}: float depth is read as metres, but its median is {np.median(readings):g}. "
                "Give --depth-unit-m 0.001 for millimetres, or save them as uint16."
            )
    elif depth.dtype.itemsize > 1 and depth.dtype != np.uint16:
        return np.multiply(depth, 0.001, dtype=np.float32)
    return depth
