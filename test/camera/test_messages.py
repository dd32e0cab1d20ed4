from types import SimpleNamespace

import numpy as np
import pytest

from smtl_perception.camera.messages import to_frame
from smtl_perception.camera.pairing import Pair


def header(sec=7, frame_id="colour"):
    return SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=500_000_000), frame_id=frame_id)


def image(width, height, encoding, frame_id="colour"):
    data = np.full(width * height * 2, 2000, "<u2").tobytes()
    size = {"width": width, "height": height, "step": width * (3 if encoding == "rgb8" else 2)}
    return SimpleNamespace(
        header=header(frame_id=frame_id), encoding=encoding, is_bigendian=0, data=data, **size
    )


def info(fx, width=8, height=6, sec=7):
    k = [fx, 0, (width - 1) / 2, 0, fx, (height - 1) / 2, 0, 0, 1]
    return SimpleNamespace(header=header(sec), width=width, height=height, k=k)


COLOUR = image(8, 6, "rgb8")


def test_depth_and_calibration_of_another_size_are_scaled():
    frame, warnings = to_frame(Pair(COLOUR, image(4, 3, "16UC1")), [info(20, 16, 12)])
    assert (frame.stamp, frame.intrinsics, warnings) == (7.5, (10, 10, 3.5, 2.5), [])
    assert frame.depth_m == pytest.approx(np.full((6, 8), 2.0))


@pytest.mark.parametrize(
    ("depth", "reason"),
    [
        (image(8, 6, "mono8"), "not a depth encoding"),
        (image(8, 4, "16UC1"), "align_depth.enable"),
        (image(4, 3, "16UC1", "infrared"), "align_depth.enable"),
    ],
)
def test_unusable_depth_leaves_the_colour(depth, reason):
    frame, (warning,) = to_frame(Pair(COLOUR, depth))
    assert frame.depth_m is None
    assert reason in warning


def test_depth_of_the_same_size_in_another_frame_is_used_with_a_warning():
    frame, (warning,) = to_frame(Pair(COLOUR, image(8, 6, "16UC1", "infrared")))
    assert frame.depth_m is not None
    assert "'infrared'" in warning


def test_the_images_own_calibration_is_preferred_to_the_newest():
    assert to_frame(Pair(COLOUR, None), [info(10), info(20, sec=8)])[0].intrinsics.fx == 10
    assert to_frame(Pair(COLOUR, None), [info(10, sec=1), info(20, sec=2)])[0].intrinsics.fx == 20


@pytest.mark.parametrize(("calibration", "warned"), [(info(0), 0), (info(np.nan), 1), (info(10, 16, 6), 1)])
def test_unusable_calibration_is_left_out(calibration, warned):
    frame, warnings = to_frame(Pair(COLOUR, None), [calibration])
    assert (frame.intrinsics, len(warnings)) == (None, warned)


@pytest.mark.parametrize(
    ("encoding", "values", "warning"),
    [
        ("16UC1", np.uint16([2, 0]), "0.002 m, which is implausible. 16-bit depth is read as millimetres"),
        ("32FC1", np.float32([1500, np.nan]), "1500.000 m, which is implausible. 32FC1 is read as metres"),
        ("32FC1", np.float32([1.5, np.inf, np.nan, -np.inf]), ""),
        ("16UC1", np.uint16([900, 65535, 65535]), ""),
        ("16UC1", np.uint16([0]), ""),
    ],
)
def test_depth_in_the_wrong_unit_is_noticed(encoding, values, warning):
    depth = image(8, 6, encoding)
    depth.data, depth.step = np.resize(values, 48).tobytes(), 8 * values.itemsize
    _, warnings = to_frame(Pair(COLOUR, depth))
    assert [warning in text for text in warnings] == [True] * bool(warning)
