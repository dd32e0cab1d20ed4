"""Rendered scenes on disk, as one file of records."""

from pathlib import Path
from random import Random

import numpy as np

from smtl_perception.arrays import Array
from tools.clutter.materials import texture_bank
from tools.clutter.scenes import random_scene
from tools.clutter.tracer import HEIGHT, WIDTH, render

_GRID = (HEIGHT, WIDTH)
_RECORD = np.dtype(
    [
        ("rgb", "u1", (*_GRID, 3)),
        ("depth_mm", "u2", _GRID),
        ("labels", "u1", _GRID),
        ("echo", "u1", _GRID),
        ("focal_cells", "f4"),
    ]
)


def render_scenes(file: Path, photos: Path, seeds: range) -> None:
    """Render a scene for each seed."""
    textures = texture_bank(sorted(photos.glob("*.jpg")), seeds.start)
    with file.open("wb") as records:
        for seed in seeds:
            np.array(tuple(render(random_scene(Random(seed)), textures)), _RECORD).tofile(records)


def read_scenes(file: Path) -> Array:
    """Map the records, whose fields are those of a Rendering."""
    return np.memmap(file, _RECORD, "r", shape=file.stat().st_size // _RECORD.itemsize)
