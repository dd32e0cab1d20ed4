import math
from types import SimpleNamespace as Fields

from hypothesis import given
from hypothesis import strategies as st

from smtl_perception.camera.regions import checked_boxes
from smtl_perception.detection.external import DetectionMatcher, detected_boxes


def message(*rows):
    def detection(x, y, width, height, theta=0.0, score=0.5):
        box = Fields(center=Fields(position=Fields(x=x, y=y), theta=theta), size_x=width, size_y=height)
        return Fields(bbox=box, results=[Fields(hypothesis=Fields(score=score))])

    return Fields(detections=[detection(*row) for row in rows])


def test_boxes_are_upright_clipped_and_surest_first():
    rows = (50, 50, 20, 10), (0, 0, 20, 10, 0, 0.9), (50, 50, 20, 10, math.pi / 2, 0.7), (500, 5, 9, 9, 0, 1)
    assert detected_boxes(message(*rows), (100, 80), 8) == [(0, 0, 10, 5), (45, 40, 55, 60), (40, 45, 60, 55)]
    assert detected_boxes(message(*rows), (100, 80), 1) == [(0, 0, 10, 5)]


@given(st.lists(st.tuples(*[st.floats() | st.floats(-20, 120)] * 6), max_size=5))
def test_any_detections_give_boxes_that_can_be_used(rows):
    boxes = detected_boxes(message(*rows), (100, 80), 3)
    assert checked_boxes(boxes, (100, 80)) == boxes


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
