from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from smtl_perception.camera import Intrinsics
from smtl_perception.camera.geometry import ray_through, shear_at, turn_to_ray
from smtl_perception.camera.lens import Lens

CAMERA = Intrinsics(500, 520, 319.5, 239.5)
LENSES = [None, Lens("plumb_bob", (-0.28, 0.074, 0.004)), Lens("equidistant")]


@given(st.integers(0, 600), st.integers(0, 440))
def test_the_turn_to_a_ray_is_the_least_one(x, y):
    box = (x, y, x + 40, y + 40)
    least, _ = Rotation.align_vectors([ray_through(box, CAMERA)], [[0, 0, 1]])
    assert np.allclose(turn_to_ray(box, CAMERA), least.as_matrix(), atol=1e-7)


@given(st.integers(0, 600), st.integers(0, 440), st.sampled_from(LENSES))
def test_without_its_shear_a_box_has_the_axes_of_a_camera_turned_to_it(x, y, lens):
    box, camera = (x, y, x + 40, y + 40), replace(CAMERA, lens=lens)
    rays = turn_to_ray(box, camera) @ np.array([[0, 1e-6, 0], [0, 0, 1e-6], [1, 1, 1]])
    pixels = camera.pixels(rays.T).T
    axes = np.linalg.solve(shear_at(box, camera), pixels[:, 1:] - pixels[:, :1])
    assert max(abs(axes[0, 1]), abs(axes[1, 0])) < 1e-4 * axes[0, 0]
