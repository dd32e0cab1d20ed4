"""Render scenes, train the segmentation network on them, and write it: python -m tools.clutter."""

from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import torch
import typer

from smtl_perception.cli.terminal import progress_bar
from smtl_perception.detection.network import NETWORK_FILE, REGRESSIONS_FILE
from smtl_perception.outputs import staged
from tools.clutter.dataset import read_scenes, render_scenes
from tools.clutter.network import SegmentationNetwork, export
from tools.clutter.regressions import fit_regressions
from tools.clutter.training import example, train

_CALIBRATION_SCENES, _VALIDATION_SCENES = 128, 800


def main(
    data: Annotated[Path, typer.Option(envvar="SMTL_DATA", help="Its nyu photos serve as textures.")],
    work: Annotated[Path, typer.Option(help="Keeps the scenes, which are reused.")] = Path("build/clutter"),
    scenes: int = 16_000,
    steps: int = 30_000,
    seed: int = 0,
) -> None:
    """The defaults take 2 GB of disk, and under an hour of one core that has bfloat16."""
    file = work / f"scenes_{scenes}.bin"
    if not file.exists():
        with staged(file) as draft:
            render_scenes(draft, data / "nyu" / "rgb", range(scenes + _VALIDATION_SCENES))
    torch.manual_seed(seed)
    network, records = SegmentationNetwork(), read_scenes(file)
    losses = list(progress_bar("Training", train(network, records[:scenes], steps, seed), steps))
    print("The last hundred steps' losses:", np.mean(losses[-100:], axis=0).round(4))
    rng = np.random.default_rng(seed)
    with staged(NETWORK_FILE, replace=True) as draft:
        export(network, (example(rng, record)[0] for record in records[:_CALIBRATION_SCENES]), draft)
        regressions = fit_regressions(draft, records[scenes:], seed)
    REGRESSIONS_FILE.write_bytes(msgspec.json.encode(regressions) + b"\n")


if __name__ == "__main__":
    typer.run(main)
