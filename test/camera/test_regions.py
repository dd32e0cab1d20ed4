import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception import SmtlError
from smtl_perception.camera.regions import MAX_BOXES, checked_boxes, grown, overlap, resize

SIZE = (64, 48)
sides = st.integers(1, 300)
boxes = st.builds(
    lambda x, y, w, h: (x, y, min(x + w, SIZE[0]), min(y + h, SIZE[1])),
    st.integers(0, SIZE[0] - 1),
    st.integers(0, SIZE[1] - 1),
    sides,
    sides,
)


def mask(box):
    pixels = np.zeros(SIZE[::-1], bool)
    pixels[box[1] : box[3], box[0] : box[2]] = True
    return pixels


@given(boxes, boxes)
def test_overlap_counts_pixels(a, b):
    assert overlap(a, b) == pytest.approx((mask(a) & mask(b)).sum() / (mask(a) | mask(b)).sum())


@given(boxes, st.floats(0, 1))
def test_a_grown_box_holds_the_box_and_stays_in_the_image(box, margin):
    larger = grown(box, margin, SIZE)
    assert checked_boxes([larger], SIZE) == [larger]
    assert mask(larger)[mask(box)].all()


@given(sides, sides, sides, sides)
def test_resizing_gives_the_size_and_keeps_a_colour(width, height, new_width, new_height):
    resized = resize(np.full((height, width, 3), (9, 99, 199), np.uint8), (new_width, new_height))
    assert resized.shape == (new_height, new_width, 3)
    assert (resized == (9, 99, 199)).all()


def test_shrinking_fine_stripes_does_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (480, 320))
    assert np.abs(resize(stripes, (50, 50)) - 127.5).max() < 2


def test_boxes_are_rounded_and_clipped():
    assert checked_boxes(np.array([[-5, 1.4, 20.6, 900]]), SIZE) == [(0, 1, 21, 48)]
    assert checked_boxes([], SIZE) == []


@pytest.mark.parametrize(
    ("given_boxes", "cause"),
    [
        ((0, 0, 5, 5), "list of"),
        ([(0, 0, 5)], "list of"),
        ([(0, 0, 5, 5), (1, 2)], "list of"),
        ([(0, 0, np.nan, 5)], "finite"),
        ("box", "list of"),
        ([(9, 9, 3, 3)], "holds no pixel"),
        ([(70, 0, 90, 9)], "holds no pixel"),
        ([(0, 0, 5, 5)] * (MAX_BOXES + 1), "limit"),
    ],
)
def test_bad_boxes_are_refused(given_boxes, cause):
    with pytest.raises(SmtlError, match=cause):
        checked_boxes(given_boxes, SIZE)
