import threading
from importlib.util import find_spec

import pytest
import yaml

if find_spec("rclpy") is None:
    pytest.skip("ROS 2 is not installed", allow_module_level=True)

from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from smtl_perception.camera.decoding import decode_colour
from smtl_perception.drawing.annotation import annotate
from smtl_perception.msg import Label, Objects
from smtl_perception.ros.output.geometry import transforms
from smtl_perception.ros.output.visualiser import Visualiser
from smtl_perception.ros.worker import ProcessedFrame
from smtl_perception.tasks.answers import LabelAnswer, ObjectAnswer, ObjectsAnswer, Result
from tools.parameter_pages import ROOT

HEADER = Header(frame_id="eye")
DUCK = ObjectAnswer(
    (10, 20, 40, 60), "known", "duck", 0.9, (0.1, 0.2, 0.8), (0, 1, 0, 0), 0.7, 5, (0.1, 0.2, 0.3)
)
PARTS = ObjectsAnswer(
    "rotation",
    "known",
    [
        DUCK,
        ObjectAnswer((1, 2, 3, 4), "abstain", "cup", 0.4, (0, 0, 1)),
        ObjectAnswer((5, 6, 7, 8), "known", "pen", 1, None),
    ],
)
ROOM = LabelAnswer("scene", "known", "hall", 0.7, {"attic": 0.3, "hall": 0.7})
needs_vision = pytest.mark.skipif(
    not (find_spec("vision_msgs") and find_spec("tf2_msgs")), reason="needs vision_msgs and tf2_msgs"
)


def test_views_are_drawn_only_for_a_subscriber(peer, table_view):
    processed = ProcessedFrame(table_view[0], Result(1.0, {"parts": PARTS, "room": ROOM}), HEADER)
    visualiser, latest = (
        Visualiser(peer.node),
        {name: (answer, HEADER) for name, answer in processed.result.tasks.items()},
    )
    visualiser.show(processed, latest)
    assert not any(thread.name.startswith("visualiser") for thread in threading.enumerate())
    images, arrays = peer.collect(Image, "~/annotated"), peer.collect(MarkerArray, "~/markers")
    early = processed._replace(header=Header(frame_id="ahead of its detections"), per_box=False)
    peer.until(
        lambda: images and arrays, lambda: [visualiser.show(each, latest) for each in (early, processed)]
    )
    visualiser.close()
    assert images[0].header == HEADER
    assert (decode_colour(images[0]) == annotate(processed.frame.rgb, processed.result)).all()
    first, cube, *others = arrays[0].markers
    assert (first.action, cube.header, cube.pose.position.z, cube.scale.y) == (
        Marker.DELETEALL,
        HEADER,
        0.8,
        0.2,
    )
    assert [marker.text for marker in others if marker.text] == ["duck 70%", "cup? 40%", "room: hall 70%"]
    assert len({(marker.ns, marker.id) for marker in arrays[0].markers}) == len(arrays[0].markers)


def test_rviz_shows_topics_that_the_node_has(running):
    displays = yaml.safe_load((ROOT / "config/perception.rviz").read_text())["Visualization Manager"][
        "Displays"
    ]
    topics = [
        running.peer.namespace + display["Topic"]["Value"] for display in displays if "Topic" in display
    ]
    assert len(topics) == 2
    running.peer.until(lambda: all(map(running.peer.node.count_publishers, topics)))


def test_only_known_objects_with_a_position_get_a_frame():
    (frame,) = transforms(PARTS, HEADER, "robot/perception/parts")
    assert (frame.header, frame.child_frame_id) == (HEADER, "robot/perception/parts/5")
    assert (frame.transform.translation.y, frame.transform.rotation.y, frame.transform.rotation.w) == (
        0.2,
        1,
        0,
    )


def test_missing_packages_are_named_once(running):
    running.peer.diagnostics()("tasks")  # It has started.
    for package in ("vision_msgs", "tf2_msgs", "tf2_ros"):
        assert running.node.log.count(package) == (find_spec(package) is None)


