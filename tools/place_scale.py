"""Measure a place task of 50 rooms and 20,000 frames: its size, a match's time, and the speed of teaching.

The frames are random windows on NYU Depth V2's photographs. No two are alike, which is the worst case.
"""

from __future__ import annotations

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import cv2
import numpy as np
import typer

from smtl_perception import Perception
from smtl_perception.camera.frame import Frame
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.tasks.base import Observation
from smtl_perception.training.job import train
from smtl_perception.training.options import Options

ROOMS = 50


def main(
    data: Annotated[Path, typer.Option(envvar="SMTL_DATA", help="The folder of real data sets.")],
    frames: int = 20_000,
) -> None:
    """Print the three figures."""
    photographs = [sample.storage.colour(sample.image) for sample in read_dataset(data / "nyu")]
    rng = np.random.default_rng(0)

    def view(room: int) -> Frame:
        photograph = photographs[rng.choice(np.arange(room, len(photographs), ROOMS))]
        top, bottom, left, right = rng.integers(1, 40, 4)
        return Frame(cv2.resize(photograph[top:-bottom, left:-right], (320, 240)))

    with TemporaryDirectory() as scratch:
        for index in range(frames):
            folder = Path(scratch, "drive", f"room{index % ROOMS}")
            folder.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / f"{index}.jpg"), view(index % ROOMS).rgb[..., ::-1])
        pack, start_s = Path(scratch, "rooms.safetensors"), time.monotonic()
        pack.write_bytes(train("place", Path(scratch, "drive"), Options()).to_bytes())
        print(f"Teaching: {frames / (time.monotonic() - start_s):.0f} frames/s")
        print(f"Pack: {pack.stat().st_size / 1e6:.1f} MB")
        task = Perception.load(pack).tasks["rooms"]

    (network,), times_ms = task.task.networks, []
    for turn in range(4 * ROOMS):
        frame = view(turn % ROOMS)
        features = network.pool(network.run(cv2.resize(frame.rgb, network.stream.size)[None]))
        start_s = time.perf_counter()
        task.rule.decide(features, Observation(frame))
        times_ms.append(1000 * (time.perf_counter() - start_s))
    print("Match: {:.2f} ms at the median, {:.2f} ms at p99".format(*np.percentile(times_ms, [50, 99])))


if __name__ == "__main__":
    typer.run(main)
