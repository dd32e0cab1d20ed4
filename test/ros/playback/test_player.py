import os
import subprocess
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
import pytest

from smtl_perception.camera.decoding import decode_colour
from smtl_perception.datasets.bags.frames import read_frames
from smtl_perception.datasets.bags.writer import new_bag

NOISE = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)


@contextmanager
def running(command):
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def images(peer):
    from sensor_msgs.msg import Image

    return lambda topic: peer.collect(Image, topic)


def noise_bag(path, topic, frames):
    with new_bag(path) as bag:
        for index in range(frames):
            bag.raw(topic, index / 30, NOISE, "rgb8")
    return path


def test_every_raw_frame_arrives_from_the_first(peer, images, smtl, tmp_path):
    received = images("rgb")
    with running([*smtl, "play", noise_bag(tmp_path / "bag", f"{peer.namespace}/rgb", 20)]) as player:
        peer.until(lambda: len(received) == 20 and player.poll() is not None)
    assert player.returncode == 0
    assert np.array_equal(decode_colour(received[0]), NOISE)


def test_a_loop_runs_until_it_is_stopped(peer, images, smtl, tmp_path):
    received, bag = images("rgb"), noise_bag(tmp_path / "bag", f"{peer.namespace}/rgb", 2)
    with running([*smtl, "play", bag, "--loop", "--rate", "2"]) as player:
        peer.until(lambda: len(received) >= 5)
        player.terminate()
        assert "Traceback" not in player.communicate(timeout=60)[1]
    assert player.returncode == 0


def test_a_real_ros1_bag_is_played_as_ros2(peer, images, smtl, real_data):
    bag, topic = real_data / "rosbags/spot/raw.bag", "/spot/camera/hand_color/image"
    received = images(topic)
    with running([*smtl, "play", bag, "--loop"]):
        peer.until(lambda: received)
    assert np.array_equal(decode_colour(received[0]), next(read_frames(bag, topic, "")).rgb)


@pytest.mark.parametrize(("arguments", "reason"), [([], "does not exist"), (["--rate", "0"], "above 0")])
def test_bad_arguments_are_explained(ros, smtl, arguments, reason):
    done = subprocess.run([*smtl, "play", "missing", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert reason in done.stderr


@pytest.mark.parametrize(
    ("given", "segment_size"),
    [({}, "33554432"), ({"FASTDDS_BUILTIN_TRANSPORTS": "SHM"}, None)],
    ids=["by default", "own transports"],
)
def test_the_shipped_profile_is_used_unless_the_user_has_chosen(ros, monkeypatch, given, segment_size):
    from smtl_perception.ros.playback.player import prefer_shared_memory

    monkeypatch.setattr(os, "environ", dict(given))
    prefer_shared_memory()
    for name in "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE":
        profile = os.environ.get(name)
        assert (profile and ElementTree.parse(profile).findtext(".//{*}segment_size")) == segment_size