@needs_vision
def test_answers_as_vision_msgs():
    from smtl_perception.ros.output.vision import topics

    (classify,), (flat, solid) = topics(per_box=False), topics(per_box=True)
    assert [(r.class_id, r.score) for r in classify.build(ROOM, HEADER).results] == [
        ("hall", 0.7),
        ("attic", 0.3),
    ]
    assert not classify.build(LabelAnswer("scene", "abstain", "hall", 0.7, {"hall": 0.7}), HEADER).results
    duck, cup, _ = flat.build(PARTS, HEADER).detections
    assert (duck.id, duck.bbox.center.position.x, duck.bbox.size_y, cup.results) == ("5", 25, 40, [])
    duck, _ = solid.build(PARTS, HEADER).detections
    assert (duck.bbox.size.z, duck.bbox.center.position.z, duck.bbox.center.orientation.w) == (0.3, 0.8, 1)
    assert (duck.results[0].hypothesis.class_id, duck.results[0].pose.pose.orientation.y) == ("duck", 1)


@needs_vision
def test_the_node_publishes_the_standard_messages(running, table_view):
    from tf2_msgs.msg import TFMessage
    from vision_msgs.msg import Classification, Detection2DArray, Detection3DArray, LabelInfo

    peer, infos = running.peer, []
    camera, frames = peer.camera(table_view[0]), peer.collect(TFMessage, "/tf")
    camera.calibrate()
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    peer.node.create_subscription(LabelInfo, "perception/light/label_info", infos.append, latched)
    peer.until(lambda: infos and frames, camera.shoot)
    assert [entry.class_name for entry in infos[0].class_map] == ["day", "night"]
    assert frames[0].transforms[0].child_frame_id.startswith(f"{peer.namespace[1:]}/perception/")
    assert (
        camera.answer(peer.collect(Classification, "perception/scene/classification")).header.frame_id
        == "eye"
    )
    assert camera.answer(peer.collect(Detection2DArray, "perception/objects/detections_2d")).detections
    assert camera.answer(peer.collect(Detection3DArray, "perception/rotation/detections_3d")).detections


@needs_vision
@pytest.mark.parametrize("boxes", ["auto", "detector"])
def test_a_detectors_boxes_are_used_while_it_publishes(peer, start_node, table_view, boxes):
    from vision_msgs.msg import Detection2D, Detection2DArray

    node, camera, report = (
        start_node(boxes=boxes, detector_wait_s=5),
        peer.camera(table_view[0]),
        peer.diagnostics(),
    )
    objects, scenes = peer.collect(Objects, "perception/objects"), peer.collect(Label, "perception/scene")
    detector, detection = peer.node.create_publisher(Detection2DArray, "detections", 10), Detection2D()
    detection.bbox.center.position.y, detection.bbox.size_x, detection.bbox.size_y = 50.0, 20.0, 30.0

    def detect():
        # The whole-frame tasks do not wait for the detector. Its box moves with the stamp.
        header = camera.answer(scenes).header
        detection.bbox.center.position.x = 20.0 + header.stamp.sec % 100
        detector.publish(Detection2DArray(header=header, detections=[detection]))

    peer.until(
        lambda: report("processing").get("boxes") == "detector" and objects[-1].boxes == "given", detect
    )
    left = 10 + objects[-1].header.stamp.sec % 100
    assert [found.box.tolist() for found in objects[-1].objects] == [[left, 35, left + 20, 65]]
    peer.until(lambda: "Boxes come from the detector" in node.log)
    expected = ("depth", Objects.KNOWN) if boxes == "auto" else ("", Objects.NO_DATA)

    def detect_in_fractions():
        fractions = Detection2D()
        fractions.bbox.center.position.x = fractions.bbox.size_x = fractions.bbox.size_y = 0.6
        detector.publish(Detection2DArray(header=camera.answer(scenes).header, detections=[fractions]))

    def detect_elsewhere():
        header = Header(stamp=camera.answer(scenes).header.stamp, frame_id="rear")
        detector.publish(Detection2DArray(header=header, detections=[detection]))

    peer.until(lambda: int(report("processing")["unusable_boxes"]), detect_in_fractions)
    assert "(0..1)" in report("processing")["message"]
    peer.until(lambda: (objects[-1].boxes, objects[-1].status) == expected, detect_in_fractions)
    assert ("no usable boxes" in node.log) == (boxes == "detector")
    before = len(objects)
    peer.until(lambda: "'rear' are not used" in report("input")["message"], detect_elsewhere)
    assert int(report("processing")["other_camera_detections"])
    assert "given" not in {message.boxes for message in objects[before:]}

    peer.node.destroy_publisher(detector)
    peer.until(lambda: camera.answer(objects).boxes != "given")
    assert (objects[-1].boxes, objects[-1].status) == expected
    assert len({message.header.stamp.sec for message in objects}) == len(objects)
