"""How a sample's pixels are kept."""

from __future__ import annotations

import codecs
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.decoding import JPEG_SIGNATURE, PNG_SIGNATURE, declared_size
from smtl_perception.camera.frame import MAX_PIXELS
from smtl_perception.datasets.text import decoded
from smtl_perception.errors import SmtlError

MAX_BYTES = 1 << 30
_PEEK_BYTES = 1 << 16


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
    """One file for each image, in any format that OpenCV reads."""

    depth_unit_mm: float = 1.0

    def colour(self, path: Path) -> Array:
        """Return HxWx3 uint8 RGB."""
        image = _decode(path, self.content(path), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
        if image.ndim == 2 and image.dtype != np.uint8:
            raise SmtlError(
                f"{path} looks like depth, not colour. Put it beside its colour image as NAME_depth.png, "
                "or name it in the depth column of a labels.csv. Save a grey picture with 8 bits."
            )
        if image.dtype == np.uint16:
            image = (image >> 8).astype(np.uint8)
        if image.dtype != np.uint8:
            raise SmtlError(f"{path}: the colours are {image.dtype}. Save them with 8 or 16 bits.")
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB if image.ndim == 2 else cv2.COLOR_BGR2RGB)

    def depth(self, path: Path) -> Array:
        """Return uint16 millimetres or float metres."""
        depth = _decode(path, self.content(path), cv2.IMREAD_UNCHANGED)
        if self.depth_unit_mm == 1:
            return depth
        return np.multiply(depth, self.depth_unit_mm / 1000, dtype=np.float32)

    def content(self, path: Path) -> bytes:
        """Return the file's bytes."""
        return read_bytes(path)


PLAIN_FILES = ImageFiles()


def read_bytes(path: Path, most_bytes: int = MAX_BYTES) -> bytes:
    """Read a file that a data set lists."""
    try:
        check_length(path, path.stat().st_size, most_bytes)
        return path.read_bytes()
    except OSError as error:
        raise SmtlError(f"{path}: cannot read the file ({error.strerror}). Check the path.") from error


def check_length(path: Path, size_bytes: int, most_bytes: int = MAX_BYTES) -> None:
    """Refuse a file that is too large, before it is read."""
    if size_bytes > most_bytes:
        raise SmtlError(f"{path}: the file is over the limit of {most_bytes >> 20} MiB. Make it smaller.")


def read_text(path: Path, most_bytes: int = MAX_BYTES) -> str:
    """Read a text file, in whichever encoding it was saved."""
    return decoded(path, read_bytes(path, most_bytes))


def peek_text(path: Path) -> str:
    """Return the start of any file, well enough to recognise it by what it has in ASCII."""
    with path.open("rb") as file:
        start = file.read(_PEEK_BYTES)
    is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return start.decode("utf-16" if is_wide else "utf-8-sig", errors="ignore")


def millimetres(depth_m: Array) -> Array:
    """Return depth as it is stored: uint16, with no reading for what is too far to fit."""
    depth_mm = np.rint(depth_m * 1000)
    return np.where(depth_mm < 2**16, depth_mm, 0).astype(np.uint16)


def _decode(path: Path, content: bytes, flags: int) -> Array:
    # Phones keep HEIC under a .jpg name too.
    if content[4:8] == b"ftyp":
        raise SmtlError(f"{path}: HEIC and AVIF images cannot be read. Convert them to JPEG or PNG.")
    damaged = f"{path}: the image is damaged, cut off or of an unknown format. Replace or remove it."
    if content.startswith((JPEG_SIGNATURE, PNG_SIGNATURE)):
        try:
            size = declared_size(content)
        except SmtlError as error:
            raise SmtlError(damaged) from error
        _check_size(path, *size)
    try:
        image = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except cv2.error as error:
        raise SmtlError(damaged) from error
    if image is None:
        raise SmtlError(damaged)
    _check_size(path, image.shape[1], image.shape[0])
    return image


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise SmtlError(
            f"{path}: the image is {width}x{height}; the limit is {MAX_PIXELS // 10**6} megapixels. "
            "Scale it down."
        )
