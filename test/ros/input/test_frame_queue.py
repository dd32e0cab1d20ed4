import time
from types import SimpleNamespace

from smtl_perception.ros.input.frame_queue import FrameQueue
from smtl_perception.ros.settings import Settings


def message(stamp_s, frame_id="eye"):
    return SimpleNamespace(content=b"", stamp_s=stamp_s, frame_id=frame_id, arrival_s=time.monotonic())


def new_queue(**settings):
    return FrameQueue(Settings.of({"pairing_wait_s": 0, "detector_wait_s": 10} | settings))


def take(queue):
    queued = queue.take()
    return queued.pair.colour.stamp_s, queued.whole_frame, queued.per_box, queued.detections is not None


def test_only_the_newest_is_kept_and_the_rest_are_counted():
    queue = new_queue()
    for stamp_s in (1.0, 1.1, 1.2, 1.15):
        queue.add_info(message(stamp_s))
        queue.add_colour(message(stamp_s))
    queued = queue.take()
    assert (queued.pair.colour.stamp_s, queued.infos[0].stamp_s, queue.skipped, queue.pairer.late) == (
        1.2,
        1.2,
        2,
        1,
    )


def test_a_calibration_sent_once_outlasts_another_sensors_on_its_topic():
    queue = new_queue()
    queue.add_info(message(0))
    for stamp_s in range(100):
        queue.add_info(message(stamp_s, "depth_eye"))
    queue.add_depth(message(98, "depth_eye"))
    queue.add_colour(message(98))
    queued = queue.take()
    assert [(info.frame_id, info.stamp_s) for info in queued.infos] == [("eye", 0), ("depth_eye", 98)]
    assert queued.depth_infos == queued.infos[1:]


def test_another_cameras_detections_do_not_take_the_frame_of_their_stamp():
    queue = new_queue(boxes="detector")
    queue.expect_detections(True)
    queue.add_colour(message(1))
    queue.add_detections(message(1, "rear"))
    queue.add_detections(message(1))
    assert (queue.take().detections.frame_id, queue.other_detections, queue.other_detector()) == (
        "eye",
        1,
        "rear",
    )


def test_frames_queue_during_a_swap_unless_that_would_lag():
    queue = new_queue()
    queue.expect_swap()
    for stamp_s in (1, 2, 3):
        queue.add_colour(message(stamp_s))
    assert [take(queue)[0], take(queue)[0], queue.skipped] == [1, 2, 0]
    queue.add_colour(SimpleNamespace(stamp_s=4, frame_id="eye", arrival_s=time.monotonic() + 0.6))
    assert [take(queue)[0], queue.skipped] == [4, 1]
    for stamp_s in range(5, 50):
        queue.add_colour(message(stamp_s))
        if stamp_s == 30:
            queue.expect_swap()
    assert take(queue)[0] == 49


def test_a_detector_is_used_while_it_publishes_and_holds_only_the_boxes_back():
    queue = new_queue()
    queue.expect_detections(True)
    queue.add_colour(message(1))
    assert take(queue) == (1, True, True, False)
    queue.add_detections(message(1))  # Too late: this frame has had its boxes.
    queue.add_colour(message(2))
    assert take(queue) == (2, True, False, False)
    queue.add_colour(message(3))
    queue.add_detections(message(2))
    assert take(queue) == (2, False, True, True)
    queue.add_colour(message(4))
    queue.add_detections(message(3))
    assert [take(queue), take(queue)] == [(4, True, False, False), (3, False, True, True)]
    queue.add_detections(message(5))
    queue.add_colour(message(5))
    assert take(queue) == (5, True, True, True)
    queue.expect_detections(False)
    queue.add_colour(message(6))
    assert take(queue) == (6, True, True, False)


def test_a_detector_that_was_asked_for_is_waited_for_from_its_first_frame():
    queue = new_queue(boxes="detector")
    queue.expect_detections(True)
    queue.add_colour(message(1))
    assert take(queue) == (1, True, False, False)
    queue.add_detections(message(1))
    assert take(queue) == (1, False, True, True)
