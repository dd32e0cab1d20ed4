"""The rows that go through `smtl`. Each cell is one command, start-up included."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from uuid import uuid4

from smtl_perception.datasets.bags.writer import write_bag
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.model.methods import METHODS
from tools.real_bags import tabletop_samples
from tools.wide.measure import Cost, Inputs, Row, command_cost

_FRAMES, _SAMPLES = (30, 300), (20, 200)
_DATA = {"objects": "hots", "rotation": "linemod_patches", "scene": "nyu", "place": "gardens_point/day_left"}
_LABELS = 4


def rows(inputs: Inputs) -> Iterator[Row]:
    """Yield the rows."""

    def new(suffix: str = "") -> Path:
        return inputs.scratch / f"made_{uuid4().hex}{suffix}"

    def train(kind: str, *options: object) -> Row:
        def measure(count: int) -> Cost:
            data = _subset(inputs, kind, count)
            return command_cost("train", kind, data, "--out", new(".safetensors"), *options)

        return Row(f"`smtl train {' '.join(map(str, (kind, *options)))}`, samples", _SAMPLES, measure)

    def run(verb: str, video: bool, frames: int) -> Cost:
        options = [*tasks, "--max-objects", 1, "--out", new(".jsonl"), *(["--video", new(".mp4")] * video)]
        return command_cost(verb, _bag(inputs, frames), *options)

    def evaluate(count: int) -> Cost:
        return command_cost("evaluate", inputs.packs[0], _subset(inputs, "objects", count), "--json")

    def score(frames: int) -> Cost:
        (file := new(".txt")).write_text("".join(f"{frame} Room{frame % 9}\n" for frame in range(frames)))
        return command_cost("score", file, file)

    def robotvision(count: int) -> Cost:
        drive = _subset(inputs, "place", count)
        return command_cost("benchmark", "robotvision", "--train", drive, "--test", drive, "--out", new())

    def triathlon(count: int) -> Cost:
        data = _subset(inputs, "objects", count, tested=True)
        (grid := new(".yaml")).write_text(
            "inputs: [rgb]\nseeds: [0]\nsize: 64\nmethods: {finetune: , head: }\n"
            f"tasks: {{objects: {{kind: objects, data: {data.name}, epochs: 1}}}}\n"
        )
        return command_cost("benchmark", "triathlon", grid, "--data", data.parent, "--out", new())

    tasks = [word for pack in inputs.packs for word in ("--tasks", pack)]
    yield Row("`smtl --help`", [""], lambda _: command_cost("--help"))
    yield Row("`smtl info`", [""], lambda _: command_cost("info", inputs.packs[0]))
    yield Row("`smtl predict BAG`, frames", _FRAMES, partial(run, "predict", False))
    yield Row("`smtl predict BAG --video`, frames", _FRAMES, partial(run, "predict", True))
    yield Row("`smtl replay BAG`, frames", _FRAMES, partial(run, "replay", False))
    yield Row(
        "`smtl bag`, frames",
        _FRAMES,
        lambda n: command_cost("bag", _subset(inputs, "scene", n), "--out", new()),
    )
    yield Row("`smtl evaluate`, samples", _SAMPLES, evaluate)
    yield Row("`smtl score`, frames", (3000, 30000), score)
    yield Row("`smtl benchmark robotvision`, frames", _SAMPLES, robotvision)
    yield Row("`smtl benchmark triathlon`, two cells, samples", _SAMPLES, triathlon)
    yield from (train(kind, "--method", "head") for kind in _DATA)
    yield from (train("rotation", "--method", name, "--epochs", 1) for name in METHODS if name != "head")
    yield train("objects", "--recipe", "paper", "--size", 64, "--epochs", 1)


def _bag(inputs: Inputs, frames: int) -> Path:
    if not (bag := inputs.scratch / f"bag_{frames}").exists():
        write_bag(tabletop_samples(inputs.data, frames), bag)
    return bag


def _subset(inputs: Inputs, kind: str, count: int, *, tested: bool = False) -> Path:
    """Write a data set of the first samples of the commonest labels, repeated if there are too few."""
    folder = inputs.scratch / f"{kind}_{count}_{tested}"
    samples = read_dataset(inputs.data / _DATA[kind])
    labels = [sample.label for sample in samples]
    folder.mkdir(exist_ok=True)
    with (folder / "labels.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "depth", "label", "split", "qx", "qy", "qz", "qw"])
        for label in sorted(dict.fromkeys(labels), key=labels.count)[-_LABELS:]:
            own = islice(cycle(sample for sample in samples if sample.label == label), count // _LABELS)
            for index, sample in enumerate(own):
                split = ("train" if index % 5 else "test") if tested else ""
                table.writerow(
                    [sample.image, sample.depth, label, split, *(sample.quaternion_xyzw or [""] * 4)]
                )
    return folder
