"""Images in folders, and a folder for each label."""

import logging
import re
from collections.abc import Iterable, Sequence
from itertools import filterfalse
from pathlib import Path

from smtl_perception.datasets.files import files_of, normal_text, subfolders_of
from smtl_perception.datasets.files.listing import all_files
from smtl_perception.datasets.files.paths import folded
from smtl_perception.datasets.files.spelling import is_one_line
from smtl_perception.datasets.files.storage import UNREADABLE_DEPTH_SUFFIXES
from smtl_perception.datasets.layouts.foreign import refuse_other_folders, refuse_other_formats
from smtl_perception.datasets.sample import IMAGE_SUFFIXES, SPLITS, Sample
from smtl_perception.errors import SmtlError

_DEPTH_MARK = "_depth"
# Of an image's several depth files, the first in this order is used. The unreadable are refused when loaded.
_DEPTH_SUFFIXES = (
    ".png",
    ".tif",
    ".tiff",
    ".pgm",
    ".npy",
    *sorted(IMAGE_SUFFIXES),
    *UNREADABLE_DEPTH_SUFFIXES,
)
# What a top folder's name may have besides its split: train2017, test_set, seg_train.
_SPLIT_EXTRAS = re.compile(r"^(seg|images|data)[-_ ]|[-_ ]?(\d{4}|set|data|dataset|images|split)$")
_UNREADABLE = re.compile(
    r"\.(exr|hei[cf]|hif|gif|avif|jxl|jp2|dng|cr[23]|nef|arw|raf|orf|rw2)", re.IGNORECASE
)
_log = logging.getLogger(__name__)


def read_label_folders(path: Path) -> list[Sample] | None:
    """Read `[SPLIT/]LABEL/[GROUP/]NAME.jpg` or `LABEL/SPLIT/[GROUP/]NAME.jpg`; None if there is no image."""
    if not path.is_dir():
        return None
    files = all_files(path)
    refuse_other_formats(path, files)
    images = _with_depths(files)
    if not images:
        return None
    top = len(path.parts)
    image_folders = [image.parts[top:-1] for image, _ in images]
    level = _split_level(path, list(dict.fromkeys(image_folders)))
    refuse_other_folders(path, {_without_split(folders, level) for folders in set(image_folders)})
    samples = [_sample(*pair, folders, level) for pair, folders in zip(images, image_folders, strict=True)]
    used = {folders[:depth] for folders in set(image_folders) for depth in (1, 2)}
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
    """List the images at any level of a folder in natural order, each with its `NAME_depth` file if any."""
    return _with_depths(all_files(folder))


def depths_in(folder: Path) -> dict[str, Path]:
    """Return the `NAME_depth` files right inside a folder, by NAME."""
    return {Path(key).name: file for key, file in _depths(files_of(folder, *_DEPTH_SUFFIXES)).items()}


def depth_beside(image: Path) -> Path | None:
    """Return an image's `NAME_depth` file, if it has one."""
    depths = depths_in(image.parent)
    alike = (file for name, file in depths.items() if folded(name) == folded(image.stem))
    return depths.get(image.stem) or next(alike, None)


def _with_depths(names: Sequence[str]) -> list[tuple[Path, Path | None]]:
    files = [Path(name) for name in names]
    colours, depths, unreadable = [], _depths(files), {}
    for file in filterfalse(_is_depth, files):
        key = str(file).removesuffix(file.suffix)
        if _UNREADABLE.fullmatch(file.suffix):
            unreadable[key] = file
        elif file.suffix.lower() in IMAGE_SUFFIXES:
            colours.append((key, file))
    keys = {key for key, _ in colours}
    # An original beside its converted copy is no loss.
    if lost := next((file for key, file in unreadable.items() if key not in keys), None):
        raise SmtlError(f"{lost}: {lost.suffix} images cannot be read. Convert them to JPEG or PNG.")
    if alone := next((file for key, file in depths.items() if key not in keys), None):
        raise SmtlError(f"{alone}: this depth image has no colour image. Add it, or remove this one.")
    return [(file, depths.get(key)) for key, file in colours]


def _is_depth(file: Path) -> bool:
    stem, _, suffix = file.name.lower().rpartition(".")
    return stem.endswith(_DEPTH_MARK) and f".{suffix}" in _DEPTH_SUFFIXES


def _depths(files: Iterable[Path]) -> dict[str, Path]:
    """Return the depth files by their colour image's path without its suffix."""
    best_last = sorted(filter(_is_depth, files), key=lambda file: -_DEPTH_SUFFIXES.index(file.suffix.lower()))
    return {str(file)[: -len(_DEPTH_MARK + file.suffix)]: file for file in best_last}


def _split_of(folders: tuple[str, ...], level: int) -> str | None:
    name = folders[level].lower() if len(folders) > level else ""
    return SPLITS.get(_SPLIT_EXTRAS.sub("", name) if level == 0 else name)


def _without_split(folders: tuple[str, ...], level: int | None) -> tuple[str, ...]:
    return tuple(normal_text(name) for index, name in enumerate(folders) if index != level)


def _split_level(root: Path, image_folders: Sequence[tuple[str, ...]]) -> int | None:
    """Say whether the first or the second level of folders is the split, if either is."""
    for level in (0, 1):
        splits = [_split_of(folders, level) for folders in image_folders]
        if all(splits):
            return level
        # Images right inside a `train` folder may well be of a toy train.
        parts = {
            split: folders
            for split, folders in zip(splits, image_folders, strict=True)
            if split and len(folders) > 1
        }
        if not parts:
            continue
        part, stray = (
            root.joinpath(*folders[: level + 1])
            for folders in (parts[min(parts)], image_folders[splits.index(None)])
        )
        if level == 0 and len(parts) > 1:
            raise SmtlError(f"{stray} has images outside the split's folders. Move them into one, or away.")
        _log.warning("%s is not taken for a split, because %s has images outside any.", part, stray)
        break
    return None


def _sample(image: Path, depth: Path | None, folders: tuple[str, ...], level: int | None) -> Sample:
    names = _without_split(folders, level)
    if not names:
        raise SmtlError(f"{image} has no label. Move it into a label's folder, or list it in a labels.csv.")
    if not names[0] or not is_one_line(names[0]):
        raise SmtlError(
            f"{str(image.parent)!r}: the label's name is not plain UTF-8 text. Rename the folder."
        )
    split = None if level is None else _split_of(folders, level)
    return Sample(image, names[0], depth, split, group="/".join(names[:2]) if len(names) > 1 else None)
