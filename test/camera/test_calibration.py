import cv2
import msgspec
import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from smtl_perception import SmtlError
from smtl_perception.camera import Frame
from smtl_perception.camera.calibration import CameraInfo, Intrinsics, Lens, is_rectified, quarter_turn
from smtl_perception.camera.messages import FrameBuilder
from smtl_perception.camera.options import CameraOptions
from smtl_perception.camera.pairing import Pair

SIZE, K = (320, 240), np.array([[200.0, 0, 155], [0, 204, 124], [0, 0, 1]])
P = np.array([[160.0, 0, 165, 0], [0, 160, 118, 0], [0, 0, 1, 0]])
R = Rotation.from_rotvec([0.02, -0.03, 0.01]).as_matrix()
LENSES = [
    Lens("plumb_bob", (-0.28, 0.074, 0.004, -0.003, 0.001)),
    Lens("rational_polynomial", (0.5, -0.1, 0.002, 0.001, 0.02, 0.85, 0.0, 0.01)),
    Lens("rational_polynomial", (0.1, 0, 0, 0, 0, 0, 0, 0, 0.01, 0.002, -0.02, 0.003)),
    Lens("equidistant", (-0.01, 0.04, -0.04, 0.007)),
    Lens("equidistant"),
]
PIXELS = np.random.default_rng(0).uniform(0, SIZE, (50, 2))


def distorted(rays, lens):
    """Project by the models' published formulas."""
    x, y = rays[..., 0], rays[..., 1]
    r2, d = x * x + y * y, (*lens.coefficients, *[0] * 12)
    if lens.model == "equidistant":
        angle = np.arctan(r2**0.5)
        gain = angle * (1 + sum(d[i] * angle ** (2 * i + 2) for i in range(4))) / np.maximum(r2**0.5, 1e-12)
        return np.stack([x * gain, y * gain, np.ones_like(x)], axis=-1)
    gain = np.polyval([d[4], d[1], d[0], 1], r2) / np.polyval([d[7], d[6], d[5], 1], r2)
    across = x * gain + 2 * d[2] * x * y + d[3] * (r2 + 2 * x * x) + d[8] * r2 + d[9] * r2 * r2
    down = y * gain + d[2] * (r2 + 2 * y * y) + 2 * d[3] * x * y + d[10] * r2 + d[11] * r2 * r2
    return np.stack([across, down, np.ones_like(x)], axis=-1)


def built(rig, rays, info, topic="/image_raw", **options):
    pair = Pair(rig.colour(rays.shape[1::-1]), rig.image(rig.render(rays), "32FC1"))
    frame = FrameBuilder(CameraOptions(**options), rgb_topic=topic).build(pair, [info])
    assert frame.problems == ()
    return frame


@pytest.mark.parametrize("lens", LENSES)
def test_a_raw_image_gives_true_positions(rig, lens):
    rays = wanted = rig.pinhole_rays(K, SIZE)
    for _ in range(40):
        rays = rays + 0.8 * (wanted - distorted(rays, lens))
    frame = built(rig, rays, rig.info(K, SIZE, p=P, r=R, distortion_model=lens.model, d=lens.coefficients))
    assert rig.ball_error_m(frame) < 0.001
    assert frame.depth_m.all()


@pytest.mark.parametrize(("topic", "override"), [("/left/image_rect_color", "auto"), ("/image", "yes")])
def test_a_rectified_image_gives_true_positions(rig, topic, override):
    info = rig.info(K, SIZE, p=P, r=R, d=LENSES[0].coefficients)
    frame = built(rig, rig.pinhole_rays(P[:, :3], SIZE) @ R, info, topic, rectified=override)
    assert rig.ball_error_m(frame) < 0.001


