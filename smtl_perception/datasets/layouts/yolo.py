"""YOLO's text file of boxes for each image, with Ultralytics' YAML, Darknet's `.data`, or a list of names."""

import logging
import math
import re
from pathlib import Path
from typing import Any

import msgspec
import yaml

from smtl_perception.datasets.files import files_of, read_yaml, subfolders_of
from smtl_perception.datasets.files.headers import image_header
from smtl_perception.datasets.files.spelling import trimmed
from smtl_perception.datasets.files.text import data_lines, read_text, start_of
from smtl_perception.datasets.layouts.exports import (
    ExportPaths,
    LabelledImage,
    box_samples,
    enclosing_box,
    split_named,
)
from smtl_perception.datasets.layouts.folders import images_in
from smtl_perception.datasets.sample import SPLITS, Corners, Sample
from smtl_perception.errors import SmtlError

_SETTINGS_SUFFIXES = (".yaml", ".yml", ".data")
_NAMES_KEY = re.compile(r"""(^|[\r{,])["']?names["']?\s*[:=]""", re.MULTILINE)
_NAMES_FILES = ("classes.txt", ".names", "_darknet.labels")
_IMAGE_FOLDERS = ("images", "JPEGImages")
_MAX_TEXT_BYTES = 1 << 20
_MAX_LIST_BYTES = 256 << 20
# The corners of a turned box can lie outside the image, but a number of pixels lies much further out.
_LEAST, _MOST = -0.5, 1.5
_log = logging.getLogger(__name__)


def read_yolo(path: Path) -> list[Sample] | None:
    """Read an export's top folder, or its YAML or `.data` file; None for any other layout."""
    settings_file = _settings_file(path)
    settings = _settings(settings_file) if settings_file else {}
    root = settings_file.parent if settings_file else path
    names_files = [] if settings_file else _names_files(root)
    if not settings_file and not names_files:
        return None
    splits = _listed_images(settings_file, settings) if settings_file else {}
    # A folder's own name says nothing of its images: only those below the top one do.
    splits = splits or {
        image: split_named(*image.relative_to(root).parts[:-1]) for image, _ in images_in(root)
    }
    label_files = {image: file for image in splits if (file := _label_file(image, root))}
    # Other programs' files have names too.
    if not label_files and path != settings_file and settings.keys().isdisjoint(SPLITS):
        return None
    if not label_files:
        raise SmtlError(f"{settings_file}: found no image with a .txt file of boxes. Export both.")
    if unlabelled := [image for image in splits if image not in label_files]:
        _log.warning(
            "%s: images that have no .txt file of boxes: %d, first %s.", path, len(unlabelled), unlabelled[0]
        )
    names = _names(settings_file, settings) if settings_file else _listed_names(*names_files)
    images = []
    for image, file in label_files.items():
        if rows := _rows(file, names, has_key_points="kpt_shape" in settings):
            width, height = size = image_header(image).upright_size
            boxes = [(name, (a * width, b * height, c * width, d * height)) for name, (a, b, c, d) in rows]
            images.append(LabelledImage(image, size, boxes, splits[image], file))
    return box_samples(path, images)


def _settings_file(path: Path) -> Path | None:
    if path.is_file():
        return path if path.suffix.lower() in _SETTINGS_SUFFIXES else None
    files = [file for file in files_of(path, *_SETTINGS_SUFFIXES) if _NAMES_KEY.search(start_of(file))]
    files = [file for file in files if file.name == "data.yaml"] or files
    if len(files) > 1:
        raise SmtlError(f"{path} holds several YOLO data sets. Give one of: {', '.join(map(str, files))}.")
    return files[0] if files else None


def _settings(file: Path) -> dict[str, Any]:
    if file.suffix.lower() != ".data":
        settings = read_yaml(file, dict[str, Any])
    else:
        lines = (line.partition("#")[0].partition("=") for line in _lines(file))
        settings = {key.strip(): value.strip() for key, _, value in lines}
    return {key.lower(): value for key, value in settings.items()}


def _names_files(root: Path) -> list[Path]:
    folders = [root, *subfolders_of(root), *subfolders_of(root / "labels")]
    return [file for folder in folders for file in files_of(folder, *_NAMES_FILES)]


