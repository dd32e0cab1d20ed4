import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from smtl_perception.camera.frame import Intrinsics
from smtl_perception.camera.geometry import ray_through, shear_at, turn_to_ray

CAMERA = Intrinsics(500, 520, 319.5, 239.5)


@given(st.integers(0, 600), st.integers(0, 440))
def test_the_turn_to_a_ray_is_the_least_one(x, y):
    box = (x, y, x + 40, y + 40)
    least, _ = Rotation.align_vectors([ray_through(box, CAMERA)], [[0, 0, 1]])
    assert np.allclose(turn_to_ray(box, CAMERA), least.as_matrix(), atol=1e-7)


@given(st.integers(0, 600), st.integers(0, 440))
def test_without_its_shear_a_box_has_the_axes_of_a_camera_turned_to_it(x, y):
    box = (x, y, x + 40, y + 40)
    rays = turn_to_ray(box, CAMERA) @ np.array([[0, 1e-6, 0], [0, 0, 1e-6], [1, 1, 1]])
    pixels = rays[:2] / rays[2] * [[CAMERA.fx], [CAMERA.fy]]
    axes = np.linalg.solve(shear_at(box, CAMERA), pixels[:, 1:] - pixels[:, :1])
    assert max(abs(axes[0, 1]), abs(axes[1, 0])) < 1e-4 * axes[0, 0]
