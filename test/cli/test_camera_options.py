import json
from dataclasses import fields
from itertools import islice

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from smtl_perception.camera.options import CameraOptions
from smtl_perception.cli.app import app
from smtl_perception.cli.demo_show import BAG, DEMO
from smtl_perception.datasets.bags import read_frames
from smtl_perception.datasets.bags.writer import new_bag
from smtl_perception.datasets.options import SourceOptions


def predict(*arguments):
    command = ["predict", *map(str, arguments), "--tasks", str(DEMO / "packs/objects.safetensors")]
    done = CliRunner().invoke(app, command, catch_exceptions=False)
    return [json.loads(line)["tasks"]["objects"] for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def table():
    """A frame of the demo's drive that shows objects."""
    return next(islice(read_frames(BAG), 10, None))


@pytest.mark.parametrize("name", ["predict", "replay", "train", "evaluate", "bag"])
def test_a_command_has_every_camera_option(name):
    wanted = {field.name for field in (*fields(CameraOptions), *fields(SourceOptions))} - {"camera"}
    assert wanted <= {option.name for option in typer.main.get_command(app).commands[name].params}


def test_a_problem_is_told_once_and_its_option_mends_it(table, tmp_path, caplog):
    with new_bag(tmp_path / "bag") as bag:
        for index in range(3):
            bag.info(index, table.size, table.intrinsics)
            bag.raw("/depth", index, table.depth_m * np.float32(1000 + index), "32FC1")
            bag.raw("/rgb", index, table.rgb, "rgb8")
    assert [answer["status"] for answer in predict(tmp_path / "bag")] == ["no_data"] * 3
    assert caplog.text.count("implausible") == 1
    assert all(answer["objects"] for answer in predict(tmp_path / "bag", "--depth-unit-m", 0.001))


def test_a_camera_that_replaces_another_starts_afresh(table, tmp_path):
    front = next(read_frames(BAG))
    for name, cameras in ("both", {"front": front, "rear": table}), ("alone", {"rear": table}):
        with new_bag(tmp_path / name) as bag:
            for index, (bag.frame_id, frame) in enumerate(cameras.items()):
                bag.frame(2 * index, frame)
    (first, second), (alone,) = predict(tmp_path / "both"), predict(tmp_path / "alone")
    assert first["objects"]
    assert second == alone
