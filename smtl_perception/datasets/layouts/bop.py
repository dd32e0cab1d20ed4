"""The BOP layout, in its JSON and its older YAML releases."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from smtl_perception.camera import Intrinsics
from smtl_perception.datasets.files import files_of, read_json, read_yaml, subfolders_of
from smtl_perception.datasets.files.storage import ImageFiles
from smtl_perception.datasets.files.text import MAX_BYTES
from smtl_perception.datasets.layouts.poses import (
    POSE_SPLITS,
    SQUARE_M,
    PosedSample,
    posed_samples,
    square_at,
)
from smtl_perception.datasets.sample import IMAGE_SUFFIXES, SPLITS, Sample
from smtl_perception.datasets.splits import chosen_split
from smtl_perception.errors import SmtlError
from smtl_perception.tasks.rotation.symmetry import Symmetry

_LINEMOD = "ape benchvise bowl camera can cat cup driller duck eggbox glue holepuncher iron lamp phone"
_LINEMOD_FOLDER = re.compile(r"(lmo?|linemod)([-_].*)?", re.IGNORECASE)
_APE_DIAMETER_MM = 102.099
# BOP's own protocol scores an object only if this much of it shows.
_LEAST_VISIBLE = 0.1
_POSES = ("scene_gt.json", "scene_gt.yml", "gt.yml")
_CAMERAS = ("scene_camera.json", "scene_camera.yml", "info.yml")
_VISIBILITY = ("scene_gt_info.json", "scene_gt_info.yml")
# With several sensors, each file and folder ends in its sensor's name: scene_gt_cam1.json, rgb_cam1.
_SENSOR_POSES = re.compile(r"scene_gt(_(?!info|coco)\w+)\.json")
_T = TypeVar("_T")
_Matrix = Annotated[list[float], msgspec.Meta(min_length=9, max_length=9)]
_Xywh = tuple[float, float, float, float]
_log = logging.getLogger(__name__)


class _BopPose(msgspec.Struct):
    obj_id: int
    rotation: _Matrix = msgspec.field(name="cam_R_m2c")
    position_mm: tuple[float, float, float] = msgspec.field(name="cam_t_m2c")
    obj_bb: _Xywh | None = None


class _BopCamera(msgspec.Struct):
    matrix: _Matrix = msgspec.field(name="cam_K")
    depth_scale: Annotated[float, msgspec.Meta(gt=0)] = 1.0


class _BopVisibility(msgspec.Struct):
    bbox_obj: _Xywh | None = None
    visib_fract: float = 1.0


class _BopModels(NamedTuple):
    """What a data set says of its objects, by id."""

    labels: dict[int, str]
    symmetries: dict[int, Symmetry | None]
    diameters_m: dict[int, float]


def read_bop(path: Path, split: str | None = None) -> list[Sample] | None:
    """Read a data set, one of its parts such as `test`, or one scene; None for any other layout."""
    if _sensors(path):
        root, parts = path.resolve().parent.parent, {"": [path]}
    elif scenes := _scenes(path):
        root, parts = path.resolve().parent, {"": scenes}
    else:
        root, parts = path.resolve(), {x.name: found for x in subfolders_of(path) if (found := _scenes(x))}
    if not parts:
        return None
    models = _models(root)
    part_splits = {name: SPLITS.get(name.lower().partition("_")[0]) for name in parts}
    if models.labels and "test" in parts:
        # LineMOD's protocols cut the real frames; its training folders are renderings.
        part_splits = {"test": None}
    if len(part_splits) > 1 and not all(part_splits.values()):
        raise SmtlError(
            f"{path}: cannot tell which of {', '.join(part_splits)} to train on. Give one of them."
        )
    has_own_split = len(set(part_splits.values())) > 1
    split = chosen_split(path, split, () if has_own_split else POSE_SPLITS)
    views = [
        (scene, sensor, part_splits[name])
        for name in part_splits
        for scene in parts[name]
        for sensor in _sensors(scene)
    ]
    objects = [posed for view in views for posed in _objects(*view, models)]
    return posed_samples(objects, split)


def _first_existing(folder: Path, names: Sequence[str], sensor: str = "") -> Path | None:
    files = (folder / name.replace(".", f"{sensor}.") for name in names)
    return next((file for file in files if file.is_file()), None)


def _sensors(scene: Path) -> list[str]:
    """List the endings of a scene's sensors, such as `_cam1`. A scene of one sensor has the empty ending."""
    if _first_existing(scene, _POSES):
        return [""]
    return [match[1] for file in files_of(scene, ".json") if (match := _SENSOR_POSES.fullmatch(file.name))]


