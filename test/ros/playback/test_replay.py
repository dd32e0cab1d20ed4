import json
import os
import shutil
import subprocess
from dataclasses import replace
from importlib.util import find_spec
from uuid import uuid4

import numpy as np
import pytest
from typer.testing import CliRunner

from smtl_perception.camera import Frame, Intrinsics
from smtl_perception.camera.calibration import Lens
from smtl_perception.cli.app import app
from smtl_perception.cli.demo_show import BAG
from smtl_perception.datasets.bags.frames import read_frames
from smtl_perception.datasets.bags.writer import new_bag, write_bag
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.scoring.evaluation import evaluate
from smtl_perception.training.job import train
from smtl_perception.training.options import Options


def predict(*arguments):
    done = CliRunner().invoke(app, ["predict", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def replay(ros, smtl):
    def run(*arguments):
        command = [*smtl, "replay", "--namespace", f"test_{uuid4().hex}", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)

    return run


def test_the_node_answers_every_frame_of_a_cut_off_bag_as_predict_does(replay, drive, packs, tmp_path):
    samples = [replace(sample, time=1.7e9 + index / 4) for index, sample in enumerate(drive)]
    samples[3] = replace(samples[3], depth=None)
    write_bag(samples, tmp_path / "bag")
    (tmp_path / "bag/metadata.yaml").unlink()
    os.truncate(tmp_path / "bag/bag.db3", (tmp_path / "bag/bag.db3").stat().st_size - 100_000)
    done = replay(tmp_path / "bag", "--tasks", packs, "--out", tmp_path / "node.jsonl")
    assert done.returncode == 0, done.stderr
    assert "cut off" in done.stderr
    predict(tmp_path / "bag", "--tasks", packs, "--out", tmp_path / "predict.jsonl")
    assert len(lines_of(tmp_path / "node.jsonl")) == len(samples) - 1
    assert lines_of(tmp_path / "node.jsonl") == lines_of(tmp_path / "predict.jsonl")


def test_ids_restart_as_in_predict_when_stamps_go_back_or_stand_still(replay, packs, table_view, tmp_path):
    with new_bag(tmp_path / "bag") as bag:
        for index, stamp_s in enumerate([10, 10.25, 5, 5, 5.25]):
            bag.delay_s = 20 + index / 4 - stamp_s
            bag.frame(stamp_s, table_view[0])
    pack = packs / "objects.safetensors"
    done = replay(tmp_path / "bag", "--tasks", pack, "--out", tmp_path / "node.jsonl")
    assert done.returncode == 0, done.stderr
    predict(tmp_path / "bag", "--tasks", pack, "--out", tmp_path / "predict.jsonl")
    lines = lines_of(tmp_path / "node.jsonl")
    assert [line["tasks"]["objects"]["objects"][0]["id"] for line in lines] == [1] * 5
    assert lines == lines_of(tmp_path / "predict.jsonl")


@pytest.mark.parametrize("roll", [[], ["--camera-roll-deg", "170"]], ids=["tf", "roll"])
def test_a_lens_and_the_way_up_reach_the_node(replay, packs, table_view, tmp_path, roll):
    frame = table_view[0]
    camera = Intrinsics(*frame.intrinsics, Lens("plumb_bob", (-0.2, 0.05, 0.0, 0.0, 0.0)))
    with new_bag(tmp_path / "bag") as bag:
        bag.frame(9, replace(frame, depth_m=frame.depth_m * 1000.5))  # Its depth is refused.
        for index, (turns, up) in enumerate([(0, (0, -0.8, -0.6)), (2, (0, 0.8, -0.6)), (2, None)]):
            rgb, depth_m = np.rot90(frame.rgb, turns), np.rot90(frame.depth_m, turns)
            turned = Frame.of(rgb, depth_m, None, camera.turned(turns, frame.size))
            bag.frame(10 + index, replace(turned, up=up and np.array(up), up_source="tf" if up else ""))
    arguments = [tmp_path / "bag", "--tasks", packs, *roll, "--out"]
    done = replay(*arguments, tmp_path / "node.jsonl")
    assert done.returncode == 0, done.stderr
    predict(*arguments, tmp_path / "predict.jsonl")
    refused, _, upside_down, _ = (line["tasks"]["objects"] for line in lines_of(tmp_path / "node.jsonl"))
    assert (refused["status"], bool(upside_down["objects"])) == ("no_data", True)
    assert lines_of(tmp_path / "node.jsonl") == lines_of(tmp_path / "predict.jsonl")


def test_a_scored_replay_of_a_cold_run_agrees_with_evaluate(replay, flat, packs, tmp_path):
    run, places = tmp_path / "seq1_cloudy1", []
    for folder in "std_cam", "localization":
        (run / folder).mkdir(parents=True)
    for index, sample in enumerate(read_dataset(flat / "evening")[::2]):
        name = f"t{1152903767.5 + index / 4:.6f}_x0.0_y-1.0_a0.5.jpeg"
        shutil.copy(sample.image, run / "std_cam" / name)
        places.append(f"{name} {sample.label}\n")
    (run / "localization/places.lst").write_text("".join(places))
    pack = tmp_path / "place.safetensors"
    pack.write_bytes(train("place", run, Options(size=64, exclude=(sample.label,))).to_bytes())
    done = replay(run, "--tasks", f"{pack},{packs}/rotation.safetensors", "--score", tmp_path / "scores.json")
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "scores.json").read_text()) == {"place": evaluate(pack, run)}
    assert "Not scored" in done.stderr


