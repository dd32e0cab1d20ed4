"""The tutorial of docs/guide/teach.md, against the real node, with rendered frames and without torch."""

import math
import re
import shlex
import signal
import subprocess
from array import array
from collections import defaultdict
from contextlib import ExitStack
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path

import pytest

if find_spec("rclpy") is None:
    pytest.skip("ROS 2 is not installed", allow_module_level=True)

from sensor_msgs.msg import CameraInfo, Image

from smtl_perception.camera.regions import overlap
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.sequences import by_frame
from smtl_perception.msg import Label, Objects
from smtl_perception.srv import Teach

PAGE = (Path(__file__).parents[3] / "docs/guide/teach.md").read_text(encoding="utf-8")
TUTORIAL = PAGE[PAGE.index("## Tutorial") : PAGE.index("## The command")]
COMMANDS = [shlex.split(line) for line in re.findall(r"^smtl (teach .*)$", TUTORIAL, re.MULTILINE)]
ROOMS = {"Kitchen": "Kitchen", "Living room": "LivingRoom", "Bedroom": "Bedroom"}


@pytest.fixture(scope="module")
def views(flat):
    """Each room's samples, and each object's where it is the one nearest to the middle."""
    found = defaultdict(list)
    for sample in read_dataset(flat / "places"):
        found[sample.label].append(sample)
    for rows in by_frame(read_dataset(flat / "objects")):
        sample = min(rows, key=lambda s: math.hypot(s.box[0] + s.box[2] - 320, s.box[1] + s.box[3] - 240))
        found[sample.label].append(sample)
    return found


