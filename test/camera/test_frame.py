import numpy as np
import pytest

from smtl_perception import SmtlError
from smtl_perception.camera import Frame, Intrinsics
from smtl_perception.datasets import Sample

RGB = np.zeros((6, 8, 3), np.uint8)
K = [[500, 0, 4], [0, 510, 3], [0, 0, 1]]


@pytest.mark.parametrize("values", [K, np.ravel(K), (500, 510, 4, 3)])
def test_intrinsics_in_each_spelling(values):
    assert Intrinsics.of(values) == Intrinsics(500, 510, 4, 3)


def test_a_zero_matrix_is_an_uncalibrated_camera():
    assert Intrinsics.of(np.zeros(9)) is None


def test_depth_of_the_same_aspect_is_scaled():
    depth = np.arange(501, 513, dtype=np.uint16).reshape(3, 4)
    assert np.allclose(Frame.of(RGB, depth).depth_m, np.kron(depth, np.ones((2, 2))) / 1000)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((RGB / 255,), "uint8"),
        ((RGB[..., 0],), "HxWx3"),
        ((RGB[:0],), "HxWx3"),
        ((None,), "HxWx3"),
        ((np.broadcast_to(np.uint8(0), (9000, 9000, 3)),), "64 megapixels"),
        ((RGB, np.zeros((8, 8), np.uint16)), "aligned"),
        ((RGB, np.zeros((6, 8, 3), np.uint16)), "one channel"),
        ((RGB, None, np.nan), "stamp"),
        ((RGB, None, None, [1, 2, 3]), "3x3"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(SmtlError, match=cause):
        Frame.of(*arguments)


@pytest.mark.parametrize("name", ["00103", "00104"])
def test_the_roughest_real_rooms_are_not_taken_for_infrared(real_data, name):
    frame = Sample(real_data / f"nyu/rgb/{name}.jpg", "", real_data / f"nyu/depth/{name}.png").load()
    assert (frame.depth_m is not None, frame.problems) == (True, ())
