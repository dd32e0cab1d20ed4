import cv2
import numpy as np
import pytest

from smtl_perception.camera.frame import Frame
from smtl_perception.detection.tracking import Tracker

ROOM = cv2.resize(np.random.default_rng(0).integers(0, 255, (24, 120, 3), np.uint8), (1200, 240))
RED, BLUE = (200, 30, 30), (30, 30, 200)


def ids(tracker, stamp, things, pan_px=0):
    """Show squares of 30 pixels, given as (x in the room, colour)."""
    rgb = ROOM[:, pan_px : pan_px + 320].copy()
    boxes = [(x - pan_px, 100, x - pan_px + 30, 130) for x, _ in things]
    for (x0, y0, x1, y1), (_, colour) in zip(boxes, things, strict=True):
        rgb[y0:y1, x0:x1] = colour
    return [track and track.id for track in tracker.update(Frame(rgb, None, stamp), boxes)]


def test_ids_follow_their_objects_whatever_the_order():
    tracker = Tracker()
    assert ids(tracker, 0, [(50, RED), (100, BLUE)]) == [1, 2]
    assert ids(tracker, 0.1, [(200, RED), (105, BLUE), (55, RED)]) == [3, 2, 1]


def test_a_row_of_twins_keeps_its_ids_when_the_camera_pans_by_their_spacing():
    tracker, twins = Tracker(), [(x, RED) for x in (160, 210, 260)]
    assert [ids(tracker, step / 5, twins, 50 * step) for step in range(4)] == [[1, 2, 3]] * 4


def test_an_object_is_found_again_after_a_pan_in_which_it_was_missed():
    tracker = Tracker()
    seen = [ids(tracker, step / 10, [(250, RED)] * (step % 4 == 0), 40 * step) for step in range(5)]
    assert seen == [[1], [], [], [], [1]]


def test_an_object_that_moves_with_the_camera_keeps_its_id():
    tracker = Tracker()
    assert [ids(tracker, step / 5, [(100 + 60 * step, RED)], 60 * step) for step in range(4)] == [[1]] * 4


@pytest.mark.parametrize(("away_s", "number"), [(0.6, 1), (1.6, 2)])
def test_an_id_lapses_after_a_second_out_of_view(away_s, number):
    tracker = Tracker()
    ids(tracker, 0, [(50, RED)])
    for stamp in np.arange(0.2, away_s - 0.1, 0.2):
        ids(tracker, stamp, [])
    assert ids(tracker, away_s, [(50, RED)]) == [number]


@pytest.mark.parametrize(("after_s", "number"), [(1 / 30, 1), (0.2, 2)])
def test_other_looks_are_another_object_if_there_was_time_for_a_swap(after_s, number):
    tracker = Tracker()
    ids(tracker, 0, [(50, RED)])
    assert ids(tracker, after_s, [(50, BLUE)]) == [number]


def test_time_that_jumps_back_starts_afresh_and_no_stamp_changes_nothing():
    tracker = Tracker()
    assert ids(tracker, 5, [(50, RED), (100, BLUE)]) == [1, 2]
    assert ids(tracker, None, [(100, BLUE)]) == [None]
    assert ids(tracker, 5.1, [(100, BLUE)]) == [2]
    assert ids(tracker, 1, [(100, BLUE)]) == [1]


def test_the_whole_image_is_not_tracked():
    whole, part = Tracker().update(Frame(ROOM, None, 0.0), [(0, 0, 1200, 240), (0, 0, 1, 1)])
    assert (whole, part.id) == (None, 1)
