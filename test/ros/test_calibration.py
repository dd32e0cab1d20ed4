"""Calibrations, depth units and mountings, through the real node."""

from dataclasses import replace
from importlib.util import find_spec
from uuid import uuid4

import numpy as np
import pytest

if find_spec("rclpy") is None:
    pytest.skip("ROS 2 is not installed", allow_module_level=True)

from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo
from visualization_msgs.msg import Marker, MarkerArray

from smtl_perception.camera.calibration import quarter_turn
from smtl_perception.msg import Objects
from smtl_perception.ros.output import from_message
from smtl_perception.tasks.rotation.arithmetic import rotated_axes, to_quaternion

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
needs_tf = pytest.mark.skipif(not find_spec("tf2_ros"), reason="needs tf2_ros")


def info_of(frame, frame_id, zoom=1.0):
    (fx, fy, cx, cy), (width, height) = frame.intrinsics, frame.size
    info = CameraInfo(width=width, height=height, k=[fx * zoom, 0.0, cx, 0.0, fy * zoom, cy, 0.0, 0.0, 1.0])
    info.header.frame_id = frame_id
    return info


def positions(message):
    return np.array(sorted(found.position_m.tolist() for found in message.objects if found.has_position))


def in_body_axes(optical):
    x, y, z = optical
    return [z, -x, -y]


class Rig:
    """A camera that sends its `infos` with every frame, and the answers of one task."""

    def __init__(self, peer, frame, task="objects", topics=("rgb", "depth")):
        self.peer, self.camera = peer, peer.camera(frame, topics=topics)
        self.infos, self.report = [info_of(frame, "eye")], peer.diagnostics()
        self.answers = peer.collect(Objects, f"perception/{task}")
        self._publisher = peer.node.create_publisher(CameraInfo, "camera_info", 10)

    def shoot(self):
        for info in self.infos:
            self._publisher.publish(info)
        self.camera.shoot()

    def answer(self, condition=lambda answer: len(positions(answer))):
        self.peer.until(lambda: condition(self.camera.answer(self.answers, self.shoot)))
        return self.answers[-1]

    def wait_for_problem(self, words):
        self.peer.until(lambda: words in self.report("processing")["message"], self.shoot)


@pytest.fixture
def frame(table_view):
    return table_view[0]


@pytest.fixture
def change(running):
    """Set parameters of the shared node for one test, which also finds it with no earlier calibration."""
    defaults = {"reliability": "auto"}

    def change(name, value, default):
        defaults[name] = default
        assert not running.peer.set(name, value)

    change("reliability", "reliable", "auto")
    yield change
    for name, default in defaults.items():
        assert not running.peer.set(name, default)


def test_only_the_cameras_own_calibration_is_used(running, change, frame):
    rig, other = Rig(running.peer, frame), info_of(frame, "depth_eye", zoom=0.6)
    rig.infos = [other]
    rig.wait_for_problem("'depth_eye'")
    assert not len(positions(rig.answer(lambda answer: answer.objects)))
    rig.infos = [info_of(frame, "eye"), other]
    among_others = positions(rig.answer())
    rig.infos = [CameraInfo(header=rig.infos[0].header)]
    rig.wait_for_problem("zero")
    assert not len(positions(rig.answer(lambda answer: answer.objects)))
    assert running.node.log.count("'depth_eye'") == 1
    change("reliability", "auto", "auto")
    rig.infos = [info_of(frame, "eye")]
    np.testing.assert_allclose(among_others, positions(rig.answer()), atol=0.005)


def test_depth_in_another_unit_is_no_data_with_its_reason_until_the_unit_is_given(running, change, frame):
    rig = Rig(running.peer, frame)
    expected = positions(rig.answer())
    rig.camera.frame = replace(frame, depth_m=frame.depth_m * 1000)
    rig.wait_for_problem("depth_unit_m")
    assert rig.answer(lambda _: True).status == Objects.NO_DATA
    change("depth_unit_m", 0.001, 0.0)
    np.testing.assert_allclose(positions(rig.answer()), expected, atol=0.005)


