"""What `colcon test` runs: the installed commands, on the demo's drive.

ROS's own Python may run this file, so it needs no library but pytest.
"""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from smtl_perception.ros.playback.loopback import loopback_environment

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "smtl_perception" / "demo"


def run(folder, *command):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    program = shutil.which(command[0], path=path)
    assert program, f"{command[0]} is not installed"
    environment = os.environ | loopback_environment() | {"ROS_LOG_DIR": str(folder)}
    subprocess.run([program, *command[1:]], cwd=folder, env=environment, check=True)


def answers(file):
    return [json.loads(line)["tasks"] for line in file.read_text().splitlines()]


@pytest.fixture(scope="module")
def predicted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("predicted")
    run(folder, "smtl", "predict", DEMO / "evening", "--tasks", DEMO / "packs", "--out", "answers.jsonl")
    return answers(folder / "answers.jsonl")


def test_the_built_in_tasks_answer(tmp_path):
    run(tmp_path, "smtl", "predict", ROOT / "docs" / "demo.jpg", "--out", "answers.jsonl")
    (tasks,) = answers(tmp_path / "answers.jsonl")
    assert tasks["scene"]["label"]
    assert tasks["objects"]["objects"][0]["label"]


def test_this_processor_names_the_demos_rooms(predicted):
    truths = map(json.loads, (DEMO / "truth.jsonl").read_text().splitlines())
    right = [x["place"]["label"] == truth["place"] for x, truth in zip(predicted, truths, strict=True)]
    assert sum(right) > 0.7 * len(right)


@pytest.mark.skipif(not (shutil.which("ros2") and find_spec("launch_ros")), reason="needs `ros2 launch`")
def test_the_launched_node_answers_as_predict_does(predicted, tmp_path):
    arguments = f"source:={DEMO / 'evening'}", f"tasks:={DEMO / 'packs'}", "out:=answers.jsonl"
    run(tmp_path, "ros2", "launch", "smtl_perception", "replay.launch.py", *arguments)
    assert answers(tmp_path / "answers.jsonl") == predicted
