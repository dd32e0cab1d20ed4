from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from smtl_perception.camera.messages import FrameBuilder
from smtl_perception.camera.options import CameraOptions
from smtl_perception.camera.pairing import Pair
from smtl_perception.camera.transforms import OPTICAL_TO_BODY, TransformBuffer, matrix_of


def pose(roll=0, pitch=0, yaw=0, x=0, axes=None):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", [roll, pitch, yaw], degrees=True).as_matrix()
    matrix[0, 3] = x
    if axes is not None:
        matrix[:3, :3] = matrix[:3, :3] @ axes
    return matrix


def transform(quaternion, x=0):
    rotation = SimpleNamespace(**dict(zip("xyzw", quaternion, strict=True)))
    return SimpleNamespace(rotation=rotation, translation=SimpleNamespace(x=x, y=0, z=0))


def test_a_transform_message_is_its_matrix():
    wanted = pose(10, 20, 30, x=2)
    assert np.allclose(matrix_of(transform(2 * Rotation.from_matrix(wanted[:3, :3]).as_quat(), 2)), wanted)


def test_the_buffer_chains_and_interpolates():
    buffer = TransformBuffer()
    buffer.set("/base", "camera", pose(pitch=30, x=1))
    buffer.set("odom", "dock", pose(yaw=5, x=3))
    buffer.set("odom", "base", pose(yaw=-170, x=4), 11)
    buffer.set("odom", "base", pose(yaw=150), 10)
    wanted = np.linalg.inv(pose(yaw=5, x=3)) @ pose(yaw=160, x=1) @ pose(pitch=30, x=1)
    assert np.allclose(buffer.lookup("dock", "/camera", 10.25), wanted)
    assert buffer.lookup("dock", "camera", 12) is None
    assert buffer.lookup("nowhere", "camera", 10) is None
    assert np.allclose(buffer.lookup("base", "camera", 99), pose(pitch=30, x=1))


def test_loops_and_invalid_transforms_link_nothing(rig):
    buffer = TransformBuffer()
    links = [("a", "b", 1), ("b", "a", 1), ("a", "c", 0)]
    transforms = [
        SimpleNamespace(header=rig.header(parent), child_frame_id=child, transform=transform((0, 0, 0, w)))
        for parent, child, w in links
    ]
    buffer.add(SimpleNamespace(transforms=transforms), static=True)
    assert buffer.lookup("a", "b", 0) is not None
    assert buffer.lookup("a", "c", 0) is None


def mounted(rig, frame_id, mounting=None, **options):
    buffer = TransformBuffer()
    if mounting is not None:
        buffer.set("base_link", frame_id, mounting)
    return FrameBuilder(CameraOptions(**options), buffer).build(Pair(rig.colour((8, 6), frame_id), None))


@pytest.mark.parametrize(
    ("frame_id", "is_body", "roll", "pitch"),
    [
        ("camera", True, 0, 0),
        ("camera", True, 0, 60),
        ("camera", False, 0, 60),
        ("camera", False, 90, 20),
        ("camera", False, 0, 90),
        ("camera_link", True, 0, 90),
        ("camera_link", True, 180, 0),
        ("camera_link", True, 90, 0),
        ("camera_link", False, 0, 20),
        ("camera_optical_link", False, 0, -90),
    ],
)
def test_tf_tells_the_axes_and_which_way_is_up(rig, frame_id, is_body, roll, pitch):
    frame = mounted(rig, frame_id, pose(roll, pitch, 40, axes=None if is_body else OPTICAL_TO_BODY))
    assert (frame.body_frame, frame.up_source) == (is_body, "tf")
    assert np.allclose(pose(roll, pitch, 40, axes=OPTICAL_TO_BODY)[:3, :3] @ frame.up, [0, 0, 1])


def test_without_tf_the_name_or_the_user_tells_the_axes(rig):
    assert all(mounted(rig, name).body_frame for name in ("camera_link", "robot/head_link/rgbd", "a::b::c"))
    assert not any(mounted(rig, name).body_frame for name in ("", "camera", "camera_link_optical", "blink"))
    assert mounted(rig, "camera", body_frame="yes").body_frame
    assert not mounted(rig, "camera_link", body_frame="no").body_frame


def test_the_roll_setting_means_what_tfs_roll_means(rig):
    frame = mounted(rig, "optical", pose(), camera_roll_deg=70)
    assert frame.up_source == "roll"
    assert frame.up == pytest.approx(mounted(rig, "optical", pose(70, axes=OPTICAL_TO_BODY)).up)


def test_a_fixed_frame_that_tf_lacks_is_named(rig):
    frame = mounted(rig, "optical", pose(), fixed_frame="table")
    assert (frame.up, ["'table'" in problem for problem in frame.problems]) == (None, [True])
