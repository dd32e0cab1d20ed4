import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import typer

from smtl_perception import SmtlError
from smtl_perception.cli.app import app
from smtl_perception.cli.job_nodes import command_line, options_of
from smtl_perception.model.pack import Pack

ROOT = Path(__file__).parents[2]
COMMANDS = typer.main.get_command(app).commands
TRAIN = COMMANDS["train"]
JOBS = {
    "train": [TRAIN],
    "replay": [COMMANDS["replay"]],
    "benchmark": [*COMMANDS["benchmark"].commands.values()],
}
GRID = "inputs: [rgb]\nsize: 32\ntasks: {rooms: {kind: scene, data: data}}\nmethods: {head: {recipe: fast}}\n"


@pytest.mark.parametrize("name", JOBS)
def test_a_launch_file_offers_every_option(name):
    listed = re.search(r'OPTIONS = "+([^"]+)', (ROOT / "launch" / f"{name}.launch.py").read_text())[1]
    options = {option for command in JOBS[name] for option in options_of(command)}
    assert sorted(listed.split()) == sorted(options | ({name} if len(JOBS[name]) > 1 else set()))


@pytest.mark.parametrize("value", [True, False, "true", "False"])
def test_every_switch_can_be_turned_on_and_off(value):
    switched = set()
    for command in (command for commands in JOBS.values() for command in commands):
        options = options_of(command)
        required = {name: "place" for name, option in options.items() if option.required}
        for name in (name for name, option in options.items() if isinstance(option.default, bool)):
            parsed = command.make_context("job", command_line(command, required | {name: value})).params
            assert parsed[options[name].name] is (str(value).lower() == "true"), name
            switched.add(name)
    assert switched >= {"accuracy", "force", "loop"}


def test_a_path_that_ros_read_as_a_number_is_refused():
    with pytest.raises(SmtlError, match="data is 7, not a path"):
        command_line(TRAIN, {"kind": "place", "data": 7, "out": "a"})


def test_a_path_may_begin_at_home():
    words = command_line(TRAIN, {"kind": "place", "data": "~/drive", "out": "a"})
    assert words[-1] == str(Path.home() / "drive")


@pytest.mark.parametrize(("exclude", "force"), [(["no", "a, b"], True), ("[no, 'a, b']", "True")])
def test_typed_values_and_a_launch_files_text_agree(exclude, force):
    values = {"kind": "place", "data": "-odd", "out": "a b.safetensors", "exclude": exclude, "force": force}
    parsed = TRAIN.make_context("train", command_line(TRAIN, values)).params
    assert (str(parsed["data"]), str(parsed["out"])) == ("-odd", "a b.safetensors")
    assert (list(parsed["exclude"]), parsed["force"]) == (["no", "a, b"], True)


def test_a_missing_parameter_is_named():
    with pytest.raises(SmtlError, match="parameter out is not set"):
        command_line(TRAIN, {"kind": "place", "data": "."})


@pytest.fixture
def run_node(peer):
    from smtl_perception.msg import JobProgress

    def run(name, **parameters):
        messages = peer.collect(JobProgress, f"{name}/progress")
        command = [
            sys.executable,
            ROOT / "scripts" / f"{name}_node",
            "--ros-args",
            "--disable-external-lib-logs",
        ]
        command += ["-r", f"__ns:={peer.namespace}"]
        command += [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            peer.until(lambda: process.poll() is not None)
            return process.returncode, process.stderr.read(), messages

    return run


def test_the_training_node_reports_progress_and_writes_the_pack(run_node, flat, tmp_path):
    out = tmp_path / "rooms.safetensors"
    status, _, messages = run_node(
        "train", kind="place", data=flat / "places", out=out, exclude="[Study]", seed=4
    )
    assert (status, messages[-1].state) == (0, messages[-1].SUCCEEDED)
    assert any(0 < message.done <= message.total for message in messages)
    header = Pack.read(out).header
    assert (header.labels, header.training.seed) == (("Bedroom", "Kitchen", "LivingRoom"), 4)


def test_the_benchmark_node_runs_a_grid(run_node, subset, tmp_path):
    subset("scenes", slice(None, None, 2))
    (tmp_path / "grid.yaml").write_text(GRID)
    status, _, messages = run_node(
        "benchmark", grid=tmp_path / "grid.yaml", data=tmp_path, out=tmp_path / "out"
    )
    assert (status, messages[-1].state) == (0, messages[-1].SUCCEEDED)
    assert (tmp_path / "out" / "report.html").is_file()


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [({}, "no such file"), ({"epoch": 3}, "no parameter 'epoch'"), ({"epochs": "many"}, "--epochs")],
)
def test_a_failed_job_is_one_message_and_a_failure(run_node, tmp_path, parameters, cause):
    status, errors, _ = run_node(
        "train", kind="place", data=tmp_path / "gone", out=tmp_path / "a.safetensors", **parameters
    )
    assert (status, len(errors.splitlines())) == (1, 1)
    assert cause in errors


@pytest.mark.skipif(not (shutil.which("ros2") and find_spec("launch_ros")), reason="needs `ros2 launch`")
def test_ros2_launch_ends_with_the_jobs_status(ros, subset, tmp_path):
    def launch(name, *arguments):
        command = ["ros2", "launch", "smtl_perception", f"{name}.launch.py", *arguments]
        return subprocess.run(
            command, env=os.environ | {"ROS_LOG_DIR": str(tmp_path)}, check=False
        ).returncode

    data, out = subset("scenes", slice(None, None, 2)), tmp_path / "rooms.safetensors"
    arguments = [
        "kind:=scene",
        f"data:={data}",
        f"out:={out}",
        "method:=head",
        "size:=32",
        "exclude:=[office]",
    ]
    assert launch("train", *arguments) == 0
    assert "office" not in Pack.read(out).header.labels
    assert launch("train", *arguments) == 1
    (tmp_path / "grid.yaml").write_text(GRID)
    assert (
        launch("benchmark", f"grid:={tmp_path}/grid.yaml", f"data:={tmp_path}", f"out:={tmp_path}/out") == 0
    )
