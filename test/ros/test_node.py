import os
import shutil
import signal
import subprocess
import time
from array import array
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest

if find_spec("rclpy") is None:
    pytest.skip("ROS 2 is not installed", allow_module_level=True)

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, Image

from smtl_perception.camera.decoding import DEPTH_PREFIX
from smtl_perception.camera.messages import CAMERA_INFO
from smtl_perception.msg import Label, Objects
from smtl_perception.ros.cameras import TopicSource
from smtl_perception.ros.input.subscription import InputSubscription
from smtl_perception.srv import ListTasks, LoadTask, UnloadTask


@pytest.fixture
def frame(table_view):
    return table_view[0]


def compressed(header, image_format, suffix, pixels, prefix=b""):
    content = prefix + cv2.imencode(suffix, pixels)[1].tobytes()
    return CompressedImage(header=header, format=image_format, data=array("B", content))


def listed(peer):
    return {task.name: task for task in peer.call(ListTasks, "perception/list_tasks").tasks}


@pytest.mark.parametrize("qos", [10, qos_profile_sensor_data], ids=["reliable", "best effort"])
def test_every_task_answers_a_camera_of_either_reliability(running, frame, qos):
    peer, node = running.peer, running.node
    camera = peer.camera(frame, qos)
    for task, message_type in ("objects", Objects), ("rotation", Objects), ("scene", Label), ("place", Label):
        messages = peer.collect(message_type, f"perception/{task}")
        answer = camera.answer(messages)
        assert (answer.kind, answer.header.frame_id, answer.header.stamp.nanosec) == (task, "eye", 123456789)
        assert len({message.header.stamp.sec for message in messages}) == len(messages)
    (subscription,) = peer.node.get_subscriptions_info_by_topic(f"{peer.namespace}/rgb")
    assert (subscription.qos_profile.reliability == ReliabilityPolicy.RELIABLE) == (qos == 10)
    assert "rotation (rotation)" in node.log
    assert "libtorch" not in Path(f"/proc/{node.process.pid}/maps").read_text()


def test_the_same_picture_gives_the_same_answer_however_it_is_sent(running, frame):
    peer, depth_mm = running.peer, np.rint(frame.depth_m * 1000).astype(np.uint16)
    scenes, camera = peer.collect(Label, "perception/scene"), peer.camera(frame)

    def answer(publishers, make):
        def shoot():
            peer.frames_sent += 1
            for publisher, message in zip(publishers, make(), strict=True):
                publisher.publish(message)

        peer.until(lambda: camera.answer(scenes, shoot).status != Label.NO_DATA)
        return scenes[-1].probabilities

    def turned_round():
        depth = camera.image(depth_mm.byteswap(), "mono16")
        colour = camera.image(np.pad(frame.rgb[..., ::-1], ((0, 0), (0, 3), (0, 1))), "bgra8")
        depth.is_bigendian, colour.width = 1, frame.size[0]
        return depth, colour

    def packed():
        header = camera.image(depth_mm, "16UC1").header
        return (
            compressed(header, "16UC1; compressedDepth png", ".png", depth_mm, DEPTH_PREFIX.pack(0, 0, 0)),
            compressed(header, "rgb8; png compressed bgr8", ".png", frame.rgb[..., ::-1]),
        )

    raw = camera.depth, camera.rgb
    plain = answer(raw, lambda: (camera.image(depth_mm, "16UC1"), camera.image(frame.rgb, "rgb8")))
    assert answer(raw, turned_round) == plain
    for publisher in raw:
        peer.node.destroy_publisher(publisher)
    topics = "depth/compressedDepth", "rgb/compressed"
    assert (
        answer([peer.node.create_publisher(CompressedImage, topic, 10) for topic in topics], packed) == plain
    )


