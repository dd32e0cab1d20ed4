"""Images in folders, and a folder for each label."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from smtl_perception.datasets.paths import Paths, folded
from smtl_perception.datasets.sample import IMAGE_SUFFIXES, SPLITS, Sample
from smtl_perception.datasets.spelling import is_one_line, normal_text
from smtl_perception.datasets.splits import chosen_split
from smtl_perception.errors import SmtlError

MAX_FILES = 2_000_000
_DEPTH_MARK = "_depth"
_UNREADABLE = re.compile(r"\.(hei[cf]|hif|gif|avif|jxl|jp2|dng|cr[23]|nef|arw|raf|orf|rw2)", re.IGNORECASE)
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})
_log = logging.getLogger(__name__)


def read_label_folders(path: Path, split: str | None = None) -> list[Sample] | None:
    """Read `[SPLIT/]LABEL/[GROUP/]NAME.jpg` or `LABEL/SPLIT/[GROUP/]NAME.jpg`; None if there is no image."""
    if not path.is_dir():
        return None
    chosen_split(path, split)
    images = images_in(path)
    if not images:
        return None
    top = len(path.parts)
    places = [image.parts[top:-1] for image, _ in images]
    level = _split_level(path, list(dict.fromkeys(places)))
    samples = [_sample(*pair, place, level) for pair, place in zip(images, places, strict=True)]
    used = {place[:depth] for place in set(places) for depth in (1, 2)}
    for parent in subfolders_of(path) if level == 0 else [path]:
        for folder in subfolders_of(parent):
            if folder.parts[top:] not in used:
                _log.warning("%s holds no image, so it is left out.", folder)
    if len({sample.label for sample in samples}) == 1 and all(sample.group for sample in samples):
        _log.warning(
            "%s has one label, %r. If that folder holds the labels, give it.", path, samples[0].label
        )
    return samples


def images_in(folder: Path) -> list[tuple[Path, Path | None]]:
    """List the images at any level of a folder in natural order, each with its `NAME_depth.png` if any."""
    names = list(islice(_files_below(folder), MAX_FILES + 1))
    if len(names) > MAX_FILES:
        raise SmtlError(f"{folder} holds over the limit of {MAX_FILES:,} files. Give a smaller folder.")
    colours, depths, unreadable = [], {}, {}
    for file in map(Path, sorted(names, key=_natural_order)):
        key = str(file).removesuffix(file.suffix)
        if _UNREADABLE.fullmatch(file.suffix):
            unreadable[key] = file
        elif file.suffix.lower() in IMAGE_SUFFIXES and key.lower().endswith(_DEPTH_MARK):
            depths[key[: -len(_DEPTH_MARK)]] = file
        elif file.suffix.lower() in IMAGE_SUFFIXES:
            colours.append((key, file))
    keys = {key for key, _ in colours}
    # An original beside its converted copy is no loss.
    if lost := next((file for key, file in unreadable.items() if key not in keys), None):
        raise SmtlError(f"{lost}: {lost.suffix} images cannot be read. Convert them to JPEG or PNG.")
    if alone := next((file for key, file in depths.items() if key not in keys), None):
        raise SmtlError(f"{alone}: this depth image has no colour image. Add it, or remove this one.")
    return [(file, depths.get(key)) for key, file in colours]


def depth_beside(image: Path) -> Path | None:
    """Return an image's `NAME_depth.png`, if it has one."""
    depth = Paths(image.parent).find(f"./{image.stem}{_DEPTH_MARK}.png")
    return depth if depth.is_file() else None


def subfolders_of(path: Path) -> list[Path]:
    """List a folder's visible folders in natural order; a file has none."""
    if not path.is_dir():
        return []
    with os.scandir(path) as items:
        names = [item.name for item in items if _is_visible(item.name) and item.is_dir()]
    return [path / name for name in sorted(names, key=_natural_order)]


def _split_level(root: Path, places: Sequence[tuple[str, ...]]) -> int | None:
    """Say whether the first or the second level of folders is the split, if either is."""
    for level in (0, 1):
        sides = [SPLITS.get(place[level].lower()) if len(place) > level else None for place in places]
        if all(sides):
            return level
        # Images right inside a `train` folder may well be of a toy train.
        parts = {side: place for side, place in zip(sides, places, strict=True) if side and len(place) > 1}
        if not parts:
            continue
        part, stray = (
            root.joinpath(*place[: level + 1]) for place in (parts[min(parts)], places[sides.index(None)])
        )
        if level == 0 and len(parts) > 1:
            raise SmtlError(f"{stray} has images outside the split's folders. Move them into one, or away.")
        _log.warning("%s is not taken for a split, because %s has images outside any.", part, stray)
        break
    return None


def _sample(image: Path, depth: Path | None, place: tuple[str, ...], level: int | None) -> Sample:
    names = [normal_text(name) for index, name in enumerate(place) if index != level]
    if not names:
        raise SmtlError(f"{image} has no label. Move it into a label's folder, or list it in a labels.csv.")
    if not names[0] or not is_one_line(names[0]):
        raise SmtlError(
            f"{str(image.parent)!r}: the label's name is not plain UTF-8 text. Rename the folder."
        )
    split = None if level is None else SPLITS[place[level].lower()]
    return Sample(image, names[0], depth, split, group="/".join(names[:2]) if len(names) > 1 else None)


def _files_below(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[str]:
    """Yield the visible files, following links. `above` is where the folders on the way really are."""
    real = folder.resolve()
    if any(outer.is_relative_to(real) for outer in above):
        raise SmtlError(f"{folder} is a link to a folder that holds it. Remove the link.")
    try:
        with os.scandir(folder) as items:
            for item in items:
                if not _is_visible(item.name):
                    continue
                if item.is_dir():
                    yield from _files_below(Path(item.path), (*above, real))
                elif item.is_file():
                    yield item.path
                elif item.is_symlink():
                    raise SmtlError(f"{item.path} is a broken link. Restore its target, or remove it.")
    except OSError as error:
        raise SmtlError(f"{error.filename}: {error.strerror}. Make it readable, or move it away.") from error


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS


def _natural_order(path: str) -> tuple[list[str | int], str]:
    # A separator sorts before every letter, so that a folder's files stay together.
    parts = re.split(r"(\d+)", folded(path).replace("/", "\0"))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path
