"""Images in folders, and a folder for each label."""

from __future__ import annotations

import os
import re
from pathlib import Path

from smtl_perception.datasets.sample import IMAGE_SUFFIXES, SPLITS, Sample
from smtl_perception.datasets.splits import chosen_split
from smtl_perception.datasets.table import normal_text
from smtl_perception.errors import SmtlError

_DEPTH_MARK = "_depth"
_UNREADABLE_SUFFIXES = frozenset({".heic", ".heif", ".gif", ".avif", ".dng"})


def read_label_folders(path: Path, split: str | None = None) -> list[Sample] | None:
    """Read `[SPLIT/]LABEL/[GROUP/]NAME.jpg`; None if no folder in `path` holds an image."""
    if not path.is_dir():
        return None
    chosen_split(path, split)
    folders = subfolders_of(path)
    if not all(folder.name.lower() in SPLITS for folder in folders):
        return _labelled(path, None) or None
    return [sample for part in folders for sample in _labelled(part, SPLITS[part.name.lower()])] or None


def images_in(folder: Path) -> list[tuple[Path, Path | None]]:
    """List the images at any level of a folder in natural order, each with its `NAME_depth.png` if any."""
    files: list[Path] = []
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = filter(_is_visible, subfolders)
        files += [Path(parent, name) for name in names if _is_visible(name)]
    for file in files:
        if file.suffix.lower() in _UNREADABLE_SUFFIXES:
            raise SmtlError(f"{file}: {file.suffix} images cannot be read. Convert them to JPEG or PNG.")
    images = [file for file in sorted(files, key=_natural_order) if file.suffix.lower() in IMAGE_SUFFIXES]
    depths = {
        (file.parent, file.stem[: -len(_DEPTH_MARK)]): file
        for file in images
        if file.stem.lower().endswith(_DEPTH_MARK)
    }
    colours = [file for file in images if not file.stem.lower().endswith(_DEPTH_MARK)]
    if alone := sorted(depths.keys() - {(file.parent, file.stem) for file in colours}):
        raise SmtlError(
            f"{depths[alone[0]]}: this depth image has no colour image. Add it, or remove this one."
        )
    return [(file, depths.get((file.parent, file.stem))) for file in colours]


def depth_beside(image: Path) -> Path | None:
    """Return an image's `NAME_depth.png`, if it has one."""
    depth = image.with_name(f"{image.stem}{_DEPTH_MARK}.png")
    return depth if depth.is_file() else None


def _labelled(root: Path, split: str | None) -> list[Sample]:
    for item in sorted(root.iterdir()):
        if item.suffix.lower() in IMAGE_SUFFIXES and _is_visible(item.name) and item.is_file():
            raise SmtlError(
                f"{item} has no label. Move it into a label's folder, or list it in a labels.csv."
            )
    return [
        Sample(
            image,
            normal_text(folder.name),
            depth,
            split,
            group=None if image.parent == folder else "/".join(image.relative_to(root).parts[:2]),
        )
        for folder in subfolders_of(root)
        for image, depth in images_in(folder)
    ]


def subfolders_of(path: Path) -> list[Path]:
    """List a folder's visible folders in natural order; a file has none."""
    if not path.is_dir():
        return []
    return sorted(
        (item for item in path.iterdir() if item.is_dir() and _is_visible(item.name)), key=_natural_order
    )


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def _natural_order(path: Path) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path)))]
