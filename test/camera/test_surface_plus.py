import cv2
import numpy as np
import pytest
from scipy import ndimage

from smtl_perception.camera.surface_plus import surface_plus
from smtl_perception.datasets.layouts import read_dataset


def literal(depth_m):
    z = depth_m.astype(float) * 1000
    while (z == 0).any():
        padded = np.pad(z, 2, "reflect")
        for row, column in np.argwhere(z == 0):
            window = padded[row : row + 5, column : column + 5]
            z[row, column] = np.median(window[window > 0]) if window.any() else 0
        z = ndimage.median_filter(z, 5, mode="nearest")
    padded, total, weights = np.pad(z, 12, "reflect"), 0, 0
    for row, column in np.ndindex(25, 25):
        if (distance := np.hypot(row - 12, column - 12)) <= 12:
            other = padded[row : row + z.shape[0], column : column + z.shape[1]]
            weight = np.exp(-(distance**2 + (other - z) ** 2) / 200)
            total, weights = total + weight * other, weights + weight
    by_row, by_column = (x[1:-1, 1:-1] for x in np.gradient(np.pad(total / weights, 1, "edge")))
    n = np.dstack([-by_row, -by_column, np.ones_like(z)])
    n /= np.linalg.norm(n, axis=2, keepdims=True)
    n = 1.5 * n - 0.5 * ndimage.gaussian_filter(n, (3, 3, 0), mode="mirror")
    return np.rint((np.clip((n - n.mean()) / n.std(), -1.5, 1.5) + 1.5) / 3 * 255)[..., ::-1]


@pytest.mark.parametrize("holes", [0, 0.1, 0.9])
def test_it_equals_the_literal_method(holes):
    rng = np.random.default_rng(0)
    rows, columns = np.mgrid[:48, :60]
    depth_mm = 800 + 2 * rows - np.sqrt(np.maximum(0, 400 - (rows - 20) ** 2 - (columns - 30) ** 2)) * 3
    depth_mm = np.rint(depth_mm + rng.normal(size=rows.shape)) * (rng.random(rows.shape) >= holes)
    if holes:
        depth_mm[25:, :22] = 0
    depth_m = (depth_mm / 1000).astype(np.float32)
    before = depth_m.copy()
    assert np.abs(surface_plus(depth_m) - literal(depth_m)).max() <= 1
    assert np.array_equal(depth_m, before)


def test_it_equals_the_literal_method_on_real_crops(real_data):
    for sample in read_dataset(real_data / "rod")[::90]:
        depth_m = sample.load().depth_m
        assert np.abs(surface_plus(depth_m) - literal(depth_m)).max() <= 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (2, 3), (240, 320)])
@pytest.mark.parametrize("readings", [0, 1, None])
def test_constant_empty_and_nearly_empty_maps_are_flat(shape, readings):
    depth_m = np.zeros(shape, np.float32)
    depth_m.flat[:readings] = 0.8
    picture = surface_plus(depth_m)
    assert (picture.shape, picture.dtype) == ((*shape, 3), np.uint8)
    assert (picture == (248, 67, 67)).all()


def test_a_very_wide_hole_takes_the_nearest_depth():
    depth_m = np.zeros((40, 400), np.float32)
    depth_m[:, :5], depth_m[:, -5:] = 1, 2
    edges = cv2.absdiff(picture := surface_plus(depth_m), np.full_like(picture, picture[0, 0])).max(axis=2)
    assert set(np.flatnonzero(edges[20] > 50)) == {199, 200}
