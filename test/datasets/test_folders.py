import cv2
import numpy as np
import pytest

from smtl_perception import SmtlError
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.sources import read_source
from smtl_perception.datasets.video import new_video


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
    (tmp_path / "cup" / "Thumbs.db").touch()
    samples = read_dataset(tmp_path)
    assert [(s.label, s.image.name, s.group, bool(s.depth)) for s in samples] == [
        ("Tür", "1.png", "Tür/red", False),
        ("cup", "2.png", None, True),
        ("cup", "10.PNG", None, False),
    ]
    frame = samples[1].load()
    assert (frame.rgb[0, 0].tolist(), frame.depth_m[0, 0]) == ([255, 0, 0], pytest.approx(0.9))


def test_split_folders_are_not_labels(tmp_path):
    write(tmp_path, "Train/cup/1.png", "val/cup/1.png", "test/cup/1.png")
    assert {(s.label, s.split) for s in read_dataset(tmp_path)} == {
        ("cup", x) for x in ("train", "validation", "test")
    }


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


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_cut_off_image_is_named(tmp_path, suffix, share):
    content = cv2.imencode(suffix, np.random.default_rng(0).integers(255, size=(64, 64, 3), dtype=np.uint8))[
        1
    ]
    (tmp_path / f"cut{suffix}").write_bytes(content.tobytes()[: int(share * len(content))])
    with pytest.raises(SmtlError, match=f"cut{suffix}: the image is damaged"):
        Sample(tmp_path / f"cut{suffix}", "cup").load()


def test_depth_is_not_taken_for_colour(tmp_path):
    write(tmp_path, "depth/1.png")
    with pytest.raises(SmtlError, match="looks like depth"):
        list(read_source(tmp_path))


def test_an_image_is_a_moment_and_a_folder_is_a_sequence(tmp_path):
    write(tmp_path, "1.png", "1_depth.png", "later/2.png")
    (shot,) = read_source(tmp_path / "1.png")
    assert (shot.frame.stamp, shot.frame.depth_m.shape) == (None, (6, 8))
    assert [shot.frame.stamp for shot in read_source(tmp_path, fps=2)] == [0, 0.5]


def test_a_written_video_reads_back_at_its_rate_whatever_the_sizes(tmp_path):
    with new_video(tmp_path / "v.mp4") as add:
        for index in range(13):
            add(np.full((47 + index, 63, 3), (200, 20, 20), np.uint8), index / 4)
    shots = list(read_source(tmp_path / "v.mp4"))
    assert [shot.frame.stamp for shot in shots] == pytest.approx(np.arange(13) / 4)
    assert shots[-1].frame.rgb[10, 10].tolist() == pytest.approx([200, 20, 20], abs=12)
