"""Real rclpy and DDS, between processes, on loopback."""

import sys
import time
from contextlib import ExitStack
from importlib.util import find_spec
from uuid import uuid4

import pytest

from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.ros.loopback import on_loopback

PATIENCE_S = 60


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


class Peer:
    """The test's own node, in a namespace that nothing else uses."""

    def __init__(self, context):
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.node import Node

        self.namespace = f"/test_{uuid4().hex[:8]}"
        self.node = Node("peer", namespace=self.namespace, context=context)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(self.node)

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


@pytest.fixture
def peer(ros):
    from smtl_perception.ros.context import ros_context

    with ros_context(["--ros-args", "--disable-external-lib-logs"]) as context:
        peer = Peer(context)
        yield peer
        peer.executor.shutdown()
        peer.node.destroy_node()


@pytest.fixture
def start_node(peer, packs):
    from smtl_perception.ros.process import NodeProcess

    def start(*ros_arguments, **parameters):
        node = NodeProcess({"tasks": [packs]} | parameters, ["-r", f"__ns:={peer.namespace}", *ros_arguments])
        stack.callback(lambda: print(node.log))
        stack.callback(node.close)
        return node

    with ExitStack() as stack:
        yield start
