import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception import SmtlError
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.layouts.rod import TRIALS, read_trials


def held_out(samples):
    return {sample.group for sample in samples if sample.split == "test"}


@pytest.mark.parametrize(("split", "number"), [(None, 1), ("2", 2), ("10", 10)])
def test_a_trial_holds_out_whole_instances(write_rod, split, number):
    samples = read_dataset(data := write_rod(), split)
    assert held_out(samples) == {f"apple_{number}", f"cell_phone_{number}"}
    assert samples == read_dataset(data / "rgbd-dataset", split)


@pytest.mark.parametrize(("frames", "kept"), [(range(1, 12), (1, 6, 11)), ((1, 6, 12), (1, 6, 12))])
def test_only_the_full_set_is_thinned_and_by_frame_not_video(write_rod, frames, kept):
    names = [x.image.name for x in read_dataset(write_rod(frames)) if x.group == "cell_phone_2"]
    assert names == [f"cell_phone_2_{video}_{frame}_crop.png" for video in (1, 4) for frame in kept]


def test_what_is_missing_is_reported(write_rod, caplog):
    data = write_rod()
    (data / "rgbd-dataset/apple/apple_2/apple_2_1_6_depthcrop.png").unlink()
    shutil.rmtree(data / "rgbd-dataset/apple/apple_1")
    assert len(read_dataset(data)) == 29
    assert "lack colour or depth: 1 (apple_2_1_6_crop.png)" in caplog.text
    assert "of: apple" in caplog.text


def test_without_the_trial_file_there_is_no_split(write_rod, caplog):
    ((data := write_rod([1])) / "testinstance_ids.txt").unlink()
    assert [sample.split for sample in read_dataset(data)] == [None] * 12
    assert "no test part" in caplog.text
    with pytest.raises(SmtlError, match=r"testinstance_ids.txt is missing.*washington"):
        read_dataset(data, "1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("apple_1", "line 1"),
        ("trial 1\napple 1", "line 2"),
        ("trial 1\napple_1\ntrial 1", "line 3"),
        ("trial 2\napple_1", "no instances for trial 1"),
    ],
)
def test_a_bad_trial_file_is_refused(write_rod, text, cause):
    ((data := write_rod([1])) / "testinstance_ids.txt").write_text(text)
    with pytest.raises(SmtlError, match=cause):
        read_dataset(data)


names = st.builds("{}_{}".format, st.sampled_from(["ball", "dry_battery"]), st.integers(1, 14))


@given(st.dictionaries(st.sampled_from(TRIALS), st.sets(names)), st.sampled_from(["\n", "\r\n", " \n\n"]))
def test_written_trials_read_back(tmp_path_factory, trials, ending):
    lines = [line for trial, found in trials.items() for line in (f"****** trial {trial} ******", *found)]
    (file := tmp_path_factory.getbasetemp() / "trials.txt").write_bytes(
        ending.join(lines).encode("utf-8-sig")
    )
    assert read_trials(file) == trials


def test_the_real_files(real_data):
    samples = read_dataset(real_data / "rod")
    assert (len(samples), held_out(samples)) == (343, {"apple_3", "ball_1"})
    trials = read_trials(real_data / "rod/testinstance_ids.txt")
    assert {trial: len(found) for trial, found in trials.items()} == dict.fromkeys(TRIALS, 51)
    with pytest.raises(SmtlError, match="uncropped"):
        read_dataset(real_data / "format_samples/rod_full")


def test_a_real_two_word_category(real_data, tmp_path):
    (tmp_path / "rgbd-dataset").symlink_to(real_data / "format_samples/rod_cropped/rgbd-dataset")
    shutil.copy(real_data / "rod/testinstance_ids.txt", tmp_path)
    assert {x.label for x in read_dataset(tmp_path) if x.load().depth_m.any()} == {"bowl", "cell_phone"}
