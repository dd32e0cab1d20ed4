import contextlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from smtl_perception import SmtlError
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.layouts.linemod import DptFiles, read_numbers
from smtl_perception.datasets.layouts.poses import PosedSample, posed_samples
from smtl_perception.datasets.sample import Sample


@pytest.mark.parametrize("crops", [False, True])
def test_the_papers_split_and_the_rotation_from_object_to_camera(write_linemod, crops):
    samples = read_dataset(write_linemod(crops))
    assert [sample.label for sample in samples] == ["ape"] * 11 + ["cat"] * 11
    assert [n for n, sample in enumerate(samples[:11]) if sample.split == "test"] == [4, 9]
    wanted = Rotation.from_euler("zx", [72, 50], degrees=True)
    assert (Rotation.from_quat(samples[2].quaternion_xyzw) * wanted.inv()).magnitude() < 1e-6
    assert {sample.box for sample in samples} == {None if crops else (269, 185, 383, 299)}


def test_an_objects_own_folders_can_be_given(write_linemod, monkeypatch):
    data = write_linemod()
    assert read_dataset(data / "ape") == read_dataset(data / "ape/data") == read_dataset(data)[:11]
    for folder in ("ape", "ape/data"):
        monkeypatch.chdir(data / folder)
        assert read_dataset(Path())[0].label == "ape"


def test_eight_bit_crop_depth_spans_forty_centimetres(write_linemod):
    data = write_linemod(crops=True)
    cv2.imwrite(str(data / "ape/real_0000_dpt.png"), np.eye(64, dtype=np.uint8) * 255)
    assert read_dataset(data)[0].load().depth_m[0, :2].tolist() == pytest.approx([1.2, 0.8])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("rot0.rot", "1 0 0 0 1 0 0 0 1", "expected"),
        ("rot0.rot", "3 3 1 0 0 0 1 0 0 0 -1", "not a rotation"),
        ("tra0.tra", "1 3 0 0 -90", "not in front"),
        ("tra0.tra", "1 3 0 nan 90", "expected"),
        ("depth0.dpt", "cut", "size"),
    ],
)
def test_a_damaged_file_is_named(write_linemod, name, content, cause):
    ((data := write_linemod()) / "ape/data" / name).write_text(content)
    with pytest.raises(SmtlError, match=f"{name}.*{cause}"):
        read_dataset(data)[0].load()


@given(st.binary(max_size=24) | st.text("13 .-e\n", max_size=24).map(str.encode))
def test_any_bytes_are_read_or_refused(tmp_path_factory, content):
    (file := tmp_path_factory.getbasetemp() / "any").write_bytes(content)
    with contextlib.suppress(SmtlError):
        assert len(read_numbers(file, 3)) == 3
    with contextlib.suppress(SmtlError):
        assert DptFiles().depth(file).nbytes == len(content) - 8


def test_the_viewpoint_split_keeps_test_views_away_and_ignores_roll_and_order():
    def split(turns):
        objects = [PosedSample(Sample(Path("a"), "ape"), 0, "", x.ravel()) for x in turns.as_matrix()]
        return np.array([x.split == "test" for x in posed_samples(objects, "viewpoint")])

    turns = Rotation.from_quat(np.random.default_rng(0).normal(size=(3000, 4)))
    tested, views = split(turns), turns.as_matrix()[:, 2]
    assert 0.17 < tested.mean() < 0.23
    assert np.median(np.degrees(np.arccos((views[tested] @ views[~tested].T).max(axis=1)))) > 5
    assert np.array_equal(split(Rotation.from_euler("z", 1) * turns[::-1]), tested[::-1])


def test_the_real_boxes_hold_the_object(real_data):
    samples = read_dataset(real_data / "linemod_original")
    assert [(x.label, x.split) for x in samples] == [("driller", "train")] * 4 + [("driller", "test")]
    for sample in samples:
        frame = sample.load()
        x0, y0, x1, y1 = sample.box_in(frame)
        assert x1 - x0 == y1 - y0
        assert np.median(frame.depth_m[y0:y1, x0:x1]) == pytest.approx(0.2 * 572.4 / (x1 - x0), abs=0.1)


def test_a_frame_whose_image_is_gone_is_named(write_linemod, caplog):
    ((data := write_linemod(crops=True)) / "cat/real_0003_img.png").unlink()
    assert len(read_dataset(data)) == 21
    assert "first rot3.rot" in caplog.text