class Robot:
    """A camera, the node, and a user's terminal."""

    def __init__(self, peer, smtl, folder, stack):
        self.peer, self.smtl, self.folder, self.stack, self.seconds = peer, smtl, folder, stack, 0
        self.outputs = [
            peer.node.create_publisher(message_type, f"{peer.namespace}/{topic}", 10)
            for message_type, topic in ((CameraInfo, "camera_info"), (Image, "depth"), (Image, "rgb"))
        ]
        self.client = peer.node.create_client(Teach, "perception/teach")

    def run(self, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = subprocess.Popen([*self.smtl, *arguments], cwd=self.folder, text=True, **pipes)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def teach(self, *arguments):
        return self.run(*arguments, "--node", f"{self.peer.namespace}/perception")

    def call(self, action, **fields):
        call = self.client.call_async(Teach.Request(action=action, **fields))
        while not call.done():
            self.peer.executor.spin_once(0.05)
        return call.result()

    def shoot(self, sample, depth=True):
        # So far apart that no answer is smoothed with the last.
        self.seconds += 100
        frame, (fx, fy, cx, cy) = sample.load(), sample.intrinsics
        size = dict(zip(("width", "height"), frame.size, strict=True))
        messages = [CameraInfo(k=[fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0], **size)] + [
            Image(encoding=encoding, step=pixels[0].nbytes, data=array("B", pixels.tobytes()), **size)
            for pixels, encoding in ((frame.depth_m, "32FC1"), (frame.rgb, "rgb8"))
        ]
        for output, message in list(zip(self.outputs, messages, strict=True))[:: 1 if depth else 2]:
            message.header.frame_id, message.header.stamp.sec = "eye", self.seconds
            output.publish(message)

    def answer(self, messages, sample):
        before = self.seconds
        self.peer.until(
            lambda: messages and messages[-1].header.stamp.sec > before, lambda: self.shoot(sample)
        )
        return messages[-1]

    def show(self, command, samples, stop):
        process, ahead = self.teach(*command), cycle(samples)
        assert "Teaching" in process.stdout.readline()
        self.peer.until(
            lambda: sum(self.call(Teach.Request.LIST).frames or [math.inf]) >= len(samples),
            lambda: self.shoot(next(ahead)),
        )
        stop(process)
        return ended(process)


def ended(process, status=0):
    process.wait(60)
    output = process.stdout.read()
    assert process.returncode == status, output
    return output


def enter(process):
    print(file=process.stdin, flush=True)


@pytest.fixture
def robot(peer, smtl_without, tmp_path):
    (tmp_path / "tasks").mkdir()
    with ExitStack() as stack:
        robot = Robot(peer, smtl_without("torch"), tmp_path, stack)
        node = robot.run("node", "--ros-args", "-p", "tasks:=tasks", "-r", f"__ns:={peer.namespace}")
        assert "no task yet" in next(line for line in node.stdout if "Running" in line)
        peer.until(robot.client.service_is_ready)
        yield robot
        node.terminate()
        assert "Traceback" not in ended(node)


def test_the_tutorial(robot, peer, views, tmp_path):
    *showings, again, listing, forgetting = COMMANDS
    rooms, things = peer.collect(Label, "perception/rooms"), peer.collect(Objects, "perception/things")
    assert len(showings) == 5
    for command, stop in zip(showings, cycle([enter, lambda p: p.send_signal(signal.SIGINT)]), strict=False):
        _, task, label, *_ = command
        samples = views[ROOMS.get(label, label)][:20:2]
        assert f"{task} has learned {label!r}" in robot.show(command, samples, stop)

    for label, rendered in ROOMS.items():
        answer = robot.answer(rooms, views[rendered][4])
        assert (answer.status, answer.label) == (Label.KNOWN, label)
    assert robot.answer(rooms, views["Study"][8]).status != Label.KNOWN

    def known(label):
        """Name the object in views that were not shown."""
        names = []
        for sample in views[label][1:12:2]:
            found = robot.answer(things, sample).objects
            names += [x.label for x in found if x.status == x.KNOWN and overlap(x.box, sample.box) > 0.5]
        return names

    for label in ("mug", "duck"):
        assert known(label).count(label) >= 4
    assert len(known("drill")) <= 1

    robot.show(again, views["Kitchen"][1::2], lambda _: None)
    assert re.findall(r"\d+ frames  (.*)", ended(robot.teach(*listing))) == sorted(ROOMS)
    kept = read_dataset(tmp_path / "tasks" / "rooms.taught")
    assert len({sample.group for sample in kept}) == 4
    assert all(sample.depth for sample in kept)

    ended(robot.teach(*forgetting))
    assert "duck" not in known("duck")
    assert "task is gone" in robot.call(Teach.Request.FORGET, task="things", label="mug").message
    assert sorted(path.name for path in (tmp_path / "tasks").iterdir()) == [
        "rooms.safetensors",
        "rooms.taught",
    ]

    def refusal(action, **fields):
        response = robot.call(action, **fields)
        assert not response.success
        return response.message

    assert "No task is being taught" in refusal(Teach.Request.STOP)
    assert "cannot name a task" in refusal(Teach.Request.START, task="../rooms", label="Hall")
    assert "seconds is nan" in refusal(Teach.Request.START, task="rooms", label="Hall", seconds=math.nan)
    assert robot.call(Teach.Request.START, task="rooms", label="Hall").success
    assert "Stop or cancel" in refusal(Teach.Request.START, task="rooms", label="Attic")
    assert "No frames arrived" in refusal(Teach.Request.STOP)
    assert robot.call(Teach.Request.START, task="rooms", label="Hall").success
    robot.answer(rooms, views["Study"][0])
    assert robot.call(Teach.Request.CANCEL).labels == sorted(ROOMS)

    assert robot.call(Teach.Request.START, task="objects", label="wall").success
    peer.until(
        lambda: robot.call(Teach.Request.LIST).frames[0], lambda: robot.shoot(views["Study"][0], False)
    )
    assert robot.call(Teach.Request.STOP).labels == ["wall"]
    colour_only = read_dataset(tmp_path / "tasks" / "objects.taught")
    assert {(sample.box, sample.depth) for sample in colour_only} == {((0, 0, 320, 240), None)}
