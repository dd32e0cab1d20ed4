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
def launched(*arguments, command=LAUNCH, folder=None):
    with subprocess.Popen([*command, *arguments], env=os.environ, cwd=folder) as launch:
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

    camera = peer.camera(table_view[0], topics=("/oak/rgb/image_rect", "/oak/stereo/image_raw"))
    node = f"{peer.namespace}/left"

    def ros2(words, *more):
        with ThreadPoolExecutor(1) as thread:
            command = ["ros2", *words.split(), *more]
            done = thread.submit(subprocess.check_output, command, text=True, timeout=50)
            peer.until(done.done, lambda: words.startswith("topic") and camera.shoot())
        return done.result()

    with launched(
        f"namespace:={peer.namespace}",
        "name:=left",
        "camera:=oak",
        f"tasks:={packs}",
        "use_sim_time:=true",
        "depth_unit_m:=1",
        "camera_roll_deg:=-3.5",
        "body_frame:=no",
        "rectified:=auto",
    ):
        camera.answer(peer.collect(Label, "left/scene"))
        assert "kind: scene" in ros2(f"topic echo {DIRECT} --once {node}/scene")
        assert "successful" in ros2(f"param set {DIRECT} {node} task.place.max_rate_hz 2")
        dump = ros2(f"param dump {DIRECT} {node}")
        for line in "max_rate_hz: 2", "depth_unit_m: 1.0", "camera_roll_deg: -3.5", "body_frame: false":
            assert line in dump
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


@pytest.mark.parametrize(("tasks", "folder"), [("[packs]", "packs"), ("1e3", "1e3")])
def test_tasks_stay_text_and_override_the_nodes_own_section(peer, packs, tmp_path, tasks, folder):
    (tmp_path / folder).mkdir()
    shutil.copy(packs / "place.safetensors", tmp_path / folder / "mine.safetensors")
    sections = {"/**": "threads: 1", f"{peer.namespace}/perception": "tasks: [gone]"}
    (tmp_path / "007").write_text(
        "".join(f"{k}:\n  ros__parameters:\n    {v}\n" for k, v in sections.items())
    )
    with launched(f"namespace:={peer.namespace}", f"tasks:={tasks}", "params_file:=007", folder=tmp_path):
        peer.until(lambda: peer.node.count_publishers("perception/mine"))


@pytest.mark.parametrize("order", [1, -1])
def test_an_include_neither_takes_nor_sets_a_drivers_arguments(peer, packs, tmp_path, order):
    defaults = {"name": "oak", "params_file": "oak.yaml", "autostart": "false", "use_sim_time": "false"}
    declared = "".join(f'<arg name="{name}" default="{value}"/>' for name, value in defaults.items())
    seen = "_".join(f"$(var {name})" for name in defaults)
    (tmp_path / "driver.launch.xml").write_text(
        f'<launch>{declared}<executable cmd="touch {seen}"/></launch>'
    )
    ours = "$(find-pkg-share smtl_perception)/launch/perception.launch.py"
    includes = [
        f'<include file="{tmp_path}/driver.launch.xml"/>',
        f'<include file="{ours}"><arg name="tasks" value="{packs}/place.safetensors"/></include>',
    ]
    body = "".join(includes[::order])
    robot = tmp_path / "robot.launch.xml"
    robot.write_text(f'<launch><push-ros-namespace namespace="{peer.namespace}"/>{body}</launch>')
    with launched(command=["ros2", "launch", robot], folder=tmp_path):
        peer.until(lambda: peer.node.count_publishers("perception/place"))
        peer.until((tmp_path / "_".join(defaults.values())).exists)
