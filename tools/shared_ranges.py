"""Measure the frozen stages' int8 ranges on the training parts of real data.

Packs name the version that they were trained on, so a change goes into a new version's file.
"""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from msgspec.structs import replace

from smtl_perception.arrays import Array
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.splits import part_of
from smtl_perception.model.methods.base import Method
from smtl_perception.model.resnet import STAGES
from smtl_perception.outputs import staged
from smtl_perception.runtime.backbone import load_backbone
from smtl_perception.runtime.engines.onnx.engine import measure_ranges
from smtl_perception.tasks import KINDS
from smtl_perception.training.features.views import TrainingViews

SETS = {"hots": "objects", "eth80": "objects", "linemod_patches": "rotation", "nyu": "scene"}
SAMPLES_PER_SET = 64


def main(out: Path, data: Annotated[Path, typer.Option(envvar="SMTL_DATA")]) -> None:
    """Write the ranges of each encoding to OUT."""
    batches: dict[str, list[Array]] = defaultdict(list)
    for name, kind in SETS.items():
        samples = part_of(read_dataset(data / name), "train")
        streams = KINDS[kind].fast.input("rgbd" if samples[0].depth else "rgb", None, adapts=False)
        if samples[0].depth:
            streams = replace(
                streams, streams=streams.streams + KINDS[kind].paper.input("depth", 128, adapts=False).streams
            )
        views = TrainingViews(streams, KINDS[kind].per_box, 2, KINDS[kind].fast.augmentation, seed=0)
        for index in np.linspace(0, len(samples) - 1, SAMPLES_PER_SET, dtype=int).tolist():
            for stream, pictures in zip(streams.streams, views.draw(samples[index], index)[0], strict=True):
                batches[stream.encoding].append(pictures)
    folded = Method().fold(STAGES, load_backbone())
    ranges = {
        encoding: {
            name: np.round(span, 3).tolist() for name, span in measure_ranges(STAGES, folded, some).items()
        }
        for encoding, some in batches.items()
    }
    with staged(out) as draft:
        draft.write_text(json.dumps(ranges) + "\n")


if __name__ == "__main__":
    typer.run(main)
