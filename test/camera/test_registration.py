import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from smtl_perception.camera.calibration import Intrinsics, Lens
from smtl_perception.camera.messages import FrameBuilder
from smtl_perception.camera.options import CameraOptions
from smtl_perception.camera.pairing import Pair
from smtl_perception.camera.registration import register
from smtl_perception.camera.transforms import OPTICAL_TO_BODY, TransformBuffer

SIZE, K = (320, 240), np.array([[250.0, 0, 160], [0, 250, 120], [0, 0, 1]])
DEPTH_SIZE, DEPTH_K = (212, 160), np.array([[110.0, 0, 104], [0, 110, 82], [0, 0, 1]])
TO_COLOUR = np.eye(4)
TO_COLOUR[:3] = np.c_[Rotation.from_rotvec([0.05, 0.02, 0.01]).as_matrix(), [0.05, 0.003, -0.01]]
BARREL = Lens("plumb_bob", (-0.2, 0.05))


def depth_view(rig, rays=None, pose=TO_COLOUR):
    rays = rig.pinhole_rays(DEPTH_K, DEPTH_SIZE) if rays is None else rays
    return rig.render(rays @ pose[:3, :3].T, pose[:3, 3])


def build(
    rig, ids=("colour_optical", "depth_optical"), pose=TO_COLOUR, has_info=True, stated=None, **builder
):
    pair = Pair(rig.colour(SIZE, ids[0]), rig.image(depth_view(rig, pose=pose), "32FC1", ids[1]))
    depth_infos = [rig.info(DEPTH_K, DEPTH_SIZE, ids[1])] * has_info
    return FrameBuilder(**builder).build(
        pair, [rig.info(K, SIZE, ids[0])], depth_infos, depth_to_colour=stated
    )


def tf(parent, child, matrix):
    transforms = TransformBuffer()
    transforms.set(parent, child, matrix)
    return transforms


@pytest.mark.parametrize(
    ("depth_lens", "colour_lens"),
    [
        (None, None),
        (BARREL, Lens("equidistant")),
        (None, Lens(rectification=tuple(Rotation.from_rotvec([0, 0.04, 0]).as_matrix().ravel()))),
    ],
)
def test_registered_depth_is_what_the_colour_camera_would_measure(rig, depth_lens, colour_lens):
    source, target = Intrinsics(110, 110, 104, 82, depth_lens), Intrinsics(250, 250, 160, 120, colour_lens)
    source_rays, rays = (
        np.moveaxis(camera.ray_grid(*map(range, size)), 0, -1)
        for camera, size in ((source, DEPTH_SIZE), (target, SIZE))
    )
    depth_m, truth_m = (
        register(depth_view(rig, source_rays), source, target, SIZE, TO_COLOUR),
        rig.render(rays),
    )
    ball, reach = (truth_m < 0.85).astype(np.uint8), np.ones((15, 15), np.uint8)
    # Beside the ball is wall that the depth sensor cannot see.
    is_plain = (cv2.erode(ball, reach) > 0) | (cv2.dilate(ball, reach, iterations=2) == 0)
    assert np.abs(depth_m - truth_m)[is_plain].max() < 0.01
    assert not ((depth_m > 0.8) & (depth_m < 0.95)).any()


def test_depth_is_registered_by_tf_or_by_the_bags_own_extrinsics(rig):
    depth_body = TO_COLOUR.copy()
    depth_body[:3, :3] = TO_COLOUR[:3, :3] @ OPTICAL_TO_BODY.T
    for frame in (
        build(rig, transforms=tf("colour_optical", "depth_optical", TO_COLOUR)),
        build(
            rig, ("colour_optical", "depth_link"), transforms=tf("colour_optical", "depth_link", depth_body)
        ),
        build(rig, ("0", "0"), stated=TO_COLOUR),
        build(rig, ("colour_optical", "colour_optical"), np.eye(4)),
        build(rig, ("0", "0"), np.eye(4), options=CameraOptions(depth_registered="no")),
    ):
        assert frame.problems == ()
        assert rig.ball_error_m(frame) < 0.005


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "tf has no transform from its frame 'depth_optical'"),
        ({"ids": ("0", "0")}, "camera_info differs"),
        ({"ids": ("", "")}, "camera_info differs"),
        ({"has_info": False, "stated": TO_COLOUR}, "camera_info for depth"),
        ({"has_info": False}, "'depth_optical'"),
    ],
)
def test_depth_that_cannot_be_registered_is_left_out(rig, arguments, cause):
    frame = build(rig, **arguments)
    assert frame.depth_m is None
    assert [cause in problem and "not registered" in problem for problem in frame.problems] == [True]


@pytest.mark.parametrize(
    ("builder", "has_info", "warnings"),
    [
        ({"options": CameraOptions(depth_registered="yes")}, False, 0),
        ({"depth_topic": "/aligned_depth_to_color/image_raw"}, False, 0),
        ({"transforms": tf("colour_optical", "depth_optical", np.eye(4))}, False, 0),
        ({}, True, 1),
    ],
)
def test_aligned_depth_that_kept_its_frames_name_is_used_as_it_is(rig, builder, has_info, warnings):
    depth_m = rig.render(rig.pinhole_rays(K, SIZE))
    pair = Pair(rig.colour(SIZE), rig.image(depth_m, "32FC1", "depth_optical"))
    infos = [rig.info(K, SIZE), rig.info(K, SIZE, "depth_optical")]
    frame = FrameBuilder(**builder).build(pair, infos, infos * has_info)
    assert np.array_equal(frame.depth_m, depth_m)
    assert len(frame.problems) == warnings


@pytest.mark.parametrize("has_info", [False, True])
def test_rectified_depth_is_distorted_to_match_raw_colour(rig, has_info):
    infos = [rig.info(K, SIZE, d=BARREL.coefficients)]
    pair = Pair(rig.colour(SIZE), rig.image(rig.render(rig.pinhole_rays(K, SIZE)), "32FC1"))
    builder = FrameBuilder(rgb_topic="/rgb/image_raw", depth_topic="/depth_registered/image_rect")
    assert rig.ball_error_m(builder.build(pair, infos, infos * has_info)) < 0.003
