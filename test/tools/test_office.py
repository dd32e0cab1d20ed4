import re
from itertools import groupby, pairwise

import cv2
import numpy as np
import pytest
from numpy.random import default_rng

from smtl_perception.datasets.layouts import read_dataset
from tools.office import generate
from tools.office.dwell import Dwell, read_dwell
from tools.office.plan import CORRIDOR, draw_floor
from tools.office.routes import DRIVES, plan_drive

TAUGHT = {
    "Elevator", "Corridor", "Kitchen", "LargeOffice1", "LargeOffice2", "SmallOffice2", "StudentOffice", "Lab",
    "PrinterArea",
}  # fmt: skip


@pytest.fixture
def runs(tmp_path):
    labels = ["PA-A"] * 2 + ["CR-A"] * 30 + ["KT-A"] * 20 + ["CR-A"] * 10 + ["1PO-A"] * 40 + ["CR-A"]
    (tmp_path / "runs/one").mkdir(parents=True)
    (tmp_path / "runs/one/places.lst").write_text("".join(f"t{i}.jpeg {x}\n" for i, x in enumerate(labels)))
    return tmp_path / "runs"


def test_dwell_times_are_those_of_whole_visits(runs, tmp_path):
    assert read_dwell(runs) == Dwell(room_frames=[20, 40], corridor_frames=[30, 10])
    with pytest.raises(ValueError, match="--dwell"):
        read_dwell(tmp_path / "nothing")


@pytest.mark.parametrize("seed", [0, 1])
def test_drives_visit_their_rooms_once_and_only_through_doors(runs, seed):
    floor, orders = draw_floor(default_rng(seed)), {}
    rooms = {room.name: room for room in floor.rooms}
    for drive in DRIVES:
        poses = plan_drive(floor, drive, read_dwell(runs), drive.frames, default_rng(seed))
        areas = [floor.area_at(pose.x_m, pose.y_m) for pose in poses]
        assert len(poses) == drive.frames
        for pose, pair in zip(poses, pairwise(areas), strict=False):
            if pair[0] != pair[1]:
                (name,) = set(pair) - {CORRIDOR}
                assert abs(pose.x_m - rooms[name].point_m(rooms[name].door_x_m, 0)[0]) < 0.4
        orders[drive.name] = [area for area, _ in groupby(areas) if area != CORRIDOR]
    assert sorted(orders["training_easy"]) == sorted(TAUGHT - {CORRIDOR})
    assert orders["training_easy"] == orders["validation"] == orders["training_hard"][::-1]
    assert [area for area in orders["testing"] if area in TAUGHT] == orders["validation"]
    assert len(set(orders["testing"])) == len(orders["testing"]) == 12


def test_a_rendered_drive_is_a_data_set_and_is_never_replaced(runs, tmp_path):
    out = tmp_path / "out"
    assert generate(out, runs, amount=0.01, width_px=64, drives=["testing"]) == {out / "testing": 26}
    assert [path.name for path in out.iterdir()] == ["testing"]
    files = list((out / "testing").iterdir())
    assert all(re.fullmatch(r"\d+_Left_\w+\.jpeg", file.name) for file in files)
    assert np.median([cv2.imread(str(file)).std(axis=(0, 1)).mean() for file in files]) > 15
    labels = {sample.label for sample in read_dataset(out / "testing")}
    assert labels > TAUGHT
    assert len(labels) == 13
    with pytest.raises(ValueError, match="exists"):
        generate(out, runs)
