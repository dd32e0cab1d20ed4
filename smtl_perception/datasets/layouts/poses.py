"""What the layouts with object poses share: quaternions, boxes, and LineMOD's two splits."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from smtl_perception.arrays import Array
from smtl_perception.camera import Intrinsics
from smtl_perception.datasets.sample import Corners, Sample
from smtl_perception.errors import SmtlError
from smtl_perception.tasks.rotation.symmetry import are_rotations

POSE_SPLITS = ("paper", "viewpoint")
SQUARE_M = 0.2
_TEST_EVERY = 5
# Each cell is about 32 degrees wide, more than the 20 degrees within which a rotation counts as right.
_VIEW_CELLS = 40


class PosedSample(NamedTuple):
    """A sample that has no quaternion or split yet, and what they are made from."""

    sample: Sample
    frame: int
    origin: str
    rotation: Sequence[float]
    position: Sequence[float] = (0.0, 0.0, 1.0)


def posed_samples(objects: Sequence[PosedSample], split: str) -> list[Sample]:
    """Give each sample its quaternion, and its side of `split` if that is one of POSE_SPLITS."""
    if not objects:
        return []
    matrices = np.array([posed.rotation for posed in objects]).reshape(-1, 3, 3)
    if len(wrong := np.flatnonzero(~are_rotations(matrices))):
        raise SmtlError(f"{objects[wrong[0]].origin}: the matrix is not a rotation. Restore the file.")
    quaternions = Rotation.from_matrix(matrices).as_quat().tolist()
    to_camera = -np.einsum("nij,ni->nj", matrices, np.array([posed.position for posed in objects]))
    cells = (to_camera @ _cell_centres().T).argmax(axis=1).tolist()
    views = [(posed.sample.label, cell) for posed, cell in zip(objects, cells, strict=True)]
    tested = _tested_views(views)
    samples = []
    for posed, quaternion, view in zip(objects, quaternions, views, strict=True):
        part, group = posed.sample.split, posed.sample.group
        if split == "paper":
            part = "test" if posed.frame % _TEST_EVERY == _TEST_EVERY - 1 else "train"
        elif split == "viewpoint":
            part, group = "test" if view in tested else "train", f"{view[0]}/view_{view[1]}"
        samples.append(replace(posed.sample, quaternion_xyzw=tuple(quaternion), split=part, group=group))
    return samples


def square_at(origin: str, centre_m: Array, side_m: float, camera: Intrinsics) -> Corners:
    """Return the box of an upright square that faces the camera at a point of its optical frame."""
    x, y, z = centre_m.tolist()
    if not z > 0:
        raise SmtlError(f"{origin}: the object is not in front of the camera. Restore the file.")
    # A pixel's centre is half a pixel from the edge that boxes are measured at.
    u, v, half = camera.fx * x / z + camera.cx + 0.5, camera.fy * y / z + camera.cy + 0.5, side_m / 2 / z
    x0, y0, side = round(u - camera.fx * half), round(v - camera.fx * half), round(2 * camera.fx * half)
    return x0, y0, x0 + side, y0 + side


def _tested_views(views: Sequence[tuple[str, int]]) -> set[tuple[str, int]]:
    """Choose for each label whole cells that hold about a fifth of its samples, and never all of them."""
    sizes = Counter(views)
    by_label = defaultdict(list)
    # Cells are numbered from pole to pole; a stride mixes the elevations.
    for view in sorted(sizes, key=lambda view: (view[1] + 1) * 17 % _VIEW_CELLS):
        by_label[view[0]].append(view)
    tested = set()
    for own in by_label.values():
        chosen, wanted = [], sum(sizes[view] for view in own) / _TEST_EVERY
        for view in own:
            if sizes[view] < 2 * wanted:
                chosen.append(view)
                wanted -= sizes[view]
        if len(own) > 1:
            tested.update(chosen or [min(own, key=sizes.__getitem__)])
    return tested


def _cell_centres() -> Array:
    """Spread directions evenly over the sphere, along a golden-angle spiral."""
    index = np.arange(_VIEW_CELLS)
    z, azimuth = 1 - (2 * index + 1) / _VIEW_CELLS, index * np.pi * (3 - np.sqrt(5))
    return np.column_stack([np.sqrt(1 - z * z) * np.cos(azimuth), np.sqrt(1 - z * z) * np.sin(azimuth), z])
