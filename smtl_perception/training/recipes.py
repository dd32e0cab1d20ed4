"""The settings with which each kind is trained, under the `fast` and the `paper` recipe."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from smtl_perception.errors import SmtlError
from smtl_perception.model.inputs import SIDE_PX, InputSpec, Stream, Tap
from smtl_perception.training.features.augment import Augmentation, Change
from smtl_perception.training.places.views import CHANGES as PLACE_CHANGES

INPUTS = ("rgb", "depth", "rgbd")
_VIEW_PIXELS = 190_000_000
_EPOCH_PIXELS = 220_000_000


@dataclass(frozen=True)
class Recipe:
    """How one kind is trained. `streams` has colour, then depth, as when both are used and adapted."""

    method: str
    streams: InputSpec
    epochs: int
    adam_rate: float

    def input(self, name: str, size_px: int | None, *, adapts: bool) -> InputSpec:
        """Return the streams for `rgb`, `depth` or `rgbd`. Alone, depth takes colour's size and taps."""
        if name not in INPUTS:
            raise SmtlError(f"There is no input {name!r}. Choose from: {', '.join(INPUTS)}.")
        if size_px is not None and not SIDE_PX[0] <= size_px <= SIDE_PX[1]:
            raise SmtlError(f"--size is {size_px}; give {SIDE_PX[0]} to {SIDE_PX[1]} pixels.")
        colour, depth = self.streams.streams
        choices = {
            "rgb": [colour],
            "depth": [replace(colour, encoding=depth.encoding)],
            "rgbd": [colour, depth],
        }
        scale = size_px / colour.width if size_px else 1
        streams = tuple(
            replace(
                stream,
                width=max(SIDE_PX[0], round(stream.width * scale)),
                height=max(SIDE_PX[0], round(stream.height * scale)),
                first_adapted=stream.first_adapted if adapts else None,
            )
            for stream in choices[name]
        )
        return replace(self.streams, streams=streams)


@dataclass(frozen=True)
class FastRecipe(Recipe):
    """Adapts each stream's last stage on cached views, and fits the head in closed form."""

    augmentation: tuple[Change, ...]
    views: int

    def effort(self, streams: InputSpec, samples: int) -> tuple[int, int]:
        """Return the views and epochs: fewer on more data, counted in pixels so that no clock decides."""
        pixels = samples * sum(stream.width * stream.height for stream in streams.streams)
        views = max(1 + len(self.augmentation), _VIEW_PIXELS // pixels)
        return min(self.views, views), min(self.epochs, max(2, _EPOCH_PIXELS // pixels))


@dataclass(frozen=True)
class PaperRecipe(Recipe):
    """Adapts every stage, together with the head, as the RGB-D Triathlon does."""

    random_crop: bool
    mirror: bool
    sgd_rate: float = 0.005


def _fast(
    sizes: tuple[tuple[int, int], ...], colour: list[Tap], depth: list[Tap], margin: float = 0.0
) -> InputSpec:
    streams = (
        Stream("colour", *sizes[0], tuple(colour), first_adapted=colour[-1].stage),
        Stream("normals", *sizes[1], tuple(depth), first_adapted=depth[-1].stage),
    )
    return InputSpec(streams, margin=margin)


def _paper(tap: Tap) -> InputSpec:
    colour = Stream("colour", 224, 224, (tap,), first_adapted="stem")
    return InputSpec((colour, replace(colour, encoding="surface_plus")), crop="thumbnail", rotations="camera")


# The two per-box kinds see the same crops, and the two per-frame kinds the same frame, so each pair shares
# its frozen stages.
_CROPS, _FRAMES, _MARGIN = ((96, 96), (32, 32)), ((224, 160), (128, 96)), 0.1
_PLACE_CELLS, _POOLED = Tap("layer3", 7, 5), Tap("layer4", root=False)

FAST = {
    "objects": FastRecipe(
        method="lora",
        streams=_fast(_CROPS, [Tap("layer1"), Tap("layer2"), Tap("layer3")], [Tap("layer3")], _MARGIN),
        augmentation=(Augmentation(zoom=(0.85, 1.15), shift=0.06, roll_deg=12, mirror=True, light=0.2),),
        views=8,
        epochs=8,
        adam_rate=2e-3,
    ),
    "rotation": FastRecipe(
        method="lora",
        streams=_fast(_CROPS, [Tap("layer3", 3, 3)], [Tap("layer3", 2, 2)], _MARGIN),
        augmentation=(Augmentation(zoom=(0.88, 1.12), shift=0.06, roll_deg=12, light=0.2),),
        views=8,
        epochs=10,
        adam_rate=6e-3,
    ),
    "scene": FastRecipe(
        method="lora",
        streams=_fast(_FRAMES, [Tap("layer3"), Tap("layer4", 1, 2)], [Tap("layer3")]),
        augmentation=(Augmentation(zoom=(0.75, 1.0), roll_deg=3, mirror=True, light=0.2),),
        views=6,
        epochs=6,
        adam_rate=1e-3,
    ),
    "place": FastRecipe(
        method="head",
        streams=_fast(_FRAMES, [_PLACE_CELLS], [_PLACE_CELLS]),
        augmentation=PLACE_CHANGES,
        views=1 + len(PLACE_CHANGES),
        epochs=4,
        adam_rate=1e-3,
    ),
}
# The paper has no place task; that one is trained like its scenes.
PAPER = {
    "objects": PaperRecipe("bat", _paper(_POOLED), 30, adam_rate=1e-5, random_crop=True, mirror=False),
    "rotation": PaperRecipe("bat", _paper(_POOLED), 30, adam_rate=5e-5, random_crop=False, mirror=False),
    "scene": PaperRecipe("bat", _paper(_POOLED), 30, adam_rate=1e-4, random_crop=True, mirror=True),
    "place": PaperRecipe("head", _paper(_PLACE_CELLS), 30, adam_rate=1e-4, random_crop=True, mirror=False),
}
RECIPES: dict[str, Mapping[str, FastRecipe | PaperRecipe]] = {"fast": FAST, "paper": PAPER}


def recipe_named(name: str, kind: str) -> FastRecipe | PaperRecipe:
    """Look up a recipe's settings for a kind."""
    if name not in RECIPES:
        raise SmtlError(f"There is no recipe {name!r}. Choose from: {', '.join(RECIPES)}.")
    return RECIPES[name][kind]
