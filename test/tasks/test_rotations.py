import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from smtl_perception.scoring.measures import rotation_error_deg
from smtl_perception.tasks.rotation.arithmetic import nearest_rotations, rotated_axes, to_quaternion

rotations = (
    st.tuples(*[st.floats(-1, 1)] * 4).filter(lambda q: np.linalg.norm(q) > 0.1).map(Rotation.from_quat)
)


@given(rotations)
def test_quaternions_and_axes_agree_with_scipy(rotation):
    quaternion = to_quaternion(rotation.as_matrix())
    assert abs(np.dot(quaternion, rotation.as_quat())) == pytest.approx(1)
    assert quaternion[3] >= 0
    assert np.allclose(rotated_axes(quaternion), rotation.apply(np.eye(3)))


@given(rotations, rotations)
def test_the_error_is_the_geodesic_angle(a, b):
    expected = np.degrees((a.inv() * b).magnitude())
    assert rotation_error_deg(a.as_matrix(), b.as_matrix()) == pytest.approx(expected, abs=1e-4)


@given(rotations, st.floats(0.1, 2))
def test_a_scaled_rotation_projects_to_itself(rotation, scale):
    found, distance = nearest_rotations(scale * rotation.as_matrix()[None])
    assert np.allclose(found[0], rotation.as_matrix())
    assert distance[0] == pytest.approx(abs(scale - 1) * 3**0.5, abs=1e-9)


@given(st.lists(st.floats(-2, 2), min_size=9, max_size=9))
def test_any_matrix_projects_to_a_proper_rotation(values):
    (found,), _ = nearest_rotations(np.reshape(values, (1, 3, 3)))
    assert np.allclose(found @ found.T, np.eye(3))
    assert np.linalg.det(found) == pytest.approx(1)
