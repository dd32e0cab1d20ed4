"""Rebuild the built-in tasks, and measure the `objects` one on real crops."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.splits import part_of
from smtl_perception.model.inputs import InputSpec, Stream, Tap
from smtl_perception.model.pack import SEEN, Header, Pack, Training
from smtl_perception.outputs import staged
from smtl_perception.runtime.backbone import SHA256, load_backbone
from smtl_perception.runtime.pack_files import BUILTIN
from smtl_perception.runtime.perception import Perception
from smtl_perception.runtime.task import BACKBONE_HEAD_GAIN, Task
from smtl_perception.runtime.trunk import RANGES_VERSION, Trunk
from smtl_perception.tasks.answers import ObjectsAnswer
from smtl_perception.training.job import train
from smtl_perception.training.options import Options

SIZE_PX, MARGIN, GAIN = 128, 0.2, 0.4
CLASSES = tuple(
    line for line in (BUILTIN / "imagenet_classes.txt").read_text("utf-8").splitlines() if line[0] != "#"
)
# The classes that count as right for each category that ImageNet has. The table is model-labelled.
_RIGHT = {
    "apple": {"Granny Smith"},
    "banana": {"banana"},
    "book": {"book jacket", "comic book"},
    "bowl": {"mixing bowl", "soup bowl"},
    "car": {"beach wagon", "cab", "convertible", "jeep", "limousine", "minivan", "racer", "sports car"},
    "coffee_mug": {"coffee mug", "cup"},
    "cow": {"ox"},
    "cup": {"coffee mug", "cup"},
    "dog": set(CLASSES[151:269]),
    "horse": {"sorrel"},
    "keyboard": {"computer keyboard", "space bar"},
    "laptop": {"laptop", "notebook"},
    "lemon": {"lemon"},
    "monitor": {"desktop computer", "monitor", "screen", "television"},
    "mouse": {"mouse"},
    "orange": {"orange"},
    "pen": {"ballpoint", "fountain pen"},
    "plate": {"plate"},
}

app = typer.Typer(help=__doc__)
_Data = Annotated[Path, typer.Option(envvar="SMTL_DATA", help="The folder of real data sets.")]


def objects_pack(size_px: int = SIZE_PX, margin: float = MARGIN, gain: float = GAIN) -> Pack:
    """Return the pack that runs the backbone's own classifier on each box."""
    header = Header(
        kind="objects",
        method="head",
        labels=CLASSES,
        input=InputSpec((Stream("colour", size_px, size_px, (Tap("layer4", root=False),)),), margin=margin),
        backbone_sha256=SHA256,
        shared_ranges_version=RANGES_VERSION,
        ranges={"colour": {}},
        calibration={"abstain_below": 0.5, BACKBONE_HEAD_GAIN: gain},
        training=Training("ImageNet", "backbone", 0, 0, 0, 0, None),
    )
    return Pack(header, {SEEN: np.empty(0, np.int64)})


@app.command()
def objects() -> None:
    """Write the objects pack."""
    _write("objects", objects_pack())


@app.command()
def scene(data: _Data) -> None:
    """Train the scene pack, as `smtl train scene nyu --input rgb` does."""
    _write("scene", train("scene", data / "nyu", Options(input="rgb")))


@app.command()
def measure(
    data: _Data, part: str = "test", size: int = SIZE_PX, margin: float = MARGIN, gain: float = GAIN
) -> None:
    """Score the objects pack. Settings are chosen with `--part train`."""
    trunk = Trunk(load_backbone())
    task = Task.compile(BUILTIN, objects_pack(size, margin, gain), trunk)
    sets = {name: part_of(read_dataset(data / name), part) for name in ("hots", "eth80")}
    print("| Data | Boxes | Best guess right | `known` | Right when `known` | Mean confidence | A box |")
    with closing(Perception({"objects": task}, trunk, threads=1)) as perception:
        for name, samples in (sets | {"tabletop": list(_boxes_in_frames(data / "tabletop"))}).items():
            usable = [sample for sample in samples if sample.label in _RIGHT]
            scores = np.array([_score(perception, sample) for sample in usable[:: len(usable) // 500 + 1]])
            right, known, confidence, cost_s = scores.T
            print(
                f"| `{name}` | {len(scores)} | {right.mean():.0%} | {known.mean():.0%} "
                f"| {right @ known:.0f} of {known.sum():.0f} | {confidence.mean():.2f} "
                f"| {1000 * np.median(cost_s):.1f} ms |"
            )


def _score(perception: Perception, sample: Sample) -> tuple[bool, bool, float, float]:
    frame = sample.load()
    start_s = time.thread_time()
    answer = perception.process(frame.rgb, boxes=[sample.box_in(frame)]).tasks["objects"]
    assert isinstance(answer, ObjectsAnswer)
    (found,) = answer.objects
    right = found.label in _RIGHT[sample.label]
    return right, found.status == "known", found.confidence, time.thread_time() - start_s


def _boxes_in_frames(folder: Path) -> Iterator[Sample]:
    for file in sorted(folder.glob("*/*.json")):
        (image,) = (path for path in file.parent.glob(f"{file.stem}.*") if path != file)
        for found in json.loads(file.read_text())["objects"]:
            yield Sample(image, found.get("category", ""), box=tuple(found["box"]))


def _write(name: str, pack: Pack) -> None:
    with staged(BUILTIN / f"{name}.safetensors", replace=True) as draft:
        draft.write_bytes(pack.to_bytes())


if __name__ == "__main__":
    app()
