"""Write real RGB-D frames as raw 30 Hz bags: python -m tools.real_bags DATA OUT."""

from __future__ import annotations

import json
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import typer

from smtl_perception.camera import Intrinsics
from smtl_perception.datasets.bags.writer import new_bag, write_bag
from smtl_perception.datasets.sample import Sample

RATE_HZ = 30
# The TUM benchmark's default calibration, at the half size of this copy.
_TUM_CAMERA = Intrinsics(262.5, 262.5, 159.5, 119.5)
_TUM_UNITS_PER_MM = 5


def tabletop_samples(data: Path, frames: int) -> list[Sample]:
    """Cycle through the 640x480 table scenes."""
    samples = []
    for index, image in enumerate(islice(cycle(sorted(data.glob("tabletop/*/*.jpg"))), frames)):
        camera = Intrinsics.of(json.loads(image.with_suffix(".json").read_text())["K"])
        depth = image.with_name(f"{image.stem}_depth.png")
        samples.append(Sample(image, "", depth, time=1 + index / RATE_HZ, intrinsics=camera))
    return samples


def write_tabletop(data: Path, out: Path, frames: int = 300) -> Path:
    """Write the table scenes as a bag."""
    write_bag(tabletop_samples(data, frames), out / "tabletop")
    return out / "tabletop"


def write_tum(data: Path, out: Path) -> Path:
    """Write the hand-held Kinect sequence with its recorded stamps, which differ between the streams."""
    folder = data / "tum_fr1_rpy"
    streams = (sorted(folder.glob("rgb/*.jpg")), sorted(folder.glob("depth/*.png")))
    with new_bag(out / folder.name) as bag:
        for image, depth in zip(*streams, strict=True):
            frame = Sample(image, "", depth).load()
            assert frame.depth_m is not None
            depth_mm = np.rint(frame.depth_m * 1000 / _TUM_UNITS_PER_MM).astype(np.uint16)
            bag.info(float(image.stem), frame.size, _TUM_CAMERA)
            bag.raw("/rgb", float(image.stem), frame.rgb, "rgb8")
            bag.raw("/depth", float(depth.stem), depth_mm, "16UC1")
    return out / folder.name


def main(data: Path, out: Path) -> None:
    """Write both bags from the real data in DATA into the folder OUT."""
    print(write_tabletop(data, out), write_tum(data, out), sep="\n")


if __name__ == "__main__":
    typer.run(main)
