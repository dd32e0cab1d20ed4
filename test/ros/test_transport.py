"""What can go wrong between a camera and the node."""

import signal
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

if find_spec("rclpy") is None:
    pytest.skip("ROS 2 is not installed", allow_module_level=True)

from rclpy.qos import qos_profile_sensor_data

from smtl_perception.msg import Label


def test_one_of_two_cameras_is_answered_until_it_is_replaced(peer, start_node, table_view, colour_only_pack):
    node, report = start_node(tasks=[colour_only_pack]), peer.diagnostics()
    answers, day = peer.collect(Label, "perception/light"), table_view[0]
    cameras = {"front": peer.camera(day), "rear": peer.camera(replace(day, rgb=day.rgb // 4))}

    def shoot(*names):
        for name in names:
            peer.frames_sent += 1
            # The second camera's clock is far behind the first's.
            image = cameras[name].image(cameras[name].frame.rgb, "rgb8", -900 * (name == "rear"))
            image.header.frame_id = name
            cameras[name].rgb.publish(image)

    peer.until(lambda: answers, lambda: shoot("front"))
    peer.until(lambda: "'rear'" in report("input")["message"], lambda: shoot("rear", "front"))
    assert "Only the frame_id 'front' is answered" in node.log
    assert {(x.header.frame_id, x.label) for x in answers} == {("front", "day")}
    assert report("input")["clock_restarts"] == "0"

    peer.until(lambda: answers[-1].header.frame_id == "rear", lambda: shoot("rear"))
    assert answers[-1].label == "night"
    peer.until(lambda: report("input")["message"] == "OK", lambda: shoot("rear"))
    assert report("input")["frame_id"] == "rear"


def test_images_lost_in_transport_are_counted_with_the_cure(running, table_view):
    peer, process, report = running.peer, running.node.process, running.peer.diagnostics()
    camera, answers = (
        peer.camera(table_view[0], qos_profile_sensor_data),
        peer.collect(Label, "perception/light"),
    )
    camera.answer(answers)
    # While the node cannot read, these overwrite each other in the publisher's shared memory.
    large = camera.image(np.zeros((1000, 1000, 3), np.uint8), "rgb8")
    process.send_signal(signal.SIGSTOP)
    try:
        for _ in range(60):
            camera.rgb.publish(large)
    finally:
        process.send_signal(signal.SIGCONT)
    peer.until(lambda: "lost in transport" in report("input")["message"], camera.shoot)
    assert "fastdds_shared_memory.xml" in report("input")["message"]
    assert float(report("input")["rgb_lost_hz"]) > 0
    peer.until(lambda: "lost in transport" not in report("input")["message"], camera.shoot)
