import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception import SmtlError
from smtl_perception.camera.depth import surface_normals, to_metres

slopes = st.floats(-1, 1)


def plane(across, down, distance_m, side=80, focal_px=500):
    y, x = (np.mgrid[:side, :side] - (side - 1) / 2) / focal_px
    return (distance_m / (1 + across * x + down * y)).astype(np.float32)


def test_units_come_from_the_type_and_every_invalid_reading_becomes_zero():
    assert to_metres(np.array([0, 1500], np.uint16)).tolist() == [0, pytest.approx(1.5)]
    assert to_metres(np.array([1500], ">u2")).tolist() == [pytest.approx(1.5)]
    assert to_metres(np.array([np.nan, np.inf, -np.inf, -1, 1.5])).tolist() == [0, 0, 0, 0, 1.5]
    with pytest.raises(SmtlError, match="uint8"):
        to_metres(np.zeros(3, np.uint8))


@given(slopes, slopes, st.floats(0.3, 8), st.sampled_from([(40, 40), (96, 64)]))
def test_a_plane_shows_its_normal_at_any_distance_and_size(across, down, distance_m, size):
    picture = surface_normals(plane(across, down, distance_m), size, (500, 500))
    normal = np.array([across, down, 1]) / np.linalg.norm([across, down, 1])
    assert picture[16:24, 16:24].mean(axis=(0, 1)) == pytest.approx(128 + 127 * normal, abs=4)


def test_small_holes_are_bridged_and_large_ones_are_grey():
    depth = plane(0, 0, 1.0)
    depth[10, 10] = depth[40:70, 40:70] = 0
    picture = surface_normals(depth, (80, 80), (500, 500))
    assert picture[10, 10].tolist() == [128, 128, 255]
    assert picture[55, 55].tolist() == [128, 128, 128]


def test_an_empty_map_is_grey():
    assert (surface_normals(np.zeros((1, 1), np.float32), (32, 32), (500, 500)) == 128).all()


def test_the_largest_16_bit_value_is_no_reading():
    assert to_metres(np.uint16([[65534, 65535]])).tolist() == [[pytest.approx(65.534), 0]]
