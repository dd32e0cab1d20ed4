"""The node's parameters, each defined once: type, default, range and description."""

from __future__ import annotations

import math
import os
from array import array
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields
from typing import Any, get_args

import yaml

from smtl_perception.camera.options import CameraOptions, Override
from smtl_perception.camera.pairing import SLOP_S, WAIT_S
from smtl_perception.camera.regions import MAX_BOXES
from smtl_perception.detection import MAX_OBJECTS
from smtl_perception.errors import SmtlError
from smtl_perception.ros.cameras import CAMERAS

TASK_PREFIX = "task."
_TRANSPORTS = ("auto", "raw", "compressed")
_OVERRIDES = get_args(Override)
# ROS has no None, so a parameter whose default is None takes this word for it.
_AUTO = "auto"


def _parameter(
    default: Any,
    description: str,
    *,
    choices: tuple[str, ...] = (),
    within: tuple[float, ...] = (),
    live: bool = False,
    form: str = "a path",
) -> Any:
    """Define a parameter. One that is not `live` can change only while the node is unconfigured."""
    about = {"description": description, "choices": choices, "within": within, "live": live, "form": form}
    return field(default=default, metadata=about)


@dataclass(frozen=True)
class TaskSettings:
    """The parameters task.<name>.*, which may be set before that task is loaded."""

    max_rate_hz: float = _parameter(
        0.0, "The most answers a second; 0 answers every frame.", within=(0.0, 1000.0), live=True
    )
    abstain_below: float = _parameter(
        -1.0,
        "The confidence up to which the task abstains; if negative, the pack or the points decide.",
        within=(-1.0, 1.0),
        live=True,
    )


@dataclass(frozen=True)
class Settings:
    """Every parameter's checked value."""

    tasks: tuple[str, ...] = _parameter(
        (), "Packs or folders: a list, or one string with commas. If empty, the built-in tasks.", form="paths"
    )
    camera: str = _parameter(
        "none",
        "The driver whose topics are read, unless they are remapped.",
        choices=tuple(CAMERAS),
        live=True,
    )
    threads: int = _parameter(2, "Threads for all tasks together.", within=(1, 256))
    precision: str = _parameter(
        "auto", "The arithmetic; auto is int8 on the processor, else fp32.", choices=("auto", "int8", "fp32")
    )
    provider: str = _parameter(
        "cpu", "The ONNX Runtime provider, such as cuda. Only cpu is tested.", form="a provider's name"
    )
    boxes: str = _parameter(
        "auto",
        "Where boxes come from; auto takes a detector's while one publishes.",
        choices=("auto", "depth", "image", "detector"),
    )
    max_objects: int = _parameter(
        MAX_OBJECTS,
        "The most objects in a frame: the largest, or a detector's surest.",
        within=(1, MAX_BOXES),
    )
    backbone: str = _parameter("", "The ResNet-18 weights file; if empty, it is downloaded once.")
    right_points: float = _parameter(1.0, "What a right room is worth.", within=(0.001, 1000.0), live=True)
    wrong_points: float = _parameter(
        -0.5,
        "What a wrong room is worth. Place tasks answer when that pays more than 0.",
        within=(-1000.0, 0.0),
        live=True,
    )
    pairing_slop_s: float = _parameter(
        SLOP_S, "The most that a pair's stamps may differ.", within=(0.0, 1.0), live=True
    )
    pairing_wait_s: float = _parameter(
        WAIT_S, "The longest that colour waits for its depth.", within=(0.0, 2.0), live=True
    )
    detector_wait_s: float = _parameter(
        1.0, "The longest that a frame waits for its detections.", within=(0.01, 10.0), live=True
    )
    rgb_transport: str = _parameter(
        "auto", "Read rgb or rgb/compressed; auto prefers raw.", choices=_TRANSPORTS, live=True
    )
    depth_transport: str = _parameter(
        "auto",
        "Read depth, depth/compressedDepth or neither; auto prefers raw.",
        choices=(*_TRANSPORTS, "none"),
        live=True,
    )
    reliability: str = _parameter(
        "auto",
        "The subscriptions' reliability; auto matches each publisher.",
        choices=("auto", "reliable", "best_effort"),
        live=True,
    )
    depth_unit_m: float = _parameter(
        0.0,
        "Metres per depth value; with 0, 16-bit depth is in millimetres and float depth in metres.",
        within=(0.0, 1.0),
        live=True,
    )
    rectified: str = _parameter(
        "auto", "Whether colour is rectified; auto goes by its topic's name.", choices=_OVERRIDES, live=True
    )
    depth_registered: str = _parameter(
        "auto",
        "Whether depth is aligned to colour; auto goes by their frames and calibrations.",
        choices=_OVERRIDES,
        live=True,
    )
    body_frame: str = _parameter(
        "auto",
        "Whether the images' frame has x forward and z up; auto goes by tf and by its name.",
        choices=_OVERRIDES,
        live=True,
    )
    colour_bits: int = _parameter(
        0, "The bits in use in 16-bit colour, 8 or more; 0 works it out.", within=(0, 16), live=True
    )
    camera_roll_deg: float | None = _parameter(
        None,
        "How far the camera is rolled, clockwise as seen from behind. It overrides tf.",
        within=(-360.0, 360.0),
        live=True,
    )
    camera_up: tuple[float, float, float] = _parameter(
        (0.0, 0.0, 0.0),
        "The direction against gravity in optical axes. Unless zero, it overrides tf and camera_roll_deg.",
        live=True,
        form="three numbers, as [x, y, z]",
    )
    fixed_frame: str = _parameter(
        "",
        "A tf frame whose z points up; if empty, odom, map, world, base_footprint or base_link.",
        live=True,
        form="a frame's name",
    )
    read_tf: bool = _parameter(True, "Whether the camera's mounting is read from tf.", live=True)
    publish_tf: bool = _parameter(True, "Whether known objects get frames on /tf.", live=True)
    autostart: bool = _parameter(True, "Whether the node configures and activates itself.")
    per_task: Mapping[str, TaskSettings] = field(default_factory=dict)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Settings:
        """Check parameter values; those that are missing or None take their defaults."""
        own: dict[str, Any] = {}
        per_task: dict[str, dict[str, Any]] = {}
        for name, value in values.items():
            if value is not None and (entry := definition(name)):
                task = name.removeprefix(TASK_PREFIX).rpartition(".")[0]
                (per_task.setdefault(task, {}) if task else own)[entry.name] = _checked(name, entry, value)
        settings = cls(**own, per_task={task: TaskSettings(**given) for task, given in per_task.items()})
        settings.camera_options()  # That has checks of its own.
        return settings

    def camera_options(self) -> CameraOptions:
        """Return the settings that say how the camera's messages are read."""
        return CameraOptions(**{entry.name: getattr(self, entry.name) for entry in fields(CameraOptions)})

    @property
    def own_boxes(self) -> str:
        """Where boxes come from when no detector gives them."""
        return "auto" if self.boxes == "detector" else self.boxes

    def task(self, name: str) -> TaskSettings:
        """Return one task's settings."""
        return self.per_task.get(name) or TaskSettings()