@pytest.mark.parametrize("topic", ["/image_raw", "/image_rect"])
@pytest.mark.parametrize(
    ("roi", "binning"), [((80, 20, 240, 180), (0, 0)), ((0, 0, 0, 0), (1, 2)), ((100, 10, 200, 151), (2, 3))]
)
def test_roi_and_binning_give_true_positions(rig, topic, roi, binning):
    x, y, width, height = roi if any(roi) else (0, 0, *SIZE)
    step_x, step_y = binning[0] or 1, binning[1] or 1
    rays = rig.pinhole_rays(P[:, :3] if "rect" in topic else K, SIZE)[y::step_y, x::step_x]
    info = rig.info(K, SIZE, p=P, roi=roi, binning=binning)
    assert rig.ball_error_m(built(rig, rays[: height // step_y, : width // step_x], info, topic)) < 0.001


@pytest.mark.parametrize("fields", [{"roi": (80, 20, *SIZE)}, {"binning": (2, 2)}, {"binning": (1, 2)}])
def test_matrices_that_already_describe_the_image_are_not_adjusted_again(rig, fields):
    assert Intrinsics.of(rig.info(K, SIZE, **fields), SIZE) == Intrinsics.of(K)


def test_a_calibration_without_k_and_d_is_of_a_rectified_image(rig):
    frame = built(rig, rig.pinhole_rays(P[:, :3], SIZE) @ R, rig.info(K * 0, SIZE, p=P, r=R))
    assert rig.ball_error_m(frame) < 0.001


def test_the_topic_tells_rectified_from_raw():
    assert all(map(is_rectified, ["/image_rect", "/zed/rgb/color/rect/image", "/a/image_rect/compressed"]))
    assert not any(map(is_rectified, ["/image_raw", "/direct/image", "/unrectified/image", "/image_color"]))


@pytest.mark.parametrize(
    ("k", "fields", "cause"),
    [
        (K * 0, {}, "not calibrated"),
        (K * np.nan, {}, "focal lengths nan"),
        (np.eye(3), {}, "focal lengths 1 and 1"),
        (K * [[-1], [1], [1]], {}, "focal lengths -200"),
        (K.T, {}, "principal point"),
        (K * [[2], [2], [1]], {}, "principal point"),
        (K, {"distortion_model": "double_sphere", "d": [0.1, 0.5]}, "'double_sphere'"),
        (K, {"d": [np.nan]}, "finite"),
        (K, {"d": [-50.0]}, "D is impossible"),
        (K, {"roi": (0, 0, 100, 200)}, "100x200 image"),
    ],
)
def test_an_impossible_calibration_is_named(rig, k, fields, cause):
    frame = FrameBuilder().build(Pair(rig.colour((160, 120)), None), [rig.info(k, SIZE, **fields)])
    assert frame.intrinsics is None
    assert [cause in problem for problem in frame.problems] == [True]


@pytest.mark.parametrize("quarter_turns", range(-1, 5))
@pytest.mark.parametrize("lens", [None, *LENSES, Lens(rectification=tuple(R.ravel().tolist()))])
def test_a_turned_model_gives_each_pixel_its_own_ray(lens, quarter_turns):
    camera = Intrinsics(200, 204, 155, 124, lens)
    pixels = np.rot90(np.dstack(np.meshgrid(*map(np.arange, SIZE))), quarter_turns)[::16, ::16]
    turned = camera.turned(quarter_turns, SIZE)
    rays = turned.ray_grid(*(range(0, 16 * side, 16) for side in pixels.shape[1::-1]))
    assert np.allclose(
        np.moveaxis(rays, 0, -1), camera.rays(pixels) @ quarter_turn(quarter_turns).T, atol=1e-4
    )
    assert np.allclose(turned.pixels(3 * turned.rays(PIXELS % 240)), PIXELS % 240, atol=1e-3)
    assert msgspec.json.decode(msgspec.json.encode(turned.lens), type=Lens | None) == turned.lens


@pytest.mark.parametrize("lens", [Lens("equidistant"), Lens("plumb_bob", (-0.05,))])
def test_depth_beyond_the_reach_of_the_lens_is_left_out(lens):
    camera = Intrinsics(90, 90, 160, 120, lens)
    frame = Frame.of(np.zeros((240, 320, 3), np.uint8), np.ones((240, 320)), None, camera)
    assert (frame.depth_m[0, 0], frame.depth_m[120, 250]) == (0, 1)
    assert camera.sees(np.argwhere(frame.depth_m)[::7, ::-1]).all()
    assert np.isfinite(camera.ray_grid(range(0, 320, 8), range(0, 240, 8))).all()
    assert camera.focal_at((0, 0)) == (90, 90)


def test_the_local_focal_length_is_the_images_scale():
    camera, rays = Intrinsics(200, 204, 155, 124, LENSES[0]), np.array([[0.6, 0.3, 1]] * 3)
    rays[1:, :2] += 1e-5 * np.eye(2)
    pixels = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), K, np.array(LENSES[0].coefficients))[0][:, 0]
    assert camera.focal_at(pixels[0]) == pytest.approx(np.diag(pixels[1:] - pixels[0]) / 1e-5, rel=1e-3)


YAML = """
image_width: 320
image_height: 240
camera_name: narrow_stereo
camera_matrix: {rows: 3, cols: 3, data: [2e2, 0., 155, 0, 204, 124, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.28, 0.074, 4e-03, -0.003, 0.001]}
rectification_matrix: {rows: 3, cols: 3, data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}
projection_matrix: {rows: 3, cols: 4, data: [160, 0, 165, 0, 0, 160, 118, 0, 0, 0, 1, 0]}
"""


def test_a_calibration_file_and_a_message_give_the_same_model(rig):
    info, rgb = CameraInfo.from_yaml(yaml.safe_load(YAML)), np.zeros((240, 320, 3), np.uint8)
    wanted = Intrinsics(200, 204, 155, 124, LENSES[0])
    for given in (info, rig.info(K, SIZE, d=LENSES[0].coefficients), wanted):
        assert Frame.of(rgb, intrinsics=given).intrinsics == wanted
    assert info.intrinsics(SIZE, rectified=True) == Intrinsics(160, 160, 165, 118)


@pytest.mark.parametrize("value", [None, "wide", [1, 2], {"rows": 3}, {"data": None}, [[1], [2, 3]], np.inf])
@pytest.mark.parametrize("name", ["image_width", "camera_matrix"])
def test_a_bad_calibration_file_names_its_field(name, value):
    with pytest.raises(SmtlError, match=name):
        CameraInfo.from_yaml(yaml.safe_load(YAML) | {name: value})
