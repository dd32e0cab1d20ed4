"""COCO's JSON of labelled boxes, as COCO itself, Roboflow, CVAT and Label Studio lay it out."""

import logging
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec

from smtl_perception.datasets.files import files_of, read_json, subfolders_of
from smtl_perception.datasets.files.headers import ImageHeader, image_header
from smtl_perception.datasets.files.text import MAX_BYTES, read_bytes
from smtl_perception.datasets.layouts.exports import (
    ExportPaths,
    LabelledImage,
    box_samples,
    enclosing_box,
    split_named,
)
from smtl_perception.datasets.sample import Corners, Sample
from smtl_perception.errors import SmtlError

_KEYS = (b'"file_name"', b'"image_id"', b'"category_id"')
_INSTANCES = "instances_"
# COCO and CVAT keep these beside the instances, for the same images.
_OTHER_TASKS = ("person_keypoints_", "captions_", "stuff_", "panoptic_", "labels_")
# A folder with more JSON files than this has one for each image, which is another format.
_MAX_FILES = 50
_log = logging.getLogger(__name__)


class _CocoImage(msgspec.Struct):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None


class _CvatAttributes(msgspec.Struct):
    rotation: Any = None


class _CocoAnnotation(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int | str
    bbox: list[float] | None = None
    # Outlines are most of a file, and are parsed only where there is no box.
    segmentation: msgspec.Raw = msgspec.Raw(b"[]")
    iscrowd: bool | int | None = None
    attributes: _CvatAttributes | list[Any] | None = None


class _CocoCategory(msgspec.Struct):
    id: int | str
    name: str | int


class _CocoFile(msgspec.Struct):
    images: list[_CocoImage]
    annotations: list[_CocoAnnotation]
    categories: list[_CocoCategory]
    info: Any = None


def read_coco(path: Path) -> list[Sample] | None:
    """Read one JSON file, or those in a folder and its subfolders; None for any other layout."""
    files = [path] if path.is_file() and path.suffix.lower() == ".json" else _annotation_files(path)
    if not files:
        return None
    images: dict[Path, LabelledImage] = {}
    for file in files:
        # The top folder's own name, such as `my_test`, says nothing of the files in it.
        part = split_named(file.stem, "" if file.parent == path else file.parent.name)
        for labelled in _labelled_images(file, part):
            if (other := images.setdefault(labelled.image, labelled)) is not labelled:
                raise SmtlError(
                    f"{labelled.image} is labelled in {other.origin}, and again in {file}. "
                    "Give one file that lists each image once."
                )
    return box_samples(path, list(images.values()))


def _annotation_files(path: Path) -> list[Path]:
    listings = [files_of(folder, ".json") for folder in (path, *subfolders_of(path))]
    files = [file for listing in listings if len(listing) <= _MAX_FILES for file in listing]
    if any(file.name.startswith(_INSTANCES) for file in files):
        files = [file for file in files if not file.name.startswith(_OTHER_TASKS)]
    return list(filter(_is_coco, files))


def _is_coco(file: Path) -> bool:
    # Going by the name too, a file that a failed export left empty is reported.
    if file.name.startswith(_INSTANCES) or file.name.endswith(".coco.json"):
        return True
    # Without its zeros, UTF-16 spells the keys as ASCII does.
    content = read_bytes(file).replace(b"\0", b"")
    return all(key in content for key in _KEYS)


def _labelled_images(file: Path, split: str | None) -> list[LabelledImage]:
    export: _CocoFile = read_json(file, _CocoFile, MAX_BYTES)
    boxes = _boxes_by_image(file, export)
    folder = file.parent if file.parent.name else file.absolute().parent
    part, top = file.stem.removeprefix(_INSTANCES), folder.parent
    part_folders = part, f"{part}/images", f"images/{part}"
    beside = [folder / name for name in (*part_folders, ".", "images", "data")]
    above = [top / name for name in (*part_folders, "images", ".")]
    paths = ExportPaths(beside + above)
    found = []
    for entry in (entry for entry in export.images if str(entry.id) in boxes):
        if (image := paths.find(entry.file_name)) is None or not image.is_file():
            raise SmtlError(
                f"{file}: the image {entry.file_name!r} is missing. Export the images too, "
                "or give only a JSON file whose images are there."
            )
        found.append((entry, image, image_header(image)))
    # A tool that ignores EXIF shows it by a photo's size. Label Studio does so too, yet draws upright.
    is_label_studio = isinstance(export.info, dict) and export.info.get("contributor") == "Label Studio"
    ignores_exif = not is_label_studio and any(
        (entry.width, entry.height) == (header.width, header.height) != header.upright_size
        for entry, _, header in found
    )
    images = []
    for entry, image, header in found:
        stored_size = header.width, header.height
        sizes = {stored_size} if ignores_exif else {stored_size, header.upright_size}
        if entry.width and entry.height and (entry.width, entry.height) not in sizes:
            raise SmtlError(
                f"{file}: {image} was labelled at {entry.width:g}x{entry.height:g}, but is "
                f"{header.width}x{header.height}. Use the images that were labelled."
            )
        own = [(label, _upright(box, header) if ignores_exif else box) for label, box in boxes[str(entry.id)]]
        images.append(LabelledImage(image, header.upright_size, own, split, file))
    return images


def _boxes_by_image(file: Path, export: _CocoFile) -> dict[str, list[tuple[str, Corners]]]:
    labels = {str(category.id): str(category.name) for category in export.categories}
    image_ids = {str(entry.id) for entry in export.images}
    if len(image_ids) < len(export.images) or len(labels) < len({(x.id, x.name) for x in export.categories}):
        raise SmtlError(f"{file}: two images or two categories have one id. Export it again.")
    boxes, crowds = defaultdict(list), 0
    for number, annotation in enumerate(export.annotations, 1):
        image_id, category_id = str(annotation.image_id), str(annotation.category_id)
        if image_id not in image_ids or category_id not in labels:
            raise SmtlError(
                f"{file}: annotation {number} has image_id {image_id} and category_id {category_id}, "
                "and the file does not list both. Export it again."
            )
        if annotation.iscrowd:
            crowds += 1
        elif (box := _box(annotation)) and all(map(math.isfinite, box)):
            boxes[image_id].append((labels[category_id], box))
        else:
            raise SmtlError(
                f"{file}: annotation {number} has no bbox of four numbers, and no polygon. Add one."
            )
    if crowds:
        _log.warning(
            "%s: boxes left out because they hold a crowd (iscrowd), not one object: %d.", file, crowds
        )
    return boxes


def _box(annotation: _CocoAnnotation) -> Corners | None:
    if not any(annotation.bbox or ()):
        try:
            polygons = msgspec.json.decode(annotation.segmentation, type=list[list[float]])
        except msgspec.DecodeError:
            return None
        points = [value for polygon in polygons for value in polygon]
        if points and not any(len(polygon) % 2 for polygon in polygons):
            return enclosing_box(points)
    if annotation.bbox is None or len(annotation.bbox) != 4:
        return None
    x, y, width, height = annotation.bbox
    # CVAT gives a turned box as it was before the turn about its centre, with the angle in degrees.
    angle_deg = getattr(annotation.attributes, "rotation", None)
    angle = math.radians(angle_deg) if isinstance(angle_deg, int | float) else 0.0
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    half_x, half_y = (cos * abs(width) + sin * abs(height)) / 2, (sin * abs(width) + cos * abs(height)) / 2
    centre_x, centre_y = x + width / 2, y + height / 2
    return centre_x - half_x, centre_y - half_y, centre_x + half_x, centre_y + half_y


def _upright(box: Corners, header: ImageHeader) -> Corners:
    """Move a box from the stored pixels to the image as its EXIF orientation shows it."""
    x0, y0, x1, y1 = box
    if header.orientation in (2, 3, 7, 8):
        x0, x1 = header.width - x1, header.width - x0
    if header.orientation in (3, 4, 6, 7):
        y0, y1 = header.height - y1, header.height - y0
    return (y0, x0, y1, x1) if header.orientation >= 5 else (x0, y0, x1, y1)
