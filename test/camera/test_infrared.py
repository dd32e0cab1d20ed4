import cv2
import numpy as np
import pytest

from smtl_perception.camera import Frame
from smtl_perception.camera.infrared import is_infrared_name
from smtl_perception.camera.messages import FrameBuilder
from smtl_perception.camera.pairing import Pair

SIZE, K = (320, 240), np.array([[250.0, 0, 160], [0, 250, 120], [0, 0, 1]])


def test_infrared_is_told_by_its_topic(rig):
    assert all(map(is_infrared_name, ["/cam/ir/image_raw", "/cam/infra1/image", "/depth_cam/left_ir/image"]))
    assert not any(map(is_infrared_name, ["/ir_camera/depth/image", "/first/image", "/stereo/image_raw"]))
    pair = Pair(rig.colour(SIZE), rig.image(np.full((240, 320), 900, np.uint16), "mono16"))
    frame = FrameBuilder(depth_topic="/cam/ir/image_raw").build(pair)
    assert (frame.depth_m, ["infrared" in problem for problem in frame.problems]) == (None, [True])


@pytest.mark.parametrize(("contrast", "is_like_colour"), [(20, False), (2, True)])
def test_infrared_is_told_by_its_pixels(contrast, is_like_colour):
    texture = np.random.default_rng(0).normal(150, contrast, (240, 320)).astype(np.uint8)
    rgb = cv2.cvtColor(texture if is_like_colour else texture[::-1], cv2.COLOR_GRAY2RGB)
    frame = Frame.of(rgb, texture.astype(np.uint16) * 4)
    assert (frame.depth_m, ["infrared" in problem for problem in frame.problems]) == (None, [True])


def test_noisy_depth_is_depth_even_where_colour_is_shaded_by_it(rig):
    depth_m = rig.render(rig.pinhole_rays(K, SIZE))
    noisy_mm = (1000 * depth_m + np.random.default_rng(0).normal(0, 10, depth_m.shape)).astype(np.uint16)
    assert Frame.of(np.dstack([(200 * depth_m).astype(np.uint8)] * 3), noisy_mm).problems == ()
