import os
import shutil
import signal
import subprocess
from importlib.util import find_spec

import pytest


@pytest.mark.skipif(not (shutil.which("ros2") and find_spec("launch_ros")), reason="needs `ros2 launch`")
@pytest.mark.parametrize("tasks_in_file", [False, True])
def test_ros2_launch_starts_the_node(peer, packs, tmp_path, tasks_in_file):
    from sensor_msgs.msg import Image

    from smtl_perception.msg import Label

    arguments = [f"namespace:={peer.namespace}", "rgb:=eye", f"params_file:={tmp_path}/node.yaml"]
    arguments += [] if tasks_in_file else [f"tasks:={packs}/place.safetensors,{packs}/scene.safetensors"]
    tasks = packs if tasks_in_file else "overridden"
    (tmp_path / "node.yaml").write_text(f"/**:\n  ros__parameters:\n    tasks: ['{tasks}']\n")
    camera, places = peer.node.create_publisher(Image, "eye", 10), peer.collect(Label, "perception/place")
    image = Image(height=48, width=64, step=64, encoding="mono8", data=bytes(range(256)) * 12)
    command = ["ros2", "launch", "smtl_perception", "perception.launch.py", *arguments]
    with subprocess.Popen(command, env=os.environ | {"ROS_LOG_DIR": str(tmp_path)}) as launch:
        try:
            peer.until(lambda: places, lambda: camera.publish(image))
        finally:
            launch.send_signal(signal.SIGINT)
    assert launch.returncode == 0
