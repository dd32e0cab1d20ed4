from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from smtl_perception.camera.regions import overlap
from smtl_perception.datasets.bags.writer import new_bag, write_bag
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.symmetries import with_symmetries
from smtl_perception.errors import SmtlError
from smtl_perception.scoring.evaluation import evaluate
from smtl_perception.training.job import train
from smtl_perception.training.options import Options

TODAY_S = 1_790_000_000.25


def drive(path, first_s=TODAY_S, without_depth=()):
    """Ten seconds at 2 Hz, in which each frame's grey is its number."""
    with new_bag(path) as bag:
        for index in range(20):
            if index not in without_depth:
                bag.raw("/depth", first_s + index / 2, np.full((6, 8), 1000 + index, np.uint16), "16UC1")
            bag.raw("/rgb", first_s + index / 2, np.full((6, 8, 3), index, np.uint8), "rgb8")
    return path


def labels(path):
    return {int(sample.load().rgb[0, 0, 0]): sample.label for sample in read_dataset(path)}


EXPECTED = {2: "Hall", 3: "Hall", 4: "Küche", 18: "Hall", 19: "Hall"}


@pytest.mark.parametrize(
    ("first_s", "text"),
    [
        (TODAY_S, "start,end,label\n1,2,Hall\n2,2.5,Küche\n9,60,Hall\n"),
        (TODAY_S, "Label;Start;End\nHall;0:09;1:00\nHall;0:01;0:02\nKüche;0:00:02;0:00:02,5\n"),
        (
            1790000000,
            "start,end,label\n1790000001,1790000002,Hall\n1790000002,1790000002.5,Küche\n1790000009,1790000010,Hall",
        ),
        (100, "start,end,label\n101,102,Hall\n102,102.5,Küche\n109,9999,Hall\n"),
        (100, "start,end,label\n1,2,Hall\n2,2.5,Küche\n9,9999,Hall\n"),
        (1, "start,end,label\n2,3,Hall\n3,3.5,Küche\n10,11,Hall\n"),
        (1, "start,end,label,clock\n1,2,Hall,elapsed\n2,2.5,Küche,elapsed\n10,11,Hall,stamp\n"),
    ],
)
def test_spans_label_the_frames_within_them(tmp_path, first_s, text):
    (tmp_path / "drive.csv").write_text(text, encoding="utf-8")
    assert labels(drive(tmp_path / "drive", first_s)) == EXPECTED


@pytest.mark.parametrize(
    ("table", "given"),
    [
        ("drive/labels.csv", "drive"),
        ("drive/spans.csv", "drive/drive.db3"),
        ("drive/spans.csv", "drive/spans.csv"),
        ("labels.csv", "."),
        ("rooms.csv", "rooms.csv"),
    ],
)
def test_the_bag_and_its_table_find_each_other(tmp_path, table, given):
    drive(tmp_path / "drive")
    (tmp_path / table).write_text("start,end,label\n0,1,Hall\n")
    assert labels(tmp_path / given) == {0: "Hall", 1: "Hall"}


def test_one_table_labels_several_bags(tmp_path, caplog):
    drive(tmp_path / "day", without_depth=[1])
    drive(tmp_path / "night")
    (tmp_path / "rooms.csv").write_text(
        "bag,start,end,label,split,group\nday,0,2,Hall,train,a\nnight,3,4,Lab,test,b\nnight,50,60,Lab,test,b\n"
    )
    samples = read_dataset(tmp_path / "rooms.csv")
    assert Counter((x.label, x.split, x.group) for x in samples) == {
        ("Hall", "train", "a"): 3,
        ("Lab", "test", "b"): 2,
    }
    assert [round(x.load().depth_m[0, 0] * 1000) for x in samples] == [1000, 1002, 1003, 1006, 1007]
    assert "no depth: 1" in caplog.text
    assert "line 4: the span holds no frame" in caplog.text


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ("0,5,Hall\n4,6,Lab", "line 3: the span overlaps that of line 2"),
        ("5,5,Hall", "line 2: the span ends at 5"),
        ("0,,Hall", "end is empty"),
        ("0,soon,Hall", "'soon'"),
        ("0,5,", "label"),
        ("500,600,Hall", r"no span holds a frame.*9\.5 s from the stamp 2\.000"),
        ("3,5,Hall", "can be stamps.*clock"),
        ("", "lists no spans"),
    ],
)
def test_a_bad_table_is_explained(tmp_path, rows, reason):
    (tmp_path / "drive.csv").write_text(f"start,end,label\n{rows}\n")
    with pytest.raises(SmtlError, match=reason):
        read_dataset(drive(tmp_path / "drive", 2))


def test_a_bag_without_labels_says_how_to_add_them(tmp_path):
    with pytest.raises(SmtlError, match=r"drive\.csv beside it"):
        read_dataset(drive(tmp_path / "drive"))


def test_the_object_of_a_span_is_one_that_depth_cuts_out(table_view, tmp_path):
    _, rows = table_view
    write_bag([replace(rows[0], label="", time=0)], tmp_path / "shown")
    (tmp_path / "shown.csv").write_text("start,end,label\n0,1,thing\n")
    (sample,) = read_dataset(tmp_path / "shown")
    assert max(overlap(sample.box, row.box) for row in rows) > 0.5


def test_a_bags_truth_is_its_data_set(flat, tmp_path):
    samples = read_dataset(flat / "objects")[:12]
    samples = with_symmetries([replace(x, time=0) for x in samples], [f"{samples[0].label}=z,x2"])
    write_bag(samples, tmp_path / "bag", compressed=True)
    for read, written in zip(read_dataset(tmp_path / "bag"), samples, strict=True):
        for field in "label", "split", "group", "box", "quaternion_xyzw", "symmetry", "intrinsics":
            assert getattr(read, field) == getattr(written, field)
        assert read.fingerprint() == written.fingerprint()
        assert np.array_equal(read.load().rgb, written.load().rgb)


def test_a_task_is_trained_and_scored_on_spans(flat, tmp_path):
    samples = read_dataset(flat / "places")[::4]
    write_bag(
        [replace(x, label="", time=i) for i, x in enumerate(samples)], tmp_path / "drive", compressed=True
    )
    rows = "".join(f"{index},{index + 1},{sample.label}\n" for index, sample in enumerate(samples))
    (tmp_path / "drive.csv").write_text(f"start,end,label\n{rows}")
    pack = tmp_path / "rooms.safetensors"
    pack.write_bytes(
        train("scene", tmp_path / "drive", Options(method="head", input="rgb", size=64)).to_bytes()
    )
    report = evaluate(pack, tmp_path / "drive")
    assert report["samples"] == report["trained_on"] == len(samples)
    assert report["accuracy"] > 0.7


def test_a_table_in_a_code_page_is_found_and_its_encoding_named_once(tmp_path, caplog):
    bag, text = drive(tmp_path / "bag"), "start;end;label\n2;2,5;Küche\n"
    (tmp_path / "rooms.csv").write_bytes(text.encode("cp1252"))
    assert labels(bag) == {4: "Küche"}
    assert caplog.text.count("is not UTF-8") == 1
    (tmp_path / "rooms.csv").write_bytes(text.encode("mac-roman"))
    with pytest.raises(SmtlError, match="code page is unclear"):
        read_dataset(bag)
