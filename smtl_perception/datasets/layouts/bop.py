"""The BOP layout, in its JSON and its older YAML releases."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from smtl_perception.camera.frame import Intrinsics
from smtl_perception.datasets.files.storage import ImageFiles, read_text
from smtl_perception.datasets.layouts.folders import files_of, subfolders_of
from smtl_perception.datasets.layouts.poses import POSE_SPLITS, SQUARE_M, Posed, posed_samples, square_at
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


class _Pose(msgspec.Struct):
    obj_id: int
    rotation: _Matrix = msgspec.field(name="cam_R_m2c")
    position_mm: tuple[float, float, float] = msgspec.field(name="cam_t_m2c")
    obj_bb: _Xywh | None = None


class _Camera(msgspec.Struct):
    matrix: _Matrix = msgspec.field(name="cam_K")
    depth_scale: Annotated[float, msgspec.Meta(gt=0)] = 1.0


class _Visibility(msgspec.Struct):
    bbox_obj: _Xywh | None = None
    visib_fract: float = 1.0


class _Models(NamedTuple):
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
    sides = {name: SPLITS.get(name.lower().partition("_")[0]) for name in parts}
    if models.labels and "test" in parts:
        # LineMOD's protocols cut the real frames; its training folders are renderings.
        sides = {"test": None}
    if len(sides) > 1 and not all(sides.values()):
        raise SmtlError(f"{path}: cannot tell which of {', '.join(sides)} to train on. Give one of them.")
    has_sides = len(set(sides.values())) > 1
    split = chosen_split(path, split, () if has_sides else POSE_SPLITS)
    views = [
        (scene, sensor, sides[name]) for name in sides for scene in parts[name] for sensor in _sensors(scene)
    ]
    objects = [posed for view in views for posed in _objects(*view, models)]
    return posed_samples(objects, split)


def _first(folder: Path, names: Sequence[str], sensor: str = "") -> Path | None:
    files = (folder / name.replace(".", f"{sensor}.") for name in names)
    return next((file for file in files if file.is_file()), None)


def _sensors(scene: Path) -> list[str]:
    """List the endings of a scene's sensors, such as `_cam1`. A scene of one sensor has the empty ending."""
    if _first(scene, _POSES):
        return [""]
    return [match[1] for file in files_of(scene, ".json") if (match := _SENSOR_POSES.fullmatch(file.name))]


def _scenes(part: Path) -> list[Path]:
    numbered = [folder for folder in subfolders_of(part) if folder.name.isdecimal()]
    scenes = [folder for folder in numbered if _sensors(folder)]
    for folder in numbered:
        if folder not in scenes and (scenes or _first(folder, _CAMERAS)):
            _log.warning("%s has no %s, so it is left out.", folder, _POSES[0])
    return scenes


def _by_id(file: Path, entry: type[_T]) -> dict[int, _T]:
    decode: Any = msgspec.json.decode if file.suffix == ".json" else msgspec.yaml.decode
    try:
        entries: dict[int, _T] = decode(read_text(file), type=dict[int, entry], strict=False)  # type: ignore[valid-type]
    except (msgspec.DecodeError, RecursionError) as error:
        raise SmtlError(f"{file}: this is not BOP's format ({error}). Restore the file.") from error
    return entries


def _models(root: Path) -> _Models:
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
    return _Models(dict(enumerate(names, 1)), symmetries, diameters_m)


def _images(folder: Path) -> dict[int, Path]:
    files = folder.iterdir() if folder.is_dir() else ()
    return {int(x.stem): x for x in files if x.stem.isdecimal() and x.suffix.lower() in IMAGE_SUFFIXES}


def _objects(scene: Path, sensor: str, side: str | None, models: _Models) -> Iterator[Posed]:
    pose_file, camera_file = (
        _first(scene, names, sensor) or scene / names[0].replace(".", f"{sensor}.")
        for names in (_POSES, _CAMERAS)
    )
    visibility_file = _first(scene, _VISIBILITY, sensor)
    cameras = _by_id(camera_file, _Camera)
    visibility = _by_id(visibility_file, list[_Visibility]) if visibility_file else {}
    colours = _images(scene / f"rgb{sensor}") or _images(scene / f"gray{sensor}")
    depths = _images(scene / f"depth{sensor}")
    for frame, poses in sorted(_by_id(pose_file, list[_Pose]).items()):
        origin = f"{pose_file}, frame {frame}"
        views = visibility.get(frame, []) if visibility_file else [_Visibility()] * len(poses)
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
                side,
                box=_box(origin, pose, view, camera, models),
                intrinsics=camera,
                symmetry=models.symmetries.get(pose.obj_id),
                storage=ImageFiles(cameras[frame].depth_scale),
            )
            yield Posed(sample, frame, origin, pose.rotation, pose.position_mm)


def _intrinsics(camera: _Camera, origin: str) -> Intrinsics:
    fx, _, cx, _, fy, cy, *_ = camera.matrix
    if not (fx > 0 and fy > 0):
        raise SmtlError(f"{origin}: cam_K has no focal length. Restore the file.")
    return Intrinsics(fx, fy, cx, cy)


def _box(origin: str, pose: _Pose, view: _Visibility, camera: Intrinsics, models: _Models) -> _Xywh:
    x, y, width, height = view.bbox_obj or pose.obj_bb or (0, 0, 0, 0)
    if min(width, height) >= 1:
        return x, y, x + width, y + height
    side_m = models.diameters_m.get(pose.obj_id, SQUARE_M)
    return square_at(origin, np.array(pose.position_mm) / 1000, side_m, camera)
