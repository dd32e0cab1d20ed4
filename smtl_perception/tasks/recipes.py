"""The form of a kind's training settings, for the `fast` and the `paper` recipe."""

from dataclasses import dataclass

from msgspec.structs import replace

from smtl_perception.camera.encodings import Encoding
from smtl_perception.errors import SmtlError
from smtl_perception.model import InputSpec, Stream, Tap
from smtl_perception.model.inputs import SIDE_PX
from smtl_perception.tasks.augmentation import Change

INPUTS = ("rgb", "depth", "rgbd")
_VIEW_PIXELS = 190_000_000
_EPOCH_PIXELS = 220_000_000
_POOLED = Tap("layer4", root=False)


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
        """Return the numbers of views and epochs. Both shrink as the data grows, to bound the work."""
        pixels = samples * sum(stream.width * stream.height for stream in streams.streams)
        views = max(1 + len(self.augmentation), _VIEW_PIXELS // pixels)
        return min(self.views, views), min(self.epochs, max(2, _EPOCH_PIXELS // pixels))


@dataclass(frozen=True)
class PaperRecipe(Recipe):
    """Adapts every stage, together with the head, as the RGB-D Triathlon does."""

    random_crop: bool
    mirror: bool
    sgd_rate: float = 0.005


def cropped_input(colour: list[Tap], depth: list[Tap]) -> InputSpec:
    """Return the fast recipe's streams for each box. Kinds that use them share their frozen stages."""
    return InputSpec((_stream("colour", (96, 96), colour), _stream("normals", (32, 32), depth)), margin=0.1)


def frame_input(colour: list[Tap], depth: list[Tap]) -> InputSpec:
    """Return the fast recipe's streams for a whole frame. Kinds that use them share their frozen stages."""
    return InputSpec((_stream("colour", (224, 160), colour), _stream("normals", (128, 96), depth)))


def paper_input(tap: Tap = _POOLED) -> InputSpec:
    """Return the paper's streams, in which every stage is adapted."""
    colour = Stream("colour", 224, 224, (tap,), first_adapted="stem")
    return InputSpec((colour, replace(colour, encoding="surface_plus")), crop="thumbnail", rotations="camera")


def _stream(encoding: Encoding, size: tuple[int, int], taps: list[Tap]) -> Stream:
    return Stream(encoding, *size, tuple(taps), first_adapted=taps[-1].stage)
