import numpy as np
import pytest

from smtl_perception.camera.frame import Frame, Intrinsics

CAMERA = Intrinsics.nominal(640, 480)
PITCH = np.radians(40)
EYE = np.array([0, -0.65, 0.55])
# The optical frame's axes, in a world whose table is z = 0.
AXES = np.array([[1, 0, 0], [0, -np.sin(PITCH), -np.cos(PITCH)], [0, np.cos(PITCH), -np.sin(PITCH)]])
PAINTS = np.uint8([(150, 150, 150), (190, 140, 90), (30, 60, 190), (200, 30, 30)])


@pytest.fixture(scope="session")
def table_with():
    """Trace a grey table with blocks (two corners) and balls (x, y, radius), and give each one's box."""
    rows, columns = np.mgrid[:480, :640]
    across, down = (columns - CAMERA.cx) / CAMERA.fx, (rows - CAMERA.cy) / CAMERA.fy
    rays = np.tensordot(AXES.T, [across, down, np.ones_like(down)], 1)
    noise = np.random.default_rng(0).normal(0, 0.001, rows.shape)

    def depth_of(solid):
        if len(solid) == 6:
            ends = (np.reshape(solid, (2, 3)) - EYE)[..., None, None] / rays
            enter, leave = ends.min(axis=0).max(axis=0), ends.max(axis=0).min(axis=0)
            return np.where(enter < leave, enter, np.inf)
        to_centre, lengths = np.array(solid) - EYE, (rays**2).sum(axis=0)
        along = np.tensordot(to_centre, rays, 1)
        inside = along**2 - lengths * (to_centre @ to_centre - solid[2] ** 2)
        return np.where(inside > 0, (along - np.sqrt(np.abs(inside))) / lengths, np.inf)

    def trace(*solids, painted=False):
        depths = np.array([-EYE[2] / rays[2], *map(depth_of, solids)])
        seen, depth = depths.argmin(axis=0), depths.min(axis=0)
        masks = [seen == number for number in range(1, len(depths))]
        boxes = [(columns[m].min(), rows[m].min(), columns[m].max() + 1, rows[m].max() + 1) for m in masks]
        rgb = np.full((480, 640, 3), 150, np.uint8)
        if painted:
            rgb[:] = PAINTS.take(seen, axis=0)
        return Frame.of(rgb, depth + noise * depth**2, None, CAMERA), boxes

    return trace
