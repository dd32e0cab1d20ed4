import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from smtl_perception import SmtlError
from smtl_perception.datasets.bags.frames import read_frames
from smtl_perception.datasets.bags.writer import write_bag
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.sequences import by_frame, with_times
from smtl_perception.datasets.sources import read_source
from smtl_perception.datasets.splits import assign_folds, part_of


@pytest.fixture(params=["rod", "linemod", "linemod crops", "bop", "bop old", "nyu"])
def data(request):
    layout, *options = request.param.split()
    return request.getfixturevalue(f"write_{layout}")(**dict.fromkeys(options, True))


def test_colour_and_depth_belong_together_in_any_thread_or_process(data):
    samples = read_dataset(data)
    assert set(pickle.loads(pickle.dumps(samples))) == set(samples)
    with ThreadPoolExecutor(4) as pool:
        for sample, frame in zip(samples, pool.map(lambda x: x.load(), samples), strict=True):
            number = round(float(frame.depth_m[0, 0]) * 1000) - 500
            assert frame.rgb[0, 0].tolist() == pytest.approx([number, 100, 200], abs=2)
            assert sample.box_in(frame)


def test_fingerprints_tell_frames_apart_and_survive_a_move(data, tmp_path):
    samples = [x for x in read_dataset(data) if x.label in ("ape", "kitchen") or x.group == "apple_1"]
    prints = [sample.fingerprint() for sample in (samples[0], samples[-1])]
    assert len(set(prints)) == 2
    (tmp_path / "moved").mkdir()
    shutil.move(data, tmp_path / "moved")
    assert set(prints) <= {sample.fingerprint() for sample in read_dataset(tmp_path / "moved" / data.name)}


def test_validation_can_be_cut_and_keeps_frames_whole(data):
    training = part_of(read_dataset(data), "train")
    folds = dict(zip(training, assign_folds(training, 0), strict=True))
    assert len(set(folds.values()) - {-1}) > 1
    assert all(len({folds[x] for x in rows}) == 1 for rows in by_frame(training))


@pytest.mark.parametrize("compressed", [False, True])
def test_a_bag_and_a_source_hold_each_frame_once(data, tmp_path, compressed):
    samples = read_dataset(data)
    source_frames = list(read_source(data))
    assert (
        len({source_frame.image for source_frame in source_frames})
        == len(source_frames)
        == len({x.image for x in samples})
    )
    assert sum(len(source_frame.boxes or [None]) for source_frame in source_frames) == len(samples)
    assert write_bag(with_times(samples), tmp_path / "bag", compressed=compressed) == len(source_frames)
    for source_frame, frame in zip(source_frames, read_frames(tmp_path / "bag"), strict=True):
        assert np.array_equal(frame.rgb, source_frame.frame.rgb)
        assert np.abs(frame.depth_m - source_frame.frame.depth_m).max() < 1e-6
        assert frame.intrinsics == source_frame.frame.intrinsics


def test_an_unknown_split_is_refused(data):
    with pytest.raises(SmtlError, match="has no split '11'"):
        read_dataset(data, "11")


def test_a_table_comes_first_and_offers_no_choice_of_split(write_rod):
    data = write_rod()
    (data / "labels.csv").write_text("image,label\nrgbd-dataset/apple/apple_1/apple_1_1_1_crop.png,mine")
    assert [sample.label for sample in read_dataset(data)] == ["mine"]
    with pytest.raises(SmtlError, match="offers no choice"):
        read_dataset(data, "1")


def test_label_folders_with_names_like_rods_are_not_rod(tmp_path):
    (tmp_path / "cup/cup_1").mkdir(parents=True)
    (tmp_path / "cup/cup_1/cup_1_1_2_crop.png").touch()
    assert [sample.group for sample in read_dataset(tmp_path)] == ["cup/cup_1"]
    with pytest.raises(SmtlError, match="offers no choice"):
        read_dataset(tmp_path, "1")
