"""The settings with which each kind is trained."""

from __future__ import annotations

from dataclasses import dataclass

from msgspec.structs import replace

from smtl_perception.errors import SmtlError
from smtl_perception.tasks.streams import SIDE_PX, Input, Stream, Tap

INPUTS = ("rgb", "depth", "rgbd")
_VIEW_PIXELS = 190_000_000
_EPOCH_PIXELS = 220_000_000


@dataclass(frozen=True)
class Augmentation:
    """The bounds of the random changes to a training picture."""

    zoom: tuple[float, float]
    shift: float
    roll_deg: float
    mirror: bool
    light: float


@dataclass(frozen=True)
class Recipe:
    """How one kind is trained. Alone, depth takes the colour stream's size and taps."""

    method: str
    colour: Stream
    depth: Stream
    margin: float
    augmentation: Augmentation
    most_views: int
    most_epochs: int
    learning_rate: float

    def input(self, name: str, size_px: int | None, *, adapts: bool) -> Input:
        """Return the streams for `rgb`, `depth` or `rgbd`; an adapter takes each one's last stage."""
        if name not in INPUTS:
            raise SmtlError(f"There is no input {name!r}. Choose from: {', '.join(INPUTS)}.")
        if size_px is not None and not SIDE_PX[0] <= size_px <= SIDE_PX[1]:
            raise SmtlError(f"--size is {size_px}; give {SIDE_PX[0]} to {SIDE_PX[1]} pixels.")
        choices = {
            "rgb": [self.colour],
            "depth": [replace(self.colour, encoding="normals")],
            "rgbd": [self.colour, self.depth],
        }
        scale = size_px / self.colour.width if size_px else 1
        streams = tuple(
            replace(
                stream,
                width=max(SIDE_PX[0], round(stream.width * scale)),
                height=max(SIDE_PX[0], round(stream.height * scale)),
                first_adapted=stream.stages[-1] if adapts else None,
            )
            for stream in choices[name]
        )
        return Input(streams, margin=self.margin)

    def effort(self, streams: Input, samples: int) -> tuple[int, int]:
        """Return the views and epochs: fewer on more data, counted in pixels so that no clock decides."""
        pixels = samples * sum(stream.width * stream.height for stream in streams.streams)
        return min(self.most_views, max(2, _VIEW_PIXELS // pixels)), min(
            self.most_epochs, max(2, _EPOCH_PIXELS // pixels)
        )


# The two per-box kinds see the same crops, and the two per-frame kinds the same frame, so each
# pair shares its frozen stages.
_CROP, _DEPTH_CROP, _FRAME, _DEPTH_FRAME, _MARGIN = (96, 96), (48, 48), (224, 160), (160, 128), 0.1

FAST = {
    "objects": Recipe(
        method="lora",
        colour=Stream("colour", *_CROP, (Tap("layer1"), Tap("layer2"), Tap("layer3"))),
        depth=Stream("normals", *_DEPTH_CROP, (Tap("layer3"),)),
        margin=_MARGIN,
        augmentation=Augmentation(zoom=(0.85, 1.15), shift=0.06, roll_deg=12, mirror=True, light=0.2),
        most_views=8,
        most_epochs=8,
        learning_rate=2e-3,
    ),
    "rotation": Recipe(
        method="lora",
        colour=Stream("colour", *_CROP, (Tap("layer3", 3, 3),)),
        depth=Stream("normals", *_DEPTH_CROP, (Tap("layer3", 2, 2),)),
        margin=_MARGIN,
        augmentation=Augmentation(zoom=(0.88, 1.12), shift=0.06, roll_deg=12, mirror=False, light=0.2),
        most_views=8,
        most_epochs=10,
        learning_rate=6e-3,
    ),
    "scene": Recipe(
        method="lora",
        colour=Stream("colour", *_FRAME, (Tap("layer3"), Tap("layer4", 1, 2))),
        depth=Stream("normals", *_DEPTH_FRAME, (Tap("layer3"),)),
        margin=0.0,
        augmentation=Augmentation(zoom=(0.75, 1.0), shift=0.0, roll_deg=3, mirror=True, light=0.2),
        most_views=6,
        most_epochs=6,
        learning_rate=1e-3,
    ),
    "place": Recipe(
        method="head",
        colour=Stream("colour", *_FRAME, (Tap("layer3", 7, 5),)),
        depth=Stream("normals", *_DEPTH_FRAME, (Tap("layer3", 7, 5),)),
        margin=0.0,
        augmentation=Augmentation(zoom=(0.7, 0.95), shift=0.0, roll_deg=4, mirror=False, light=0.5),
        most_views=3,
        most_epochs=4,
        learning_rate=1e-3,
    ),
}
RECIPES = {"fast": FAST}


def recipe_named(name: str, kind: str) -> Recipe:
    """Look up a recipe's settings for a kind."""
    if name not in RECIPES:
        raise SmtlError(f"There is no recipe {name!r}. Choose from: {', '.join(RECIPES)}.")
    return RECIPES[name][kind]
