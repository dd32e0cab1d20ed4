import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from smtl_perception.camera.frame import Frame, Intrinsics
from smtl_perception.camera.geometry import position_m, ray_through, turn_to_ray

CAMERA = Intrinsics(500, 520, 319.5, 239.5)
RGB = np.zeros((480, 640, 3), np.uint8)


@given(st.integers(0, 600), st.integers(0, 440))
def test_the_turn_to_a_ray_is_the_least_one(x, y):
    box = (x, y, x + 40, y + 40)
    least, _ = Rotation.align_vectors([ray_through(box, CAMERA)], [[0, 0, 1]])
    assert np.allclose(turn_to_ray(box, CAMERA), least.as_matrix(), atol=1e-7)


def test_position_is_of_the_object_and_not_of_what_is_behind_it():
    depth = np.full((480, 640), 3.0, np.float32)
    depth[200:280, 410:430] = 1.0
    assert position_m(Frame(RGB, depth, None, CAMERA), (380, 200, 460, 280)) == pytest.approx((0.2, 0, 1))


def test_too_little_depth_or_no_intrinsics_gives_no_position():
    depth = np.zeros((480, 640), np.float32)
    depth[20, 20] = 1
    assert position_m(Frame(RGB, depth, None, CAMERA), (0, 0, 40, 40)) is None
    assert position_m(Frame(RGB, depth + 1), (0, 0, 40, 40)) is None
