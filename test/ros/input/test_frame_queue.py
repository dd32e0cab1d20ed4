import time
from types import SimpleNamespace

from smtl_perception.ros.input.frame_queue import FrameQueue
from smtl_perception.ros.settings import Settings


def packet(stamp_s):
    return SimpleNamespace(stamp_s=stamp_s, frame_id="eye", arrival_s=time.monotonic())


def new_inbox(**settings):
    return FrameQueue(Settings.of({"pairing_wait_s": 0, "detector_wait_s": 10} | settings))


def take(inbox):
    work = inbox.take()
    return work.shot.colour.stamp_s, work.whole_frame, work.per_box, work.detections is not None


def test_only_the_newest_is_kept_and_the_rest_are_counted():
    inbox = new_inbox()
    for stamp_s in (1.0, 1.1, 1.2, 1.15):
        inbox.add_info(packet(stamp_s))
        inbox.add_colour(packet(stamp_s))
    work = inbox.take()
    assert (work.shot.colour.stamp_s, work.info.stamp_s, inbox.skipped, inbox.pairer.late) == (1.2, 1.2, 2, 1)


def test_frames_queue_during_a_swap_unless_that_would_lag():
    inbox = new_inbox()
    inbox.expect_swap()
    for stamp_s in (1, 2, 3):
        inbox.add_colour(packet(stamp_s))
    assert [take(inbox)[0], take(inbox)[0], inbox.skipped] == [1, 2, 0]
    inbox.add_colour(SimpleNamespace(stamp_s=4, frame_id="eye", arrival_s=time.monotonic() + 0.6))
    assert [take(inbox)[0], inbox.skipped] == [4, 1]
    for stamp_s in range(5, 50):
        inbox.add_colour(packet(stamp_s))
        if stamp_s == 30:
            inbox.expect_swap()
    assert take(inbox)[0] == 49


def test_a_detector_is_used_while_it_publishes_and_holds_only_the_boxes_back():
    inbox = new_inbox()
    inbox.expect_detections(True)
    inbox.add_colour(packet(1))
    assert take(inbox) == (1, True, True, False)
    inbox.add_detections(packet(1))  # Too late: this frame has had its boxes.
    inbox.add_colour(packet(2))
    assert take(inbox) == (2, True, False, False)
    inbox.add_colour(packet(3))
    inbox.add_detections(packet(2))
    assert take(inbox) == (2, False, True, True)
    inbox.add_colour(packet(4))
    inbox.add_detections(packet(3))
    assert [take(inbox), take(inbox)] == [(4, True, False, False), (3, False, True, True)]
    inbox.add_detections(packet(5))
    inbox.add_colour(packet(5))
    assert take(inbox) == (5, True, True, True)
    inbox.expect_detections(False)
    inbox.add_colour(packet(6))
    assert take(inbox) == (6, True, True, False)


def test_a_detector_that_was_asked_for_is_waited_for_from_its_first_frame():
    inbox = new_inbox(boxes="detector")
    inbox.expect_detections(True)
    inbox.add_colour(packet(1))
    assert take(inbox) == (1, True, False, False)
    inbox.add_detections(packet(1))
    assert take(inbox) == (1, False, True, True)