def test_bad_input_is_explained_once_and_outlived(running, frame):
    peer, node = running.peer, running.node
    camera, report = peer.camera(frame), peer.diagnostics()
    objects, lights = peer.collect(Objects, "perception/objects"), peer.collect(Label, "perception/light")
    peer.until(lambda: camera.answer(objects).status == Objects.KNOWN)

    for _ in range(3):
        peer.until(lambda: "'hsv8' is not a colour encoding" in node.log, lambda: camera.shoot("hsv8"))
        camera.shoot("hsv8")
        camera.answer(lights)
    assert node.log.count("'hsv8'") == 1

    def shoot_broken():
        peer.frames_sent += 1
        camera.rgb.publish(serialize_message(camera.image(frame.rgb, "rgb8"))[:100])

    peer.until(lambda: "Image message is cut off" in report("processing")["message"], shoot_broken)
    assert int(report("processing")["dropped_broken"]) > 1

    for how, reason in (
        ({"depth": "64FC1"}, "'64FC1' is not a depth encoding"),
        ({"depth": None}, "depth has 1 reliable publisher(s), but nothing arrives"),
        ({"depth_offset_s": -500}, "never pair"),
    ):
        assert camera.answer(objects, **how).status == Objects.NO_DATA
        assert camera.answer(lights, **how).status != Label.NO_DATA
        peer.until(lambda reason=reason: reason in node.log, lambda how=how: camera.shoot(**how))

    peer.frames_sent = 0  # The clock jumps back.
    peer.until(lambda: camera.answer(objects).status == Objects.KNOWN)

    peer.node.destroy_publisher(camera.depth)
    jpeg = peer.node.create_publisher(CompressedImage, "depth/compressed", 10)
    peer.until(
        lambda: "Use the compressedDepth transport" in node.log,
        lambda: jpeg.publish(compressed(camera.shoot(depth=None), "jpeg", ".jpg", frame.rgb[..., 0])),
    )


def test_the_status_tells_nothing_there_from_could_not_tell(running, frame):
    camera, objects = running.peer.camera(frame), running.peer.collect(Objects, "perception/objects")
    camera.calibrate()
    running.peer.until(lambda: any(found.has_position for found in camera.answer(objects).objects))
    assert objects[-1].boxes == "depth"
    bare_wall = np.random.default_rng(0).integers(120, 130, frame.rgb.shape, np.uint8)
    camera.frame = replace(frame, rgb=bare_wall, depth_m=np.ones_like(frame.depth_m))
    assert (camera.answer(objects).status, objects[-1].objects) == (Objects.KNOWN, [])
    camera.frame = replace(frame, depth_m=np.resize(np.float32([np.nan, np.inf, 0]), frame.depth_m.shape))
    assert (camera.answer(objects).status, objects[-1].objects) == (Objects.NO_DATA, [])


