"""Adding, removing or rate-limiting a task never changes another's answers, ids included."""

import time
from importlib.util import find_spec

import pytest

if find_spec("rclpy") is None:
    pytest.skip("ROS 2 is not installed", allow_module_level=True)

from visualization_msgs.msg import MarkerArray

from smtl_perception.cli.demo_show import PACKS
from smtl_perception.datasets.sources import read_source
from smtl_perception.msg import Objects
from smtl_perception.ros.output.conversion import from_message
from smtl_perception.srv import LoadTask, UnloadTask

# Stamps at this rate are exact in binary, so that their differences do not depend on the start.
RATE_HZ = 8


@pytest.fixture(scope="module")
def frames():
    """The part of the demo's drive that passes a table."""
    return [item.frame for item, _ in zip(read_source(PACKS.parent / "evening"), range(54), strict=False)][
        18:
    ]


def detections_of(header, index):
    """Two boxes that cross the picture, faster than a tracker that sees few frames can follow."""
    from vision_msgs.msg import Detection2D, Detection2DArray

    message = Detection2DArray(header=header, detections=[Detection2D(), Detection2D()])
    for detection, y in zip(message.detections, (60.0, 150.0), strict=True):
        detection.bbox.center.position.x, detection.bbox.center.position.y = 30.0 + 7 * index, y
        detection.bbox.size_x = detection.bbox.size_y = 20.0
    return message


@pytest.mark.parametrize("boxes", ["depth", "detector"])
def test_a_rate_limited_task_answers_alike_whatever_the_others_do(peer, start_node, packs, frames, boxes):
    if boxes == "detector":
        detections = pytest.importorskip("vision_msgs.msg").Detection2DArray
        detector = peer.node.create_publisher(detections, "detections", 10)
    start_node(boxes=boxes, pairing_wait_s=2, detector_wait_s=10, **{"task.objects.max_rate_hz": 2})
    camera, answers = peer.camera(frames[0]), peer.collect(Objects, "perception/objects")
    drawn = peer.collect(MarkerArray, "perception/markers")
    camera.calibrate()

    def load(name):
        assert peer.call(LoadTask, "perception/load_task", pack=name).success

    def unload(name):
        assert peer.call(UnloadTask, "perception/unload_task", task=name).success

    def send(index, stamp_s):
        frame, before = frames[index], len(drawn)
        for publisher, pixels, encoding in (
            (camera.depth, frame.depth_m, "32FC1"),
            (camera.rgb, frame.rgb, "rgb8"),
        ):
            image = camera.image(pixels, encoding)
            image.header.stamp.sec, image.header.stamp.nanosec = divmod(round(stamp_s * 1e9), 10**9)
            publisher.publish(image)
        if boxes == "detector":
            detector.publish(detections_of(image.header, index))
        # One frame at a time, so that a slow machine skips none. Markers are drawn for nearly every one.
        deadline_s = time.monotonic() + 2
        while len(drawn) == before and time.monotonic() < deadline_s:
            peer.executor.spin_once(0.01)

    def play(start_s, events):
        """The long gap before `start_s` is a new start."""
        for index in range(len(frames)):
            events.get(index, lambda: None)()
            send(index, start_s + index / RATE_HZ)
        send(0, start_s + 100)
        peer.until(lambda: answers[-1].header.stamp.sec == start_s + 100)
        return [from_message(x) for x in answers if start_s <= x.header.stamp.sec < start_s + 100]

    warm_up_s = iter(range(1, 1000))
    has_positions = lambda: answers and any(x.position_m for x in from_message(answers[-1]).objects)  # noqa: E731
    peer.until(has_positions, lambda: send(20, next(warm_up_s)))
    beside_others = play(2000, {})
    for name in "place", "scene", "rotation":
        unload(name)
    alone = play(3000, {})
    among_swaps = play(
        4000,
        {
            3: lambda: load("place"),
            9: lambda: load("rotation"),
            14: lambda: peer.set("task.rotation.max_rate_hz", 2.5),
            19: lambda: load("rotation"),
            22: lambda: unload("place"),
            29: lambda: unload("rotation"),
        },
    )
    ids = [found.id for answer in alone for found in answer.objects]
    assert len(alone) == len(frames) / 4
    assert len(ids) > len(set(ids)) > 1, "objects were followed from answer to answer"
    assert alone == beside_others == among_swaps
