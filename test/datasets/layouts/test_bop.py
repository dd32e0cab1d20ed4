import json
import shutil

import numpy as np
import pytest

from smtl_perception import SmtlError
from smtl_perception.camera import Intrinsics
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.tasks.rotation.symmetry import Symmetry


@pytest.mark.parametrize("old", [False, True])
def test_every_object_of_a_frame_is_a_sample(write_bop, old):
    data = write_bop(old=old)
    ape, eggbox, *_ = samples = read_dataset(data)
    assert (ape.label, eggbox.label, eggbox.image) == ("ape", "eggbox", ape.image)
    assert (ape.box, ape.intrinsics, ape.symmetry) == ((1, 2, 4, 6), Intrinsics(50, 51, 4, 3), None)
    assert np.allclose(eggbox.symmetry.rotations(), Symmetry.parse("z2").rotations())
    assert {int(x.image.stem) for x in samples if x.split == "test"} == {4, 9}
    assert samples == read_dataset(data / "test") == read_dataset(ape.image.parent.parent)


def test_linemods_renderings_are_not_used(write_bop):
    assert {x.image.parts[-4] for x in read_dataset(write_bop(parts=("test", "train_pbr")))} == {"test"}


def test_another_data_set_keeps_its_own_parts(write_bop):
    data = write_bop("tless", ("test_kinect", "train_pbr", "val"))
    samples = read_dataset(data)
    assert {x.label for x in samples} == {"obj_000001", "obj_000010"}
    assert [x.split for x in samples] == ["test"] * 22 + ["train"] * 22 + ["validation"] * 22
    with pytest.raises(SmtlError, match="no choice"):
        read_dataset(data, "paper")


def test_hidden_objects_are_left_out_and_boxes_fall_back_on_the_pose(write_bop):
    file = (data := write_bop()) / "test/000002/scene_gt_info.json"
    views = json.loads(file.read_text())
    views["0"][0] = {"bbox_obj": [-1] * 4, "visib_fract": 0}
    file.write_text(json.dumps(views))
    assert len(read_dataset(data)) == 21
    file.unlink()
    assert read_dataset(data)[0].box == (2, 1, 7, 6)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("scene_gt.json", '{"0": [{"obj_id": 1}]}'),
        ("scene_gt.json", '{"0": ['),
        ("scene_camera.json", "{}"),
        ("scene_gt_info.json", '{"0": []}'),
        ("models_info.json", '{"1": {"symmetries_continuous": [{"axis": [0, 0, 0]}]}}'),
    ],
)
def test_a_damaged_file_is_named(write_bop, name, content):
    next((data := write_bop()).rglob(name)).write_text(content)
    with pytest.raises(SmtlError, match=name):
        read_dataset(data)


def test_the_real_frames(real_data):
    samples = read_dataset(real_data / "format_samples/bop/lmo")
    assert (len(samples), samples[0].box) == (16, (388, 164, 422, 209))
    assert {x.label for x in samples if x.symmetry} == {"eggbox", "glue"}
    assert samples[1].load().depth_m[271, 406] == pytest.approx(0.965, abs=0.1)
    assert samples[-1].depth is None


@pytest.mark.parametrize("split", ["paper", "viewpoint"])
def test_every_real_object_is_on_both_sides(real_data, split):
    samples = read_dataset(real_data / "lmo_crops", split)
    assert (len(samples), len({(x.label, x.split) for x in samples})) == (1129, 16)


def test_every_sensor_of_a_scene_is_read_with_its_own_files(write_bop):
    single = read_dataset(data := write_bop("ipd"))
    scene = data / "test/000002"
    for item in list(scene.iterdir()):
        (shutil.copytree if item.is_dir() else shutil.copy)(item, item.with_stem(f"{item.stem}_cam1"))
        item.rename(item.with_stem(f"{item.stem.replace('rgb', 'gray')}_xyz"))
    (scene / "scene_gt_coco_xyz.json").write_text("{}")
    camera = scene / "scene_camera_xyz.json"
    camera.write_text(camera.read_text().replace("50", "70"))
    samples = read_dataset(data)
    assert [(x.label, x.box, x.split) for x in samples] == [(x.label, x.box, x.split) for x in single] * 2
    assert {(x.image.parent.name, x.depth.parent.name, x.intrinsics.fx) for x in samples} == {
        ("rgb_cam1", "depth_cam1", 50),
        ("gray_xyz", "depth_xyz", 70),
    }
    assert samples == read_dataset(scene)