def test_the_diagnostics_say_what_runs_and_how_it_fares(running, frame):
    peer = running.peer
    camera, report = peer.camera(frame), peer.diagnostics()
    camera.calibrate()
    peer.until(
        lambda: report("input")["level"] == 0 and float(report("processing")["answer_rate_hz"]), camera.shoot
    )
    inputs, processing, tasks = map(report, ("input", "processing", "tasks"))
    assert min(float(inputs[f"{name}_rate_hz"]) for name in ("rgb", "depth", "paired")) > 0
    assert (inputs["rgb_topic"], inputs["pairing_offset_ms"]) == (f"{peer.namespace}/rgb", "0.0")
    assert 0 < float(processing["frame_time_ms"]) <= float(processing["latency_max_ms"])
    assert set(tasks["tasks"].split(", ")) == {"light", "objects", "place", "rotation", "scene"}
    names = ["active.precision", "active.provider"]
    active = [
        value.string_value
        for value in peer.call(GetParameters, "perception/get_parameters", names=names).values
    ]
    assert active == [tasks["precision"], tasks["provider"]]
    assert tasks["provider"] in running.node.log

    def processor_time_s():
        fields = Path(f"/proc/{running.node.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    before_s, start_s = processor_time_s(), time.monotonic()
    peer.until(lambda: report("input")["level"] == 2)
    assert "No answers" in report("input")["message"]
    assert processor_time_s() - before_s < (time.monotonic() - start_s) / 4, "an idle thread spins"


def test_parameters_are_checked_before_they_apply(running, frame):
    peer = running.peer
    camera, lights = peer.camera(frame), peer.collect(Label, "perception/light")
    scenes = peer.collect(Label, "perception/scene")
    for name, value, reason in (
        ("reliability", "sure", "Give one of auto, reliable"),
        ("pairing_slop_s", 5.0, "out of range"),
        ("task.light.max_rate_hz", "fast", "Give a number from 0 to 1000"),
        ("task.light.rate_hz", 1.0, "Did you mean task.light.max_rate_hz?"),
        ("task..max_rate_hz", 1.0, "There is no parameter"),
        ("threads", 1, "read when the node is configured"),
        ("active.tasks", ["x"], "only reports"),
    ):
        assert reason in peer.set(name, value)
    assert not peer.set("threads", 2)
    assert "no parameter 'treads'. Did you mean threads?" in running.node.log
    (described,) = peer.call(
        DescribeParameters, "perception/describe_parameters", names=["threads"]
    ).descriptors
    assert (described.integer_range[0].to_value, bool(described.description)) == (256, True)

    assert not peer.set("wrong_points", -3)
    assert listed(peer)["place"].abstain_below == 0.75
    assert not peer.set("task.light.abstain_below", 1.0)
    assert camera.answer(lights).status == Label.ABSTAIN
    camera.answer(scenes)
    assert not peer.set("task.light.max_rate_hz", 0.2)  # The stamps are a second apart.
    first = 1001 + peer.frames_sent
    peer.until(lambda: lights[-1].header.stamp.sec > first + 10, lambda: camera.answer(scenes))
    stamps = [m.header.stamp.sec for m in lights if m.header.stamp.sec >= first]
    assert min(np.diff(stamps)) >= 5
    for name, value in (
        ("wrong_points", -0.5),
        ("task.light.abstain_below", -1),
        ("task.light.max_rate_hz", 0),
    ):
        assert not peer.set(name, value)
    assert camera.answer(lights).status != Label.NO_DATA


def test_a_swap_costs_no_frame_and_changes_no_other_answer(running, frame):
    peer, folder = running.peer, running.folder
    camera, scenes = peer.camera(frame), peer.collect(Label, "perception/scene")
    peer.until(lambda: camera.answer(scenes).status != Label.NO_DATA)
    before = scenes[-1].probabilities

    def step():
        """One frame at a time, so that a slow machine skips none."""
        stamp = camera.shoot().stamp
        peer.until(lambda: scenes[-1].header.stamp == stamp)
        assert scenes[-1].status == Label.NO_DATA or scenes[-1].probabilities == before

    shutil.copy(folder / "light.safetensors", folder / "later.safetensors")
    later = peer.collect(Label, "perception/later")
    peer.until(lambda: later, step)
    assert later[-1].status == Label.ABSTAIN, "its threshold was set before it was loaded"

    client = peer.node.create_client(LoadTask, "perception/load_task")
    peer.until(client.service_is_ready)
    call = client.call_async(LoadTask.Request(pack="rotation"))
    peer.until(call.done, step)
    assert (call.result().success, call.result().task) == (True, "rotation")

    (folder / "later.safetensors").write_bytes(b"not a pack")
    for request, reason in ("later", "is not a pack"), ("../later", "not a pack in the task folders"):
        response = peer.call(LoadTask, "perception/load_task", pack=request)
        assert (response.success, reason in response.message) == (False, True)
    camera.answer(later)

    assert peer.call(UnloadTask, "perception/unload_task", task="later").success
    assert "later" not in listed(peer)
    assert "No task 'later'" in peer.call(UnloadTask, "perception/unload_task", task="later").message
    peer.until(lambda: not peer.node.count_publishers(f"{peer.namespace}/perception/later"), step)
    (folder / "later.safetensors").unlink()


def test_the_lifecycle_works_for_a_second_node_on_the_same_camera(running, frame, colour_only_pack, tmp_path):
    from smtl_perception.ros.playback.process import NodeProcess

    peer = running.peer
    camera, lights = peer.camera(frame), peer.collect(Label, "second/light")

    def change(label="", number=0):
        response = peer.call(
            ChangeState, "second/change_state", transition=Transition(id=number, label=label)
        )
        return response.success, peer.call(GetState, "second/get_state").current_state.label

    arguments = ["-r", f"__ns:={peer.namespace}", "-r", "__node:=second"]
    node = NodeProcess({"tasks": "nowhere", "autostart": False}, arguments)
    try:
        assert change("configure") == (False, "unconfigured")
        assert "nowhere: there is no such pack" in node.log
        assert "not configured" in peer.call(LoadTask, "second/load_task", pack="light").message
        assert not peer.set("tasks", str(tmp_path), "second")
        assert change("configure") == (True, "inactive")
        assert change("activate") == (True, "active")
        assert change(number=Transition.TRANSITION_ACTIVATE) == (False, "active")
        shutil.copy(colour_only_pack, tmp_path)
        camera.answer(lights)
        camera.answer(peer.collect(Label, "perception/light"))

        assert change("deactivate") == (True, "inactive")
        peer.until(lambda: camera.rgb.get_subscription_count() == 1)
        assert change("cleanup") == (True, "unconfigured")
        peer.until(lambda: not peer.node.count_publishers(f"{peer.namespace}/second/light"))
        assert not peer.set("precision", "fp32", "second")
        assert [change("configure"), change("activate")] == [(True, "inactive"), (True, "active")]
        camera.answer(lights)
        assert "light (scene) in fp32" in node.log
        assert change("shutdown") == (True, "finalized")
    finally:
        node.close()
        print(node.log)
    assert (node.process.returncode, "Traceback" in node.log) == (0, False)


def test_a_cameras_topics_and_a_remapped_name_are_followed(peer, start_node, frame, colour_only_pack):
    node = start_node("-r", "rgb:=eye/image", tasks=[colour_only_pack], camera="realsense")
    image = compressed(Image().header, "jpeg", ".jpg", frame.rgb[..., ::-1])
    lights = peer.collect(Label, "perception/light")
    for topic in "eye/image/compressed", "eye/image":
        publisher = peer.node.create_publisher(CompressedImage, topic, 10)
        lights.clear()
        peer.until(lambda: len(lights) > 2 and "are zero" in node.log, lambda p=publisher: p.publish(image))
        peer.node.destroy_publisher(publisher)


def test_silence_is_explained_even_while_simulated_time_stands_still(peer, start_node, frame):
    peer.camera(frame, qos_profile_sensor_data)
    node = start_node("-r", "rgb:=rbg", tasks="", reliability="reliable", use_sim_time=True)
    peer.until(lambda: "rbg has no publisher" in node.log and "QoS do not match" in node.log)
    assert f"These are published: {peer.namespace}/rgb" in node.log
    assert {name: task.pack for name, task in listed(peer).items()} == {"objects": "", "scene": ""}
    assert not peer.set("camera", "realsense")
    peer.until(lambda: "align_depth.enable:=true" in peer.diagnostics()("input")["message"])


def test_a_silent_calibration_is_offered_only_calibration_topics(peer, frame):
    peer.camera(frame).calibrate()
    silent = InputSubscription(peer.node, "camera_info", [TopicSource("info", CAMERA_INFO)], "auto", print)
    offered = peer.until(lambda: [x for x in silent.state().similar_topics if x.startswith(peer.namespace)])
    assert offered == [f"{peer.namespace}/camera_info"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_end_a_busy_node_cleanly(peer, start_node, frame, colour_only_pack, number):
    node, camera = start_node(tasks=[colour_only_pack]), peer.camera(frame)
    camera.answer(peer.collect(Label, "perception/light"))
    # A terminal and `ros2 launch` each send one.
    peer.until(
        lambda: node.process.poll() is not None, lambda: (camera.shoot(), node.process.send_signal(number))
    )
    assert node.process.returncode == 0
    assert "Traceback" not in node.log


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["-p", "tasks:=broken.safetensors"], "broken.safetensors"),
        (["-p", "tasks:=x", "-p", "threads:=many"], "threads is 'many'"),
        (["-p", "tasks:=[]"], "empty list"),
        (["--no-such-option"], "--no-such-option"),
    ],
)
def test_a_bad_start_is_one_message_and_a_failure(ros, smtl, tmp_path, arguments, reason):
    (tmp_path / "broken.safetensors").write_bytes(b"cut off")
    command = [*smtl, "node", "--ros-args", "--disable-external-lib-logs", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 1
    assert reason in done.stderr
    assert "Traceback" not in done.stderr
