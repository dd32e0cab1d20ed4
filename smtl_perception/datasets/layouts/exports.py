"""What the exports of labelling tools share: finding their images, and making samples of their boxes."""

import logging
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from smtl_perception.datasets.files import Paths, normal_text
from smtl_perception.datasets.files.spelling import is_one_line
from smtl_perception.datasets.layouts.folders import depths_in
from smtl_perception.datasets.sample import SPLITS, Corners, Sample
from smtl_perception.errors import SmtlError

# Roboflow names the augmented copies of one photo NAME.rf.HASH.jpg.
_COPY_MARK = ".rf."
_log = logging.getLogger(__name__)


class LabelledImage(NamedTuple):
    """An image's labels and boxes, in pixels of the upright image, and the file that gave them."""

    image: Path
    size: tuple[int, int]
    boxes: list[tuple[str, Corners]]
    split: str | None
    origin: Path


class ExportPaths:
    """Finds paths that were written from another folder, or on another computer, in an export's folders."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._folders = {folder: Paths(folder) for folder in folders if folder.is_dir()}

    def find(self, typed: str) -> Path | None:
        """Return what the longest ending of the path names: `data/images/1.jpg` may be `images/1.jpg`."""
        written = PureWindowsPath(typed)
        parts = [part for part in written.parts if part not in (written.anchor, "..")]
        endings = ["/".join(parts[start:]) for start in range(len(parts))] or ["."]
        # Roboflow's `../train/images` is inside the export, so a path that leaves it comes second.
        if not written.drive and len(parts) < len(written.parts):
            endings.insert(1, written.as_posix())
        candidates = (paths.find(ending) for ending in endings for paths in self._folders.values())
        return next((path for path in candidates if path.exists()), None)


def split_named(*names: str) -> str | None:
    """Return the split that is a word of the first name that has one, as in `instances_val2017`."""
    words = (word for name in names for word in re.findall(r"[a-z]+", name.lower()))
    return next((SPLITS[word] for word in words if word in SPLITS), None)


def enclosing_box(points: Sequence[float]) -> Corners:
    """Return the upright box round the points x, y, x, y and so on."""
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def box_samples(path: Path, images: Sequence[LabelledImage]) -> list[Sample]:
    """Make a sample of each box, cut to its image."""
    samples, empty, depths_by_folder = [], [], cache(depths_in)
    splits = _splits(path, [labelled for labelled in images if labelled.boxes])
    for image, (width, height), boxes, split, origin in images:
        depth = depths_by_folder(image.parent).get(image.stem)
        group = image.name.partition(_COPY_MARK)[0] if _COPY_MARK in image.name else None
        for name, (x0, y0, x1, y1) in boxes:
            if not (label := normal_text(name)) or not is_one_line(label):
                raise SmtlError(f"{origin}: the class {name!r} is not a line of plain text. Rename it.")
            left, right = (round(min(max(x, 0), width)) for x in (x0, x1))
            top, bottom = (round(min(max(y, 0), height)) for y in (y0, y1))
            if left < right and top < bottom:
                samples.append(
                    Sample(image, label, depth, splits[split], group, box=(left, top, right, bottom))
                )
            else:
                empty.append(image)
    if not samples:
        raise SmtlError(f"{path}: the export has no box inside any image. Label some, and export it again.")
    if empty:
        _log.warning(
            "%s: boxes left out because they hold no pixel: %d, first in %s.", path, len(empty), empty[0]
        )
    return samples


def _splits(path: Path, images: Sequence[LabelledImage]) -> dict[str | None, str | None]:
    """Say which split each of the export's parts becomes."""
    parts = {labelled.split: labelled for labelled in images}
    if len(parts) == 1:
        return dict.fromkeys(parts)
    if None in parts:
        raise SmtlError(
            f"{path}: cannot tell whether {parts[None].origin} is for training, validation or testing. "
            "Name it or its folder so, or move it away."
        )
    # Most exports hold out only `val`. Validation is then cut from `train`, so that a score stays unbiased.
    return {part: part for part in parts} | ({} if "test" in parts else {"validation": "test"})
