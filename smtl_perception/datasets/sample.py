"""The one type that every layout is read into."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.frame import Frame, Intrinsics
from smtl_perception.camera.regions import Box, checked_boxes
from smtl_perception.errors import SmtlError

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".ppm", ".pgm", ".tif", ".tiff", ".webp"})
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True)
class Sample:
    """A labelled image, or a labelled box in one. Pixels are read only by `load`."""

    image: Path
    label: str
    depth: Path | None = None
    split: str | None = None
    group: str | None = None
    time: float | None = None
    quaternion_xyzw: tuple[float, float, float, float] | None = None
    box: tuple[float, float, float, float] | None = None
    intrinsics: Intrinsics | None = None

    def load(self) -> Frame:
        """Read the pixels; the frame's stamp is the sample's time."""
        rgb = _colour(self.image)
        depth = _decode(self.depth, cv2.IMREAD_UNCHANGED) if self.depth else None
        try:
            return Frame.of(rgb, depth, self.time, self.intrinsics)
        except SmtlError as error:
            raise SmtlError(f"{self.depth or self.image}: {error}") from error

    def box_in(self, frame: Frame) -> Box:
        """Return the sample's box in its loaded frame: the whole image if it has none."""
        try:
            return checked_boxes([self.box or (0, 0, *frame.size)], frame.size)[0]
        except SmtlError as error:
            raise SmtlError(f"{self.image}: {error}") from error

    def fingerprint(self) -> int:
        """Identify the sample by its content, wherever its file is kept."""
        digest = hashlib.sha256(_read(self.image) + repr(self.box).encode()).digest()
        return int.from_bytes(digest[:8], "little", signed=True)


def _colour(path: Path) -> Array:
    image = _decode(path, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if image.ndim == 2 and image.dtype != np.uint8:
        raise SmtlError(
            f"{path} looks like depth, not colour. Put it beside its colour image as NAME_depth.png, "
            "or name it in the depth column of a labels.csv."
        )
    if image.dtype == np.uint16:
        image = (image >> 8).astype(np.uint8)
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB if image.ndim == 2 else cv2.COLOR_BGR2RGB)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SmtlError(f"{path}: cannot read the image ({error.strerror}). Restore or unlist it.") from error


def _decode(path: Path, flags: int) -> Array:
    content = _read(path)
    image = cv2.imdecode(np.frombuffer(content, np.uint8), flags) if content else None
    if image is None:
        raise SmtlError(f"{path}: the image is damaged or of an unknown format. Replace or remove it.")
    return image
