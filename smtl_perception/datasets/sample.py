"""The one type that every layout is read into."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

from smtl_perception.camera import Box, Frame, Intrinsics, checked_boxes
from smtl_perception.datasets.files.storage import PLAIN_FILES, ImageFiles, Storage
from smtl_perception.datasets.options import AS_RECORDED, SourceOptions
from smtl_perception.errors import SmtlError
from smtl_perception.tasks.rotation.symmetry import Symmetry

# A box's x0, y0, x1 and y1.
Corners = tuple[float, float, float, float]
Quaternion = tuple[float, float, float, float]

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".pnm", ".ppm", ".pgm", ".tif", ".tiff", ".webp"}
)
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True)
class Sample:
    """A labelled image, or a labelled box in one. Pixels are read only by `load`.

    `image` names one frame, but need not be a file: a frame inside a container has a path below it.
    """

    image: Path
    label: str
    depth: Path | None = None
    split: str | None = None
    group: str | None = None
    time: float | None = None
    quaternion_xyzw: Quaternion | None = None
    box: Corners | None = None
    intrinsics: Intrinsics | None = None
    symmetry: Symmetry | None = None
    storage: Storage = PLAIN_FILES
    options: SourceOptions = AS_RECORDED

    def read_with(self, options: SourceOptions) -> "Sample":
        """Return the sample as the user describes its camera, which overrides what its layout says."""
        storage, camera = self.storage, options.camera
        if isinstance(storage, ImageFiles):
            depth_unit_mm = camera.depth_unit_m * 1000 or storage.depth_unit_mm
            storage = replace(storage, depth_unit_mm=depth_unit_mm, colour_bits=camera.colour_bits)
        return replace(self, storage=storage, options=options)

    def load(self) -> Frame:
        """Read the pixels; the frame's stamp is the sample's time."""
        rgb = self.storage.colour(self.image)
        depth = self.storage.depth(self.depth) if self.depth else None
        try:
            frame = Frame.of(rgb, depth, self.time, self.intrinsics)
        except SmtlError as error:
            raise SmtlError(f"{self.depth or self.image}: {error}") from error
        return self.options.described(frame)

    def box_in(self, frame: Frame) -> Box:
        """Return the sample's box in its loaded frame: the whole image if it has none."""
        try:
            return checked_boxes([self.box or (0, 0, *frame.size)], frame.size)[0]
        except SmtlError as error:
            raise SmtlError(f"{self.image}: {error}") from error

    def fingerprint(self) -> int:
        """Identify the sample by its content, wherever its file is kept."""
        digest = hashlib.sha256(self.storage.content(self.image) + repr(self.box).encode()).digest()
        return int.from_bytes(digest[:8], "little", signed=True)
