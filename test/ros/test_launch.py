import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.skipif(
    not (shutil.which("ros2") and find_spec("launch_ros")), reason="needs `ros2 launch`"
)
LAUNCH = ["ros2", "launch", "smtl_perception", "perception.launch.py"]
# The tool's daemon would outlive the test.
DIRECT = "--no-daemon --spin-time 3"


@pytest.fixture(autouse=True)
def _logs(monkeypatch, tmp_path):
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))


@contextmanager
def launched(*arguments):
    with subprocess.Popen([*LAUNCH, *arguments], env=os.environ) as launch:
        try:
            yield
        finally:
            launch.send_signal(signal.SIGINT)
    assert launch.returncode == 0


@pytest.mark.parametrize("tasks_in_file", [False, True])
def test_ros2_launch_starts_the_node(peer, packs, table_view, tmp_path, tasks_in_file):
    from smtl_perception.msg import Label

    arguments = [f"namespace:={peer.namespace}", "rgb:=eye", f"params_file:={tmp_path}/node.yaml"]
    arguments += [] if tasks_in_file else [f"tasks:={packs}/place.safetensors,{packs}/scene.safetensors"]
    tasks = packs if tasks_in_file else "overridden"
    (tmp_path / "node.yaml").write_text(f"/**:\n  ros__parameters:\n    tasks: ['{tasks}']\n")
    with launched(*arguments):
        peer.camera(table_view[0], topics=("eye", "depth")).answer(peer.collect(Label, "perception/place"))


def test_the_node_answers_the_ros2_tool(peer, packs, table_view):
    from smtl_perception.msg import Label

    camera = peer.camera(table_view[0], topics=("/oak/rgb/image_raw", "/oak/stereo/image_raw"))
    node = f"{peer.namespace}/left"

    def ros2(words, *more):
        with ThreadPoolExecutor(1) as thread:
            command = ["ros2", *words.split(), *more]
            done = thread.submit(subprocess.check_output, command, text=True, timeout=50)
            peer.until(done.done, lambda: words.startswith("topic") and camera.shoot())
        return done.result()

    with launched(
        f"namespace:={peer.namespace}", "name:=left", "camera:=oak", f"tasks:={packs}", "use_sim_time:=true"
    ):
        camera.answer(peer.collect(Label, "left/scene"))
        assert "kind: scene" in ros2(f"topic echo {DIRECT} --once {node}/scene")
        assert "successful" in ros2(f"param set {DIRECT} {node} task.place.max_rate_hz 2")
        assert "max_rate_hz: 2" in ros2(f"param dump {DIRECT} {node}")
        unload = f"service call {node}/unload_task smtl_perception/srv/UnloadTask"
        assert "success=True" in ros2(unload, "{task: place}")
        assert "available=['place']" in ros2(f"service call {node}/list_tasks smtl_perception/srv/ListTasks")
        assert "successful" in ros2(f"lifecycle set {DIRECT} {node} deactivate")
        assert ros2(f"lifecycle get {DIRECT} {node}").startswith("inactive")


def test_a_node_that_cannot_start_fails_the_launch(ros):
    done = subprocess.run(
        [*LAUNCH, "camera:=kinect"], capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 1
    assert "camera is 'kinect'. Give one of none, realsense" in done.stdout
