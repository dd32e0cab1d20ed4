import os
import unicodedata

import cv2
import numpy as np
import pytest

from smtl_perception import SmtlError
from smtl_perception.datasets.files import listing
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.sources import read_source
from smtl_perception.drawing.video import new_video


def write(root, *names):
    for name in names:
        pixels = (
            np.full((6, 8), 900, np.uint16) if "depth" in name else np.full((6, 8, 3), (0, 0, 255), np.uint8)
        )
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(cv2.imencode(".png", pixels)[1].tobytes())


def test_a_folder_per_label_in_natural_order_with_groups_and_depth(tmp_path):
    write(
        tmp_path, "cup/10.PNG", "cup/2.png", "cup/2_depth.png", "Tür/red/1.png", "cup/._2.png", ".git/x.png"
    )
    write(tmp_path, "__MACOSX/cup/2.png", "cup/@eaDir/2.png/small.jpg", "cup/2.HEIC", ".DS_Store")
    (tmp_path / "cup" / "Thumbs.db").touch()
    (tmp_path / "Tür").rename(tmp_path / unicodedata.normalize("NFD", "Tür"))
    samples = read_dataset(tmp_path)
    assert [(s.label, s.image.name, s.group, bool(s.depth)) for s in samples] == [
        ("cup", "2.png", None, True),
        ("cup", "10.PNG", None, False),
        ("Tür", "1.png", "Tür/red", False),
    ]
    frame = samples[0].load()
    assert (frame.rgb[0, 0].tolist(), frame.depth_m[0, 0]) == ([255, 0, 0], pytest.approx(0.9))


@pytest.mark.parametrize("pattern", ["{}/cup/1.png", "cup/{}/1.png"])
def test_split_folders_are_not_labels(tmp_path, pattern):
    write(tmp_path, *map(pattern.format, ("Train", "val", "test")), "notes/readme.txt")
    assert {(s.label, s.split) for s in read_dataset(tmp_path)} == {
        ("cup", x) for x in ("train", "validation", "test")
    }


def test_images_beside_the_split_folders_are_refused_but_a_toy_train_is_a_label(tmp_path):
    write(tmp_path, "a/train/cup/1.png", "a/test/cup/1.png", "a/more/1.png", "b/train/1.png", "b/car/1.png")
    with pytest.raises(SmtlError, match="more has images outside"):
        read_dataset(tmp_path / "a")
    assert [sample.label for sample in read_dataset(tmp_path / "b")] == ["car", "train"]


@pytest.mark.parametrize(
    ("names", "warning"),
    [
        (["cup/1.png", "mug/clip.mp4"], "mug holds no image"),
        (["data/cup/1.png", "data/mug/1.png"], "has one label, 'data'"),
        (["train/cup/1.png", "new/1.png"], "train is not taken for a split"),
        (["cup/test/1.png", "cup/2.png"], "test is not taken for a split"),
    ],
)
def test_a_doubtful_tree_gets_a_warning(tmp_path, caplog, names, warning):
    write(tmp_path, *names)
    read_dataset(tmp_path)
    assert warning in caplog.text


@pytest.mark.parametrize(("target", "cause"), [("..", "folder that holds it"), ("gone", "broken link")])
def test_links_are_followed_and_a_bad_one_is_named(tmp_path, target, cause):
    write(tmp_path, "data/cup/1.png", "elsewhere/2.png")
    (tmp_path / "data/cup/more").symlink_to(tmp_path / "elsewhere")
    assert [sample.image.name for sample in read_dataset(tmp_path / "data")] == ["1.png", "2.png"]
    (tmp_path / "data/cup/link").symlink_to(target)
    with pytest.raises(SmtlError, match=f"cup/link.*{cause}"):
        read_dataset(tmp_path / "data")


def test_a_label_that_is_not_text_and_too_many_files_are_refused(tmp_path, monkeypatch):
    write(tmp_path, os.fsdecode("Tür/1.png".encode("cp1252")), "cup/1.png")
    with pytest.raises(SmtlError, match="Rename the folder"):
        read_dataset(tmp_path)
    monkeypatch.setattr(listing, "MAX_FILES", 1)
    with pytest.raises(SmtlError, match="limit of 1 files"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("loose.png", "has no label"),
        ("cup/9_depth.png", "no colour image"),
        ("cup/phone.HEIC", "cannot be read"),
    ],
)
def test_no_image_is_dropped_silently(tmp_path, name, cause):
    write(tmp_path, "cup/1.png", name)
    with pytest.raises(SmtlError, match=f"{name}.*{cause}"):
        read_dataset(tmp_path)


def test_depth_is_not_taken_for_colour(tmp_path):
    write(tmp_path, "depth/1.png")
    with pytest.raises(SmtlError, match="looks like depth"):
        list(read_source(tmp_path))


def test_an_image_is_a_moment_and_a_folder_is_a_sequence(tmp_path):
    write(tmp_path, "1.png", "1_depth.PNG", "2.png")
    (source_frame,) = read_source(tmp_path / "1.png")
    assert (source_frame.frame.stamp, source_frame.frame.depth_m.shape) == (None, (6, 8))
    assert [source_frame.frame.stamp for source_frame in read_source(tmp_path, fps=2)] == [0, 0.5]


def test_a_written_video_reads_back_at_its_rate_whatever_the_sizes(tmp_path):
    with new_video(tmp_path / "v.mp4") as add:
        for index in range(13):
            add(np.full((47 + index, 63, 3), (200, 20, 20), np.uint8), index / 4)
    source_frames = list(read_source(tmp_path / "v.mp4"))
    assert [source_frame.frame.stamp for source_frame in source_frames] == pytest.approx(np.arange(13) / 4)
    assert source_frames[-1].frame.rgb[10, 10].tolist() == pytest.approx([200, 20, 20], abs=12)