def test_answers_are_right_in_a_body_frame(running, change, frame):
    peer, rig = running.peer, Rig(running.peer, frame, "rotation")
    optical = from_message(rig.answer()).objects
    rig.camera.frame_id, rig.infos = "eye_link", [info_of(frame, "eye_link")]
    body = from_message(rig.answer(lambda x: x.header.frame_id == "eye_link" and len(positions(x)))).objects
    for before, after in zip(optical, body, strict=True):
        np.testing.assert_allclose(after.position_m, in_body_axes(before.position_m), atol=0.005)
        np.testing.assert_allclose(after.size_m, np.abs(in_body_axes(before.size_m)), atol=0.005)
        axes = [in_body_axes(axis) for axis in rotated_axes(before.quaternion_xyzw)]
        np.testing.assert_allclose(rotated_axes(after.quaternion_xyzw), axes, atol=0.02)

    drawn = peer.collect(MarkerArray, "perception/markers")
    peer.until(lambda: drawn, rig.shoot)
    cube, text = [marker for marker in drawn[-1].markers if marker.ns == "rotation"][:2]
    assert (cube.type, cube.pose.position.x) == (Marker.CUBE, pytest.approx(body[0].position_m[0], abs=0.005))
    assert text.pose.position.z > cube.pose.position.z + cube.scale.z / 2
    if find_spec("vision_msgs") and find_spec("tf2_msgs"):
        from tf2_msgs.msg import TFMessage
        from vision_msgs.msg import Detection3DArray

        solids = peer.collect(Detection3DArray, "perception/rotation/detections_3d")
        frames = peer.collect(TFMessage, "/tf")
        peer.until(lambda: solids and frames, rig.shoot)
        for point in (
            solids[-1].detections[0].bbox.center.position,
            frames[-1].transforms[0].transform.translation,
        ):
            assert any(np.allclose([point.x, point.y, point.z], x.position_m, atol=0.005) for x in body)
    peer.until(lambda: "'eye_link' is taken for a body frame" in running.node.log)

    change("body_frame", False, "auto")
    overridden = from_message(rig.answer()).objects
    np.testing.assert_allclose(overridden[0].position_m, optical[0].position_m, atol=0.005)


def link(parent, child, x_m=0.0, quaternion=(0.0, 0.0, 0.0, 1.0)):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.transform.translation.x = parent, x_m
    turn = message.transform.rotation
    turn.x, turn.y, turn.z, turn.w = quaternion
    return message


@needs_tf
def test_up_comes_from_a_moving_tf_unless_a_parameter_says_it(running, change, frame):
    from tf2_msgs.msg import TFMessage

    peer, rig, floor = running.peer, Rig(running.peer, frame), f"floor_{uuid4().hex}"
    change("fixed_frame", floor, "")
    rig.wait_for_problem(floor)
    moving, upside_down = (
        peer.node.create_publisher(TFMessage, "/tf", 10),
        link(floor, "eye", 0.0, (0.5,) * 4),
    )

    def shoot():
        upside_down.header.stamp.sec = 1001 + peer.frames_sent
        moving.publish(TFMessage(transforms=[upside_down]))
        rig.shoot()

    def has_up(*expected):
        up = rig.report("input").get("up", "unknown")
        return up != "unknown" and np.allclose([*map(float, up.split())], expected)

    peer.until(lambda: has_up(0, 1, 0), shoot)
    change("camera_up", [0, 0, -2], [0, 0, 0])
    peer.until(lambda: has_up(0, 0, -1), shoot)


@needs_tf
def test_depth_of_another_sensor_is_registered_by_its_calibration_and_tf(peer, start_node, packs, frame):
    from tf2_msgs.msg import TFMessage

    start_node("-r", "depth:=stereo/image", tasks=[packs / "objects.safetensors"])
    rig = Rig(peer, frame, topics=("rgb", "stereo/image"))
    expected = {found.box: found.position_m for found in from_message(rig.answer()).objects}

    # The same scene from a sensor that is turned by a quarter turn about its axis.
    stereo, turned = (
        f"stereo_{uuid4().hex}",
        replace(frame, intrinsics=frame.intrinsics.turned(1, frame.size), rgb=np.rot90(frame.rgb)),
    )

    def shoot():
        peer.frames_sent += 1
        depth = rig.camera.image(np.rot90(frame.depth_m), "32FC1")
        depth.header.frame_id = stereo
        rig.camera.depth.publish(depth)
        rig.camera.rgb.publish(rig.camera.image(frame.rgb, "rgb8"))

    rig.shoot = shoot
    peer.node.create_publisher(CameraInfo, "stereo/camera_info", LATCHED).publish(info_of(turned, stereo))
    rig.wait_for_problem("tf has no transform")
    assert rig.answer(lambda _: True).status == Objects.NO_DATA
    extrinsics = TFMessage(transforms=[link("eye", stereo, 0.0, to_quaternion(quarter_turn(1).T))])
    peer.node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(extrinsics)
    registered = {found.box: found.position_m for found in from_message(rig.answer()).objects}
    # Registering closes cracks in the depth, which may join objects that touch.
    same_boxes = registered.keys() & expected.keys()
    assert len(same_boxes) >= len(expected) / 2
    for box in same_boxes:
        np.testing.assert_allclose(registered[box], expected[box], atol=0.005)