def test_a_loop_keeps_its_recording_when_it_is_stopped(peer, smtl, drive, packs, tmp_path):
    from smtl_perception.msg import Label

    write_bag(drive[:2], tmp_path / "bag")
    (tmp_path / "node.yaml").write_text("/**:\n  ros__parameters:\n    task.place.max_rate_hz: 0.01\n")
    places = peer.collect(Label, "perception/place")
    options = ["--tasks", packs / "place.safetensors", "--out", tmp_path / "a.jsonl", "--loop", "--rate", "4"]
    options += ["--namespace", peer.namespace, "--node-params", tmp_path / "node.yaml"]
    with subprocess.Popen([*smtl, "replay", tmp_path / "bag", *options]) as process:
        try:
            peer.until(lambda: len(places) > 6 or process.poll() is not None)
        finally:
            process.terminate()
    assert process.returncode == 0
    lines = lines_of(tmp_path / "a.jsonl")
    assert [line["frame"] for line in lines[:6]] == [0, 1] * 3
    singles = [line["tasks"]["place"]["single"] for line in lines]
    assert singles[:2] == singles[2:4]


def test_a_scored_replay_of_rod_agrees_with_evaluate(replay, real_data, tmp_path):
    pack, rod = tmp_path / "things.safetensors", real_data / "rod"
    pack.write_bytes(train("objects", rod, Options(method="head", size=32)).to_bytes())
    done = replay(rod, "--tasks", pack, "--score", tmp_path / "scores.json")
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "scores.json").read_text()) == {"things": evaluate(pack, rod)}


@pytest.mark.skipif(not (shutil.which("ros2") and find_spec("launch_ros")), reason="needs `ros2 launch`")
@pytest.mark.parametrize("source", [BAG, "missing"])
def test_ros2_launch_ends_with_the_data(ros, packs, tmp_path, source):
    arguments = [f"source:={source}", f"tasks:={packs}/place.safetensors", f"out:={tmp_path}/a.jsonl"]
    command = ["ros2", "launch", "smtl_perception", "replay.launch.py", *arguments]
    done = subprocess.run(command, env=os.environ | {"ROS_LOG_DIR": str(tmp_path)}, timeout=300, check=False)
    assert (done.returncode == 0) == (source == BAG)
    if source == BAG:
        assert [x["stamp"] for x in lines_of(tmp_path / "a.jsonl")] == [x.stamp for x in read_frames(BAG)]
