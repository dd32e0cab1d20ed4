import signal
import subprocess
from array import array
from importlib.util import find_spec
from pathlib import Path

import cv2
import pytest

if find_spec("rclpy") is None:
    pytest.skip("ROS 2 is not installed", allow_module_level=True)

from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image

from smtl_perception.msg import Label, Objects
from smtl_perception.training.job import train
from smtl_perception.training.options import Options


class Camera:
    """Publishes one frame again and again, with a stamp that counts the shots."""

    def __init__(self, peer, frame, qos=10):
        self.peer, self.frame, self.shots = peer, frame, 0
        self.rgb, self.depth = (peer.node.create_publisher(Image, name, qos) for name in ("rgb", "depth"))

    def image(self, pixels, encoding, offset_s=0):
        height, width = pixels.shape[:2]
        image = Image(height=height, width=width, step=pixels[0].nbytes, encoding=encoding)
        image.data = array("B", pixels.tobytes())
        image.header.frame_id, image.header.stamp.nanosec = "eye", 123456789
        image.header.stamp.sec = 1000 + self.shots + offset_s
        return image

    def shoot(self, colour="rgb8", depth="32FC1", depth_offset_s=0):
        self.shots += 1
        if depth:
            self.depth.publish(self.image(self.frame.depth_m, depth, depth_offset_s))
        self.rgb.publish(self.image(self.frame.rgb, colour))

    def answer(self, messages, **how):
        """Shoot until a frame that was shot this way is answered."""
        before = 1000 + self.shots
        self.peer.until(
            lambda: messages and messages[-1].header.stamp.sec > before, lambda: self.shoot(**how)
        )
        return messages[-1]


@pytest.fixture
def frame(drive):
    return drive[0].load()


@pytest.fixture(scope="module")
def colour_only_pack(drive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("light")
    for label, divisor in ("day", 1), ("night", 4):
        (folder / label).mkdir()
        for index, sample in enumerate(drive):
            cv2.imwrite(str(folder / label / f"{index}.jpg"), sample.load().rgb // divisor)
    pack = train("scene", folder, Options(method="head", size=64))
    (folder / "light.safetensors").write_bytes(pack.to_bytes())
    return folder / "light.safetensors"


@pytest.mark.parametrize("qos", [10, qos_profile_sensor_data], ids=["reliable", "best effort"])
def test_every_task_answers_a_camera_of_either_reliability(peer, start_node, frame, qos):
    node, camera = start_node(), Camera(peer, frame, qos)
    for task, message_type in ("objects", Objects), ("rotation", Objects), ("scene", Label), ("place", Label):
        messages = peer.collect(message_type, f"perception/{task}")
        answer = camera.answer(messages)
        assert (answer.kind, answer.header.frame_id, answer.header.stamp.nanosec) == (task, "eye", 123456789)
        assert len({message.header.stamp.sec for message in messages}) == len(messages)
    (subscription,) = peer.node.get_subscriptions_info_by_topic(f"{peer.namespace}/rgb")
    assert (subscription.qos_profile.reliability == ReliabilityPolicy.RELIABLE) == (qos == 10)
    assert "rotation (rotation)" in node.log
    assert " in int8 " in node.log or " in fp32 " in node.log
    assert "libtorch" not in Path(f"/proc/{node.process.pid}/maps").read_text()


def test_bad_input_is_explained_once_and_outlived(peer, start_node, frame, packs, colour_only_pack):
    node, camera = start_node(tasks=[packs / "objects.safetensors", colour_only_pack]), Camera(peer, frame)
    objects, lights = peer.collect(Objects, "perception/objects"), peer.collect(Label, "perception/light")
    peer.until(lambda: camera.answer(objects).status == Objects.KNOWN)

    for _ in range(3):
        peer.until(lambda: "'hsv8' is not a colour encoding" in node.log, lambda: camera.shoot("hsv8"))
        camera.shoot("hsv8")
        camera.answer(lights)
    assert node.log.count("'hsv8'") == 1

    for how, reason in (
        ({"depth": "64FC1"}, "'64FC1' is not a depth encoding"),
        ({"depth": None}, "depth has 1 reliable publisher(s), but nothing arrives"),
        ({"depth_offset_s": -500}, "never pair"),
    ):
        assert camera.answer(objects, **how).status == Objects.NO_DATA
        assert camera.answer(lights, **how).status != Label.NO_DATA
        peer.until(lambda reason=reason: reason in node.log, lambda how=how: camera.shoot(**how))

    camera.shots = 0  # The clock jumps back.
    objects.clear()
    peer.until(
        lambda: any(m.header.stamp.sec <= 1000 + camera.shots and m.status for m in objects), camera.shoot
    )


def test_the_compressed_suffix_follows_a_remapped_name(peer, start_node, frame, colour_only_pack):
    start_node("-r", "rgb:=eye/image", tasks=[colour_only_pack])
    publisher = peer.node.create_publisher(CompressedImage, "eye/image/compressed", 10)
    image = CompressedImage(format="jpeg", data=array("B", cv2.imencode(".jpg", frame.rgb)[1].tobytes()))
    lights = peer.collect(Label, "perception/light")
    peer.until(lambda: len(lights) > 2, lambda: publisher.publish(image))  # The stamps are all zero.
    assert lights[-1].label == "day"


def test_silence_is_explained_even_while_simulated_time_stands_still(peer, start_node, frame):
    Camera(peer, frame, qos_profile_sensor_data)
    node = start_node("-r", "rgb:=rbg", reliability="reliable", use_sim_time=True)
    peer.until(lambda: "rbg has no publisher" in node.log and "QoS do not match" in node.log)
    assert f"These are published: {peer.namespace}/rgb" in node.log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_end_a_busy_node_cleanly(peer, start_node, frame, number):
    node, camera = start_node(), Camera(peer, frame)
    camera.answer(peer.collect(Label, "perception/scene"))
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
        ([], "No tasks"),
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
