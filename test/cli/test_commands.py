import json
import re
import subprocess

import pytest

from smtl_perception import Perception
from smtl_perception.cli.demo_show import DEMO
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.sources import read_source


@pytest.fixture
def smtl(smtl_without):
    def run(*arguments, status=0, without=(), cwd=None):
        command = [*smtl_without(*without), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, cwd=cwd)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


def test_train_info_and_evaluate(smtl, flat, subset, tmp_path):
    pack = tmp_path / "new" / "rooms.safetensors"
    done = smtl("train", "place", flat / "places", "--out", pack, "--exclude", "Study", "--size", 96)
    assert "Computing features" in done.stderr
    info = json.loads(smtl("info", pack, "--json").stdout)
    assert (info["kind"], info["method"], info["par"]) == ("place", "head", 0)
    assert (info["labels"], info["size_bytes"]) == (["Bedroom", "Kitchen", "LivingRoom"], pack.stat().st_size)
    assert "Bedroom, Kitchen, LivingRoom" in smtl("info", pack).stdout

    done = smtl("evaluate", pack, flat / "evening", "--json")
    report = json.loads(done.stdout)
    assert report["samples"] == len(read_dataset(flat / "evening"))
    assert report["accuracy"] > 0.7
    assert {"score_single", "score_sequence"} <= report.keys()
    assert "trained on" not in done.stderr
    assert "trained on" in smtl("evaluate", pack, subset("places", slice(3))).stderr


def test_an_output_is_replaced_only_when_asked_and_never_left_half_made(smtl, subset, tmp_path):
    data, pack = subset("places", slice(None, None, 4)), tmp_path / "out" / "rooms.safetensors"
    pack.parent.mkdir()
    pack.write_text("precious")
    assert "--force" in smtl("train", "place", data, "--out", pack, status=1).stderr
    smtl("train", "rotation", data, "--out", pack, "--force", "--method", "head", status=1)
    assert [file.read_text() for file in pack.parent.iterdir()] == ["precious"]
    smtl("train", "place", data, "--out", pack, "--force", "--size", 32)
    assert list(Perception.load(pack.parent).tasks) == ["rooms"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["info", "gone.safetensors"], "gone.safetensors: there is no such pack"),
        (["train", "place", "gone", "--out", "a.safetensors"], "gone: there is no such file"),
        (["train", "scene", ".", "--out", "my-task.safetensors"], "my_task.safetensors"),
        (["train", "scene", ".", "--out", "task.pt"], "task.safetensors"),
        (["predict", "."], "found no frames"),
        (["predict", ".", "--out", "a.mp4", "--video", "a.mp4"], "a file of its own"),
    ],
)
def test_an_error_is_one_message_on_standard_error(smtl, tmp_path, arguments, cause):
    done = smtl(*arguments, status=1, cwd=tmp_path)
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert cause in done.stderr


def test_predict_gives_the_librarys_answers_for_a_data_set_and_for_its_bag(smtl, subset, packs, tmp_path):
    data = subset("evening", slice(12))
    perception = Perception.load(packs)
    expected = [perception.process_frame(sample.load()).to_dict()["tasks"] for sample in read_dataset(data)]
    smtl("predict", data, "--tasks", packs, "--out", tmp_path / "a.jsonl", "--video", tmp_path / "a.mp4")
    lines = [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    assert [(line["frame"], line["tasks"]) for line in lines] == list(enumerate(expected))
    assert len(list(read_source(tmp_path / "a.mp4"))) == 12

    smtl("bag", data, "--out", tmp_path / "bag")
    from_bag = map(json.loads, smtl("predict", tmp_path / "bag", "--tasks", packs).stdout.splitlines())
    assert [line["tasks"]["rotation"] for line in from_bag] == [tasks["rotation"] for tasks in expected]


def test_predict_uses_a_data_sets_own_boxes(smtl, subset, packs):
    data = subset("objects", slice(9))
    lines = smtl("predict", data, "--tasks", packs / "objects.safetensors").stdout.splitlines()
    boxes = [
        tuple(found["box"]) for line in lines for found in json.loads(line)["tasks"]["objects"]["objects"]
    ]
    assert boxes == [sample.box for sample in read_dataset(data)]


@pytest.mark.parametrize("ros", [True, False])
def test_the_demo_needs_no_torch_and_no_renderer(smtl, tmp_path, ros):
    if ros:
        pytest.importorskip("rclpy")
    (tmp_path / "smtl_demo.mp4").write_text("an earlier one")
    without = ("torch", "pybullet") + ("rclpy",) * (not ros)
    output = smtl("demo", "--rate", 2, without=without, cwd=tmp_path).stdout
    assert "rendered" in output
    assert ("The ROS 2 node is running" in output) == ros
    accuracies = [float(found) for found in re.findall(r"\? +([\d.]+)% ", output)]
    assert len(accuracies) == 4
    assert min(accuracies) > 70
    assert "Latency" in output
    assert len(list(read_source(tmp_path / "smtl_demo_2.mp4"))) == 150


def test_the_demo_is_small():
    assert sum(file.stat().st_size for file in DEMO.rglob("*")) <= 15_000_000