def _names(file: Path, settings: dict[str, Any]) -> dict[int, str]:
    """Return each class's name by its number."""
    names = settings.get("names")
    if isinstance(names, str):
        if (listing := ExportPaths([file.parent]).find(names)) is None:
            raise SmtlError(f"{file}: {names} is missing; it lists the classes' names. Put it there.")
        return _listed_names(listing)
    try:
        typed = msgspec.convert(names, list[Any] | dict[int, Any], strict=False)
        if not all(isinstance(name, str) for name in (typed.values() if isinstance(typed, dict) else typed)):
            # YAML makes 7 of the name 007, and True of `on`. The base loader leaves them as written.
            typed = yaml.load(read_text(file), yaml.CBaseLoader)["names"]
        listed = msgspec.convert(typed, list[str] | dict[int, str], strict=False)
    except (msgspec.ValidationError, yaml.YAMLError, KeyError) as error:
        raise SmtlError(f"{file}: names does not list the classes. Write it as names: [cup, mug].") from error
    return dict(listed) if isinstance(listed, dict) else dict(enumerate(listed))


def _listed_names(file: Path, *copies: Path) -> dict[int, str]:
    names = _lines(file)
    if other := next((copy for copy in copies if _lines(copy) != names), None):
        raise SmtlError(f"{file} and {other} list different classes. Keep the one that the boxes use.")
    if "" in names:
        raise SmtlError(
            f"{file}, line {names.index('') + 1} is empty, so the classes' numbers are unclear. "
            "Remove it, or name that class."
        )
    return dict(enumerate(names))


def _lines(file: Path, most_bytes: int = _MAX_TEXT_BYTES) -> list[str]:
    return [trimmed(line) for line in read_text(file, most_bytes).rstrip().splitlines()]


def _listed_images(file: Path, settings: dict[str, Any]) -> dict[Path, str | None]:
    """Return the split of each image in the folders and lists that the settings name."""
    paths, top = ExportPaths([file.parent]), str(settings.get("path") or ".")
    splits: dict[Path, str | None] = {}
    # Training comes first, so that no image which is trained on is also held out.
    for key, split in SPLITS.items():
        given = settings.get(key) or []
        for typed in map(str, given if isinstance(given, list) else [given]):
            source = paths.find(typed if typed.startswith("/") else f"{top}/{typed}")
            if source is None and split == "train":
                raise SmtlError(f"{file}: {key} is {typed}, which is missing. Export the images too.")
            # Roboflow names all three parts, even those that it did not write.
            if source is None:
                _log.warning("%s: %s is %s, which is missing, so it is left out.", file, key, typed)
                continue
            images = (
                [image for image, _ in images_in(source)]
                if source.is_dir()
                else _read_image_list(source, file.parent)
            )
            if repeats := [image for image in images if splits.setdefault(image, split) != split]:
                _log.warning(
                    "%s: images left out of %s because an earlier part has them: %d.", file, key, len(repeats)
                )
    return splits


def _read_image_list(file: Path, root: Path) -> list[Path]:
    paths, images = ExportPaths([file.parent, root]), []
    for number, line in enumerate(_lines(file, _MAX_LIST_BYTES), 1):
        if not line:
            continue
        if (image := paths.find(line)) is None or not image.is_file():
            raise SmtlError(
                f"{file}, line {number}: the image {line[:200]!r} is missing. Export the images too."
            )
        images.append(image)
    return images


def _label_file(image: Path, root: Path) -> Path | None:
    """Look in the `labels` folder that mirrors the image's `images` folder, and then beside the image."""
    beside = image.with_suffix(".txt")
    mirrored = [
        folder.with_name("labels") / beside.relative_to(folder)
        for folder in image.parents
        if folder.name in _IMAGE_FOLDERS and folder != root
    ]
    return next((file for file in (*mirrored[:1], beside) if file.is_file()), None)


def _rows(file: Path, names: dict[int, str], *, has_key_points: bool) -> list[tuple[str, Corners]]:
    """Return each line's class, and its box as shares of the image's width and height."""
    rows = []
    for line in data_lines(file, 16 * _MAX_TEXT_BYTES):
        try:
            index, *values = (float(word) for word in line.text.replace(",", ".").split())
        except ValueError:
            index, values = math.nan, []
        # What may follow a box is one confidence or track's id, or else key points.
        is_box = len(values) in (4, 5) or (has_key_points and len(values) > 4)
        is_polygon = len(values) >= 6 and len(values) % 2 == 0
        values = values[:4] if is_box else values
        if not (is_box or is_polygon) or not all(_LEAST <= value <= _MOST for value in values):
            raise line.malformed(
                "a class's number, and then a box's centre and size or a polygon's points, "
                "as shares of the image from 0 to 1"
            )
        if index not in names:
            raise line.error(f"class {index:g} has no name. The {len(names)} names count from 0.")
        if is_box:
            x, y, width, height = values
            values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        rows.append((names[int(index)], enclosing_box(values)))
    return rows
