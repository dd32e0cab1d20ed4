import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception.camera.selection import CameraSelector


def answered(images, selector=None):
    selector = selector or CameraSelector()
    return [name for at_s, name in sorted(images) if selector.accepts_colour(name, at_s)]


@given(st.floats(0.2, 60), st.floats(0.2, 60), st.floats(0, 1))
def test_two_steady_cameras_never_take_turns(front_hz, rear_hz, delay_s):
    images = [(n / front_hz, "front") for n in range(int(30 * front_hz) + 1)]
    images += [(delay_s + n / rear_hz, "rear") for n in range(int(25 * rear_hz))]
    names = answered(image for image in images if image[0] < 24)
    assert len(set(names[len(names) // 2 :])) == 1


@pytest.mark.parametrize(("gap_s", "missed"), [(0.25, 3), (5, 0)])
def test_a_replacement_is_followed_after_a_second_of_silence(gap_s, missed):
    images = [(0, "old"), *((gap_s + n / 4, "new") for n in range(10))]
    assert answered(images) == ["old", *["new"] * (10 - missed)]


def test_depth_goes_with_the_camera_whose_name_it_is_most_like():
    selector = CameraSelector()
    answered([(0, "front_rgb")], selector)
    assert selector.accepts_other("anything", 0)
    answered([(0.1, "rear_rgb")], selector)
    names = "front_rgb", "front_depth", "rear_rgb", "rear_depth", ""
    assert [name for name in names if selector.accepts_other(name, 0.2)] == ["front_rgb", "front_depth"]
    assert (selector.ignored(0.2), selector.ignored(10)) == (["rear_rgb"], [])
