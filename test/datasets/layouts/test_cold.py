import cv2
import numpy as np
import pytest

from smtl_perception import SmtlError
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.layouts.cold import read_cold
from smtl_perception.datasets.sources import read_source

ROOMS = {"10.25": "2PO1-A", "9.5": "CR-A", "10.125": "CR-A"}


def write_run(run, rooms=ROOMS, *, images=True):
    names = {f"t{time}_x0.2_y-0.0_a-1.5.jpeg": room for time, room in rooms.items()}
    (run / "localization").mkdir(parents=True)
    (run / "localization/places.lst").write_text("".join(f"{n} {room}\r\n" for n, room in names.items()))
    for name in names if images else ():
        (run / "std_cam").mkdir(exist_ok=True)
        cv2.imwrite(str(run / "std_cam" / name), np.zeros((48, 64, 3), np.uint8))
    return run


@pytest.mark.parametrize("part", ["", "std_cam", "localization/places.lst"])
def test_a_run_is_ordered_by_time(tmp_path, part):
    samples = read_dataset(write_run(tmp_path / "seq1_cloudy1") / part)
    assert [(x.time, x.label) for x in samples] == [(9.5, "CR-A"), (10.125, "CR-A"), (10.25, "2PO1-A")]
    assert {(x.group, x.load().size) for x in samples} == {(None, (64, 48))}


def test_runs_are_groups_in_order_of_time(tmp_path):
    write_run(tmp_path / "seq1_cloudy1")
    write_run(tmp_path / "seq1_night1", {"1.0": "TL-A"})
    assert [x.group for x in read_dataset(tmp_path)] == ["seq1_night1"] + 3 * ["seq1_cloudy1"]


def test_frames_without_an_image_or_a_label_are_left_out_aloud(tmp_path, caplog):
    image = next(write_run(tmp_path / "run").glob("std_cam/t9.5*"))
    image.rename(image.with_name("t11.0_x0_y0_a0.jpeg"))
    assert [x.time for x in read_dataset(tmp_path / "run")] == [10.125, 10.25]
    assert "lack an image or a label: 2, first t11.0_x0_y0_a0.jpeg" in caplog.text


def test_a_list_alone_gives_labels_but_no_data(tmp_path):
    run = write_run(tmp_path / "run", images=False)
    assert len(read_cold(run, need_images=False)) == 3
    with pytest.raises(SmtlError, match="std_cam is missing"):
        read_dataset(run)


def test_images_alone_are_a_source_but_not_data(tmp_path):
    (write_run(tmp_path / "run") / "localization/places.lst").unlink()
    assert [source_frame.frame.stamp for source_frame in read_source(tmp_path / "run")] == [
        9.5,
        10.125,
        10.25,
    ]
    with pytest.raises(SmtlError, match=r"has no label.*places\.lst"):
        read_dataset(tmp_path / "run")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no images"),
        ("t1_x0_y0_a0.jpeg", "line 1: cannot use"),
        ("t1_x0_y0_a0.jpeg A\nt1_x0_y0_a0.jpeg B", "line 2: .* is in A and in B"),
        ("t1_x0_y0_a0.jpeg A", "lists none of the images"),
    ],
)
def test_a_bad_list_is_explained(tmp_path, text, message):
    (write_run(tmp_path / "run") / "localization/places.lst").write_text(text)
    with pytest.raises(SmtlError, match=message):
        read_dataset(tmp_path / "run")