def definitions(task: str | None = None) -> dict[str, Field[Any]]:
    """Return the node's own parameters, or those of one task, by name."""
    if not task:
        return {entry.name: entry for entry in fields(Settings) if entry.metadata}
    return {f"{TASK_PREFIX}{task}.{entry.name}": entry for entry in fields(TaskSettings)}


def definition(name: str) -> Field[Any] | None:
    """Return a parameter's definition, if there is such a parameter."""
    return definitions(name.split(".")[1] if name.startswith(TASK_PREFIX) else None).get(name)


def default_value(entry: Field[Any]) -> Any:
    """Return a default as ROS can hold it, which None and an empty list are not."""
    if isinstance(entry.default, tuple):
        return list(entry.default) or ""
    return _AUTO if entry.default is None else entry.default


def constraint(entry: Field[Any]) -> str:
    """Say which values a parameter takes."""
    if choices := entry.metadata["choices"]:
        return f"one of {', '.join(choices)}"
    if within := entry.metadata["within"]:
        number = "a whole number" if isinstance(entry.default, int) else "a number"
        return f"{number} from {within[0]:g} to {within[1]:g}" + (
            ", or auto" if entry.default is None else ""
        )
    return "true or false" if isinstance(entry.default, bool) else str(entry.metadata["form"])


def bracketed_list(name: str, text: str) -> list[str] | None:
    """Read `[one, two]` with every item kept as text. Other text, or an existing path, gives None."""
    if not text.lstrip().startswith("[") or os.path.exists(text):  # noqa: PTH110
        return None
    with suppress(yaml.YAMLError, RecursionError):
        items = yaml.load(text, yaml.BaseLoader)
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return items
    raise SmtlError(f"The parameter {name} is {text!r}. Give a list as [one, 'two, with a comma'].")


def _paths(name: str, text: str) -> list[str]:
    if (items := bracketed_list(name, text)) is not None:
        return items
    # Path's own exists and expanduser raise on an overlong name and an unknown user.
    return [text] if os.path.exists(text) else [*map(str.strip, text.split(","))]  # noqa: PTH110


def _is_vector(value: Any) -> bool:
    """Whether this is three finite numbers. ROS hands a list of numbers over as a list or an array."""
    return (
        isinstance(value, list | tuple | array)
        and len(value) == 3
        and all(type(item) in (int, float) and math.isfinite(item) for item in value)
    )


def _converted(name: str, entry: Field[Any], value: Any) -> Any:
    """Return a value in its parameter's type where ROS gave it another, and None for one of no use."""
    if entry.default == ():
        paths = _paths(name, value) if isinstance(value, str) else value
        is_list = isinstance(paths, list) and all(isinstance(item, str) for item in paths)
        return tuple(os.path.expanduser(item) for item in paths if item) if is_list else None  # noqa: PTH111
    if isinstance(entry.default, tuple):
        return tuple(map(float, value)) if _is_vector(value) else None
    if entry.metadata["choices"] == _OVERRIDES and isinstance(value, bool):  # YAML reads yes and no so.
        return "yes" if value else "no"
    return float(value) if type(value) is int and isinstance(entry.default, float | None) else value


def _checked(name: str, entry: Field[Any], given: Any) -> Any:
    if entry.default is None and given == _AUTO:
        return None
    value, choices, within = (
        _converted(name, entry, given),
        entry.metadata["choices"],
        entry.metadata["within"],
    )
    if (
        type(value) is not (float if entry.default is None else type(entry.default))
        or (choices and value not in choices)
        or (within and not within[0] <= value <= within[1])
    ):
        raise SmtlError(f"The parameter {name} is {given!r}. Give {constraint(entry)}.")
    return value
