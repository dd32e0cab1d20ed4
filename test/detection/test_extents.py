import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception.camera.frame import Frame, Intrinsics
from smtl_perception.camera.regions import grown
from smtl_perception.detection.extents import measure_boxes

CAMERA = Intrinsics(500, 500, 319.5, 239.5)
RGB = np.zeros((480, 640, 3), np.uint8)
BOX = (380, 200, 460, 300)


def extents_in(frame, boxes):
    return [found.extent for found in measure_boxes(frame, boxes)]


def card_before_a_wall(card_m=1.0):
    depth = np.full((480, 640), 3.0, np.float32)
    depth[200:300, 380:460] = card_m
    return Frame(RGB, depth, None, CAMERA)


@pytest.mark.parametrize("box", [BOX, (330, 150, 510, 350), (375, 195, 520, 340)])
@pytest.mark.parametrize("holes", [0, 0.5])
def test_background_and_holes_in_a_box_do_not_move_its_object(box, holes):
    frame = card_before_a_wall()
    frame.depth_m[np.random.default_rng(0).random((480, 640)) < holes] = 0
    (extent,) = extents_in(frame, [box])
    assert extent.position_m == pytest.approx((0.2, 0.02, 1), abs=0.01)
    assert extent.size_m == pytest.approx((0.16, 0.2, 0), abs=0.015)


def test_the_table_and_a_neighbour_in_a_loose_box_are_left_out(table_with):
    frame, (ball, _) = table_with((0, 0, 0.05), (0.12, 0, 0.04))
    tight, loose = extents_in(frame, [ball, grown(ball, 0.4, frame.size)])
    assert loose.position_m == pytest.approx(tight.position_m, abs=0.005)
    assert loose.size_m[:2] == pytest.approx((0.1, 0.1), abs=0.012)


def test_a_flat_object_lies_on_the_table(table_with):
    frame, boxes = table_with((-0.1, -0.02, 0, 0.1, 0.02, 0.002))
    (extent,) = extents_in(frame, boxes)
    assert np.linalg.norm(extent.position_m) == pytest.approx(np.hypot(0.65, 0.55), abs=0.01)


@pytest.mark.parametrize("box", [BOX, (350, 170, 490, 330), (330, 150, 510, 350)])
def test_an_object_without_depth_is_not_put_on_the_wall_behind_it(box):
    assert extents_in(card_before_a_wall(card_m=0), [box]) == [None]


def test_no_intrinsics_give_no_extent():
    assert extents_in(Frame(RGB, card_before_a_wall().depth_m), [BOX]) == [None]


@given(st.integers(0, 639), st.integers(0, 479), st.integers(1, 640), st.integers(1, 480))
def test_any_box_gives_a_depth_that_is_in_it(x, y, width, height):
    frame = card_before_a_wall()
    (extent,) = extents_in(frame, [(x, y, min(x + width, 640), min(y + height, 480))])
    assert extent is None or 1 <= extent.position_m[2] <= 3
    assert extent is None or min(extent.size_m) >= 0