def _scenes(part: Path) -> list[Path]:
    numbered = [folder for folder in subfolders_of(part) if folder.name.isdecimal()]
    scenes = [folder for folder in numbered if _sensors(folder)]
    for folder in numbered:
        if folder not in scenes and (scenes or _first_existing(folder, _CAMERAS)):
            _log.warning("%s has no %s, so it is left out.", folder, _POSES[0])
    return scenes


def _by_id(file: Path, entry: type[_T]) -> dict[int, _T]:
    read = read_json if file.suffix == ".json" else read_yaml
    entries: dict[int, _T] = read(file, dict[int, entry], MAX_BYTES)  # type: ignore[valid-type]
    return entries


def _models(root: Path) -> _BopModels:
    file = min(root.glob("models*/models_info.json"), default=None)
    file = file or min(root.glob("models*/models_info.yml"), default=None)
    entries = _by_id(file, dict[str, Any]) if file else {}
    try:
        symmetries = {number: Symmetry.of_bop(entry) for number, entry in entries.items()}
        diameters_m = {n: float(x["diameter"]) / 1000 for n, x in entries.items() if "diameter" in x}
    except (SmtlError, TypeError, ValueError) as error:
        raise SmtlError(f"{file}: {str(error).rstrip('.')}. Restore the file.") from error
    # BOP gives objects only numbers. LineMOD is known by its folder's name, or else by its first object.
    has_ape = abs(diameters_m.get(1, 0) * 1000 - _APE_DIAMETER_MM) < 0.001
    names = _LINEMOD.split() if has_ape or _LINEMOD_FOLDER.fullmatch(root.name) else []
    return _BopModels(dict(enumerate(names, 1)), symmetries, diameters_m)


def _images(folder: Path) -> dict[int, Path]:
    return {int(file.stem): file for file in files_of(folder, *IMAGE_SUFFIXES) if file.stem.isdecimal()}


def _objects(scene: Path, sensor: str, part_split: str | None, models: _BopModels) -> Iterator[PosedSample]:
    pose_file = _first_existing(scene, _POSES, sensor) or scene / f"scene_gt{sensor}.json"
    camera_file = _first_existing(scene, _CAMERAS, sensor) or scene / f"scene_camera{sensor}.json"
    visibility_file = _first_existing(scene, _VISIBILITY, sensor)
    cameras = _by_id(camera_file, _BopCamera)
    visibility = _by_id(visibility_file, list[_BopVisibility]) if visibility_file else {}
    colours = _images(scene / f"rgb{sensor}") or _images(scene / f"gray{sensor}")
    depths = _images(scene / f"depth{sensor}")
    for frame, poses in sorted(_by_id(pose_file, list[_BopPose]).items()):
        origin = f"{pose_file}, frame {frame}"
        views = visibility.get(frame, []) if visibility_file else [_BopVisibility()] * len(poses)
        for file, is_complete in (
            (scene / f"rgb{sensor}", frame in colours),
            (camera_file, frame in cameras),
            (visibility_file, len(views) == len(poses)),
        ):
            if not is_complete:
                raise SmtlError(f"{origin}: {file} lacks this frame or its objects. Unpack the data again.")
        camera = _intrinsics(cameras[frame], f"{camera_file}, frame {frame}")
        for pose, view in zip(poses, views, strict=True):
            if view.visib_fract < _LEAST_VISIBLE:
                continue
            sample = Sample(
                colours[frame],
                models.labels.get(pose.obj_id, f"obj_{pose.obj_id:06d}"),
                depths.get(frame),
                part_split,
                box=_box(origin, pose, view, camera, models),
                intrinsics=camera,
                symmetry=models.symmetries.get(pose.obj_id),
                storage=ImageFiles(cameras[frame].depth_scale),
            )
            yield PosedSample(sample, frame, origin, pose.rotation, pose.position_mm)


def _intrinsics(camera: _BopCamera, origin: str) -> Intrinsics:
    fx, _, cx, _, fy, cy, *_ = camera.matrix
    if not (fx > 0 and fy > 0):
        raise SmtlError(f"{origin}: cam_K has no focal length. Restore the file.")
    return Intrinsics(fx, fy, cx, cy)


def _box(origin: str, pose: _BopPose, view: _BopVisibility, camera: Intrinsics, models: _BopModels) -> _Xywh:
    x, y, width, height = view.bbox_obj or pose.obj_bb or (0, 0, 0, 0)
    if min(width, height) >= 1:
        return x, y, x + width, y + height
    side_m = models.diameters_m.get(pose.obj_id, SQUARE_M)
    return square_at(origin, np.array(pose.position_mm) / 1000, side_m, camera)
