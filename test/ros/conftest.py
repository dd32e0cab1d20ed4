"""Real rclpy and DDS, between processes, on loopback."""

import os
import shutil
import sys
import time
from array import array
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from types import SimpleNamespace
from uuid import uuid4

import cv2
import pytest

from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.ros.playback.loopback import on_loopback

PATIENCE_S = 60
# Humble always checks the type of a message's fields. Later releases read this on importing the message.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"


@pytest.fixture(scope="session")
def ros():
    """Skip only where ROS is absent: a broken install must fail."""
    if find_spec("rclpy") is None:
        pytest.skip("ROS 2 is not installed")
    with on_loopback():
        yield


@pytest.fixture(scope="session")
def smtl():
    return [sys.executable, "-c", "from smtl_perception.cli.app import main; main()"]


@pytest.fixture(scope="session")
def drive(flat):
    """A few consecutive frames of the rendered flat, with depth and calibration."""
    return read_dataset(flat / "places")[:8]


@pytest.fixture(scope="session")
def colour_only_pack(drive, tmp_path_factory):
    from smtl_perception.training.job import train
    from smtl_perception.training.options import Options

    folder = tmp_path_factory.mktemp("light")
    for label, divisor in ("day", 1), ("night", 4):
        (folder / label).mkdir()
        for index, sample in enumerate(drive):
            cv2.imwrite(str(folder / label / f"{index}.jpg"), sample.load().rgb // divisor)
    pack = train("scene", folder, Options(method="head", size=64))
    (folder / "light.safetensors").write_bytes(pack.to_bytes())
    return folder / "light.safetensors"


class Camera:
    """Publishes one frame again and again, with a stamp that counts its peer's frames_sent."""

    def __init__(self, peer, frame, qos=10, topics=("rgb", "depth")):
        from sensor_msgs.msg import Image

        self.peer, self.frame, self.frame_id = peer, frame, "eye"
        self.rgb, self.depth = (peer.node.create_publisher(Image, name, qos) for name in topics)

    def image(self, pixels, encoding, offset_s=0):
        height, width = pixels.shape[:2]
        image = self.rgb.msg_type(height=height, width=width, step=pixels[0].nbytes, encoding=encoding)
        image.data = array("B", pixels.tobytes())
        image.header.frame_id, image.header.stamp.nanosec = self.frame_id, 123456789
        image.header.stamp.sec = 1000 + self.peer.frames_sent + offset_s
        return image

    def shoot(self, colour="rgb8", depth="32FC1", depth_offset_s=0):
        self.peer.frames_sent += 1
        if depth:
            self.depth.publish(self.image(self.frame.depth_m, depth, depth_offset_s))
        self.rgb.publish(image := self.image(self.frame.rgb, colour))
        return image.header

    def answer(self, messages, shoot=None, **how):
        """Shoot until a frame that was shot this way is answered."""
        before = 1000 + self.peer.frames_sent
        self.peer.until(
            lambda: messages and before < messages[-1].header.stamp.sec <= 1000 + self.peer.frames_sent,
            shoot or (lambda: self.shoot(**how)),
        )
        return messages[-1]

    def calibrate(self):
        """Send the calibration once, latched."""
        from rclpy.qos import DurabilityPolicy, QoSProfile
        from sensor_msgs.msg import CameraInfo

        fx, fy, cx, cy = self.frame.intrinsics
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        publisher = self.peer.node.create_publisher(CameraInfo, "camera_info", latched)
        publisher.publish(CameraInfo(k=[fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0]))


class Peer:
    """The test's own node, in a namespace that nothing else uses."""

    def __init__(self, context):
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.node import Node

        self.namespace = f"/test_{uuid4().hex[:8]}"
        self.node = Node("peer", namespace=self.namespace, context=context)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(self.node)
        self.frames_sent = 0

    def camera(self, frame, qos=10, topics=("rgb", "depth")):
        return Camera(self, frame, qos, topics)

    def call(self, service_type, name, **request):
        client = self.node.create_client(service_type, name)
        self.until(client.service_is_ready)
        call = client.call_async(service_type.Request(**request))
        self.executor.spin_until_future_complete(call, PATIENCE_S)
        self.node.destroy_client(client)
        return call.result()

    def set(self, name, value, node="perception"):
        """Set a parameter, and return the reason for a refusal."""
        from rcl_interfaces.srv import SetParameters
        from rclpy.parameter import Parameter

        parameters = [Parameter(name, value=value).to_parameter_msg()]
        (result,) = self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results
        assert result.successful != bool(result.reason)
        return result.reason

    def diagnostics(self, node="perception"):
        """Return a function from a part's name to its latest level, message and values."""
        from diagnostic_msgs.msg import DiagnosticArray

        messages = self.collect(DiagnosticArray, "/diagnostics")

        def latest(part):
            name = f"{self.namespace[1:]}/{node}: {part}"
            status = self.until(lambda: [s for m in messages for s in m.status if s.name == name])[-1]
            return {"level": status.level[0], "message": status.message} | {
                v.key: v.value for v in status.values
            }

        return latest

    def collect(self, message_type, topic):
        messages = []
        self.node.create_subscription(message_type, topic, messages.append, 200)
        return messages

    def until(self, condition, each_time=lambda: None):
        deadline = time.monotonic() + PATIENCE_S
        while not (outcome := condition()):
            assert time.monotonic() < deadline, "gave up waiting"
            each_time()
            pause = time.monotonic() + 0.05
            while time.monotonic() < pause:
                self.executor.spin_once(0.01)
        return outcome


@contextmanager
def new_peer():
    from smtl_perception.ros.context import ros_context

    with ros_context(["--ros-args", "--disable-external-lib-logs"]) as context:
        peer = Peer(context)
        yield peer
        peer.executor.shutdown()
        peer.node.destroy_node()


@pytest.fixture
def peer(ros):
    with new_peer() as peer:
        yield peer


@pytest.fixture(scope="session")
def shared_node(ros, packs, colour_only_pack, tmp_path_factory):
    from smtl_perception.ros.playback.process import NodeProcess

    folder = tmp_path_factory.mktemp("shared") / "tasks"
    shutil.copytree(packs, folder)
    shutil.copy(colour_only_pack, folder)
    with new_peer() as peer:
        parameters = {"tasks": [folder], "task.later.abstain_below": 1, "treads": 1}
        node = NodeProcess(parameters, ["-r", f"__ns:={peer.namespace}"])
        yield SimpleNamespace(peer=peer, node=node, folder=folder)
        node.close()


@pytest.fixture
def running(shared_node):
    """One node for many tests, with the demo's four tasks and `light`. Leave it as it was found."""
    node = shared_node.peer.node
    publishers = list(node.publishers)
    yield shared_node
    print(shared_node.node.log)
    for publisher in set(node.publishers) - set(publishers):
        node.destroy_publisher(publisher)
    for subscription in list(node.subscriptions):
        node.destroy_subscription(subscription)
    assert "Traceback" not in shared_node.node.log


@pytest.fixture
def start_node(peer, packs):
    from smtl_perception.ros.playback.process import NodeProcess

    def start(*ros_arguments, **parameters):
        node = NodeProcess({"tasks": [packs]} | parameters, ["-r", f"__ns:={peer.namespace}", *ros_arguments])
        stack.callback(lambda: print(node.log))
        stack.callback(node.close)
        return node

    with ExitStack() as stack:
        yield start
