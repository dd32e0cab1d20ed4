import numpy as np
import pytest

from smtl_perception import SmtlError
from smtl_perception.camera import Frame, Intrinsics
from smtl_perception.camera.messages import FrameBuilder
from smtl_perception.camera.options import CameraOptions
from smtl_perception.camera.pairing import Pair

SIZE = (8, 6)


def k(fx, width=8, height=6):
    return np.array([[fx, 0, (width - 1) / 2], [0, fx, (height - 1) / 2], [0, 0, 1]])


def flat(rig, width, height, encoding, frame_id="colour_optical"):
    return rig.image(np.full((height, width), 2000, np.uint16), encoding, frame_id)


def test_depth_and_calibration_of_another_size_are_scaled(rig):
    pair = Pair(rig.colour(SIZE), flat(rig, 4, 3, "16UC1"))
    frame = FrameBuilder().build(pair, [rig.info(k(20, 16, 12), (16, 12))], [rig.info(k(5, 4, 3), (4, 3))])
    assert (frame.stamp, frame.intrinsics, frame.problems) == (7.5, Intrinsics(10, 10, 3.5, 2.5), ())
    assert frame.depth_m == pytest.approx(np.full((6, 8), 2.0))


@pytest.mark.parametrize(
    ("depth", "reason"),
    [
        ((8, 6, "mono8"), "not a depth encoding"),
        ((8, 4, "16UC1"), "align_depth.enable"),
        ((4, 3, "16UC1", "other"), "align_depth.enable"),
    ],
)
def test_unusable_depth_leaves_the_colour(rig, depth, reason):
    frame = FrameBuilder().build(Pair(rig.colour(SIZE), flat(rig, *depth)))
    assert frame.depth_m is None
    assert [reason in problem for problem in frame.problems] == [True]


@pytest.mark.parametrize(
    ("infos", "wanted"),
    [
        ([(10, "cam_optical", 7), (20, "cam_optical", 8)], 10),
        ([(10, "cam_optical", 1), (20, "cam_optical", 2), (30, "cam_optical", 3)], 30),
        ([(10, "/cam_optical", 1), (20, "depth_optical", 7), (30, "", 7)], 10),
        ([(10, "cam_link", 1), (20, "depth_link", 7)], 10),
        ([(10, "", 1), (20, "depth_optical", 7)], 10),
        ([(10, "cam_optical", 7), (0, "cam_optical", 7)], 10),
        ([(10, "cam_optical", 7)] * 4, 10),
        (
            [(10, "cam_optical", 4), (20, "cam_optical", 5), (10, "cam_optical", 6), (20, "cam_optical", 7)],
            20,
        ),
        ([(10, "cam_optical", 6), (0, "cam_optical", 7)], "not calibrated"),
        ([(10, "depth_optical", 7)], "'depth_optical'"),
        ([(10, "cam_optical", 7), (20, "cam_optical", 7)] * 2, "take turns"),
    ],
)
def test_the_images_own_calibration_is_chosen(rig, infos, wanted):
    messages = [rig.info(k(fx), SIZE, frame_id, sec) for fx, frame_id, sec in infos]
    frame = FrameBuilder().build(Pair(rig.colour(SIZE, "cam_optical"), None), messages)
    if isinstance(wanted, str):
        assert (frame.intrinsics, [wanted in problem for problem in frame.problems]) == (None, [True])
    else:
        assert (frame.intrinsics.fx, frame.problems) == (wanted, ())


@pytest.mark.parametrize(
    ("encoding", "values", "problem"),
    [
        ("16UC1", np.uint16([2, 0]), "0.002 m, which is implausible. 16-bit depth is read as millimetres"),
        ("32FC1", np.float32([1500, np.nan]), "1500.000 m, which is implausible. Float depth is read as"),
        ("32FC1", np.float32([600, 800]), "depth_unit_m"),
        ("32FC1", np.float32([1.5, np.inf, np.nan, -np.inf]), ""),
        ("32FC1", np.float32([1.5, 100, 100, 100]), ""),
        ("16UC1", np.uint16([900, 65535, 65535]), ""),
        ("16UC1", np.uint16([0]), ""),
    ],
)
def test_depth_in_the_wrong_unit_is_left_out(rig, encoding, values, problem):
    depth = np.resize(values, (6, 8))
    from_messages = FrameBuilder().build(Pair(rig.colour(SIZE), rig.image(depth, encoding)))
    for frame in (from_messages, Frame.of(from_messages.rgb, depth)):
        assert [problem in text for text in frame.problems] == [True] * bool(problem)
        assert (frame.depth_m is None) == bool(problem)


@pytest.mark.parametrize(
    ("value", "stated", "given"),
    [(np.uint16(8000), 1e-4, 0), (np.uint16(4000), 1e-3, 2e-4), (np.float32(800), None, 1e-3)],
)
def test_the_users_unit_comes_before_the_sources(rig, value, stated, given):
    depth = rig.image(np.full((6, 8), value), "32FC1" if value.dtype.kind == "f" else "16UC1")
    builder = FrameBuilder(CameraOptions(depth_unit_m=given))
    assert builder.build(Pair(rig.colour(SIZE), depth), depth_unit_m=stated).depth_m == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("depth_unit_m", 5000),
        ("depth_unit_m", np.nan),
        ("rectified", "on"),
        ("camera_roll_deg", np.inf),
        ("colour_bits", 24),
    ],
)
def test_a_meaningless_option_is_named(name, value):
    with pytest.raises(SmtlError, match=name):
        CameraOptions(**{name: value})
