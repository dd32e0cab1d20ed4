"""Nothing that is shipped opens a socket that the user's settings had ruled out."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from smtl_perception.ros.playback.loopback import loopback_environment, profile_variables

PROFILE = Path(__file__).parents[3] / "config" / "fastdds_shared_memory.xml"
PROBE = """
import json, psutil, rclpy
rclpy.init(args=["probe", "--ros-args", "--disable-external-lib-logs"])
node = rclpy.create_node("probe")
process = psutil.Process()
addresses = sorted({connection.laddr.ip for connection in process.net_connections()})
segments = [m.size for m in process.memory_maps() if m.path.startswith("/dev/shm/fast")]
print(json.dumps([addresses, max(segments)]))
node.destroy_node()
rclpy.shutdown()
"""


def addresses_and_segment(variables, folder):
    command = [sys.executable, "-c", PROBE]
    printed = subprocess.check_output(command, env=os.environ | variables, cwd=folder)
    return json.loads(printed.splitlines()[-1])


def test_the_cameras_profile_enlarges_shared_memory_and_adds_no_network(ros, tmp_path):
    # Humble's ROS_LOCALHOST_ONLY turns the built-in transports off, but keeps a profile's own.
    assert [kind.text for kind in ElementTree.parse(PROFILE).iterfind(".//{*}type")] == ["SHM"]
    confined = {"FASTDDS_BUILTIN_TRANSPORTS": "SHM", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT"}
    addresses, segment = addresses_and_segment(profile_variables(PROFILE) | confined, tmp_path)
    assert addresses == []
    assert segment >= 32 << 20


@pytest.mark.parametrize("place", ["variable", "working folder"])
def test_the_demo_is_no_wider_than_a_users_own_profile(ros, tmp_path, monkeypatch, place):
    confining = Path(os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"]).read_text().replace("33554432", "8388608")
    for name in (*profile_variables(PROFILE), "ROS_AUTOMATIC_DISCOVERY_RANGE", "SKIP_DEFAULT_XML_FILE"):
        monkeypatch.delenv(name)
    own = tmp_path / ("own.xml" if place == "variable" else "DEFAULT_FASTRTPS_PROFILES.xml")
    own.write_text(confining.replace("large_", "own_").replace("loopback", "own").replace("this_", "own_"))
    if place == "variable":
        monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(own))
    monkeypatch.chdir(tmp_path)
    addresses, segment = addresses_and_segment(loopback_environment(), tmp_path)
    assert addresses == ["127.0.0.1"]
    assert segment >= 32 << 20, "the demo's own profile is the one in use"
