"""The node's parameters, each defined once: type, default, range and description."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any

from smtl_perception.camera.cutout import MAX_OBJECTS
from smtl_perception.camera.pairing import SLOP_S, WAIT_S
from smtl_perception.camera.regions import MAX_BOXES
from smtl_perception.errors import SmtlError

_TRANSPORTS = ("auto", "raw", "compressed")


def _about(
    description: str, *, choices: tuple[str, ...] = (), within: tuple[float, ...] = ()
) -> dict[str, Any]:
    return {"description": description, "choices": choices, "within": within}


@dataclass(frozen=True)
class Settings:
    """What the node reads when it starts."""

    tasks: tuple[str, ...] = field(
        default=(), metadata=_about("Packs or folders of packs: a list, or one string with commas.")
    )
    threads: int = field(default=2, metadata=_about("Threads for all tasks together.", within=(1, 256)))
    precision: str = field(default="int8", metadata=_about("The arithmetic.", choices=("int8", "fp32")))
    boxes: str = field(
        default="auto",
        metadata=_about(
            "Whether objects are cut out by depth, or the image is one object.",
            choices=("auto", "depth", "image"),
        ),
    )
    max_objects: int = field(
        default=MAX_OBJECTS,
        metadata=_about("The most objects cut out of a frame, largest first.", within=(1, MAX_BOXES)),
    )
    backbone: str = field(
        default="", metadata=_about("The ResNet-18 weights file; if empty, it is downloaded once.")
    )
    pairing_slop_s: float = field(
        default=SLOP_S, metadata=_about("The most that a pair's stamps may differ.", within=(0.0, 1.0))
    )
    pairing_wait_s: float = field(
        default=WAIT_S, metadata=_about("The longest that colour waits for its depth.", within=(0.0, 2.0))
    )
    rgb_transport: str = field(
        default="auto",
        metadata=_about("Read rgb or rgb/compressed; auto prefers raw.", choices=_TRANSPORTS),
    )
    depth_transport: str = field(
        default="auto",
        metadata=_about("Read depth or depth/compressedDepth; auto prefers raw.", choices=_TRANSPORTS),
    )
    reliability: str = field(
        default="auto",
        metadata=_about(
            "The subscriptions' reliability; auto matches each publisher.",
            choices=("auto", "reliable", "best_effort"),
        ),
    )

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Settings:
        """Check parameter values; those that are missing or None take their defaults."""
        given = {entry.name: entry for entry in fields(cls) if values.get(entry.name) is not None}
        settings = cls(**{name: _checked(entry, values[name]) for name, entry in given.items()})
        if not settings.tasks:
            raise SmtlError(
                "No tasks are given. Name packs or folders of packs: `--ros-args -p tasks:=PATH`, "
                "or `tasks:=PATH` with the launch file."
            )
        return settings


def constraint(entry: Field[Any]) -> str:
    """Say which values a parameter takes."""
    if choices := entry.metadata["choices"]:
        return f"one of {', '.join(choices)}"
    if within := entry.metadata["within"]:
        number = "a whole number" if isinstance(entry.default, int) else "a number"
        return f"{number} from {within[0]:g} to {within[1]:g}"
    return "paths" if isinstance(entry.default, tuple) else "a path"


def _checked(entry: Field[Any], value: Any) -> Any:
    # Path's own versions of these two raise on an overlong name and an unknown user.
    if isinstance(entry.default, tuple) and isinstance(value, str):
        value = [value] if os.path.exists(value) else [*map(str.strip, value.split(","))]  # noqa: PTH110
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = tuple(os.path.expanduser(item) for item in value if item)  # noqa: PTH111
    elif isinstance(entry.default, float) and type(value) is int:
        value = float(value)
    choices, within = entry.metadata["choices"], entry.metadata["within"]
    if (
        type(value) is not type(entry.default)
        or (choices and value not in choices)
        or (within and not within[0] <= value <= within[1])
    ):
        raise SmtlError(f"The parameter {entry.name} is {value!r}. Give {constraint(entry)}.")
    return value
