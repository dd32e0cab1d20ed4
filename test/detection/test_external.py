import math
from types import SimpleNamespace as Fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception.camera.regions import checked_boxes
from smtl_perception.detection.external import DetectionMatcher, detected_boxes


def message(*rows, frame_id="eye", each_frame_id=""):
    def detection(x, y, width, height, theta=0.0, score=0.5):
        box = Fields(center=Fields(position=Fields(x=x, y=y), theta=theta), size_x=width, size_y=height)
        results = [Fields(hypothesis=Fields(score=score))]
        return Fields(header=Fields(frame_id=each_frame_id), bbox=box, results=results)

    return Fields(header=Fields(frame_id=frame_id), detections=[detection(*row) for row in rows])


def read(detections, most=8):
    return detected_boxes(detections, "eye", (100, 80), most)


def test_boxes_are_upright_clipped_and_surest_first():
    rows = (50, 50, 20, 10), (0, 0, 20, 10, 0, 0.9), (50, 50, 20, 10, math.pi / 2, 0.7), (500, 5, 9, 9, 0, 1)
    assert read(message(*rows))[:2] == ([(0, 0, 10, 5), (45, 40, 55, 60), (40, 45, 60, 55)], 1)
    assert read(message(*rows), most=1)[:2] == ([(0, 0, 10, 5)], 1)


@pytest.mark.parametrize(
    ("detections", "reason"),
    [
        (message((0.62, 0.31, 0.16, 0.08)), "(0..1)"),
        (message((0.5, 0.5, 1.02, 0.9)), "(0..1)"),  # Rounded, this one would hold a pixel.
        (message((640, 360, 50, 50)), "outside the 100x80"),
        (message((120, 40, 44, 30)), "outside the 100x80"),
        (message((50, 40, -10, 10)), "no size"),
        (message((math.nan, 40, 10, 10)), "not a number"),
        (message((50, 40, 0.2, 10)), "no whole pixel"),
        (message((50, 40, 10, 10), frame_id="rear"), "'rear'"),
        (message((50, 40, 10, 10), frame_id="", each_frame_id="rear"), "'rear'"),
    ],
)
def test_unusable_boxes_are_counted_and_explained_and_do_not_mean_nothing_there(detections, reason):
    boxes, unusable, (problem,) = read(detections)
    assert (boxes, unusable, reason in problem) == (None, 1, True)


@pytest.mark.parametrize("frame_id", ["eye", "/eye", ""])
def test_a_detector_may_find_nothing_and_need_not_name_its_frame(frame_id):
    assert read(message(frame_id=frame_id)) == ([], 0, [])
    assert read(message((50, 40, 10, 10), frame_id=frame_id)) == ([(45, 35, 55, 45)], 0, [])


@given(st.lists(st.tuples(*[st.floats() | st.floats(-20, 120)] * 6), max_size=5))
def test_any_detections_give_boxes_that_can_be_used(rows):
    found = read(message(*rows))
    boxes = found.boxes or []
    assert checked_boxes(boxes, (100, 80)) == boxes
    assert len(boxes) + found.unusable == len(rows)


@given(delay_s=st.floats(-0.9, 1.5).filter(lambda s: abs(s - 1) > 0.01), every=st.integers(1, 9))
def test_detections_find_their_own_frame_within_the_wait(delay_s, every):
    events = [(index / 30, "frame", index) for index in range(60)]
    events += [(index / 30 + delay_s, "boxes", index) for index in range(0, 60, every)]
    matcher, matched = DetectionMatcher(wait_s=1.0), []
    for now_s, kind, index in sorted(events):
        add = matcher.add_frame if kind == "frame" else matcher.add_detections
        if (other := add(index, 100 + index / 30, now_s)) is not None:
            matched.append((index, other))
    assert matched == [(index, index) for index in range(0, 60, every) if delay_s < 1]
