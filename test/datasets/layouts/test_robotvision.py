import pickle
import random
import tarfile
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from smtl_perception import SmtlError
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.layouts.robotvision import frame_numbers
from smtl_perception.datasets.sources import read_source

AREAS = {1: "Lab", 2: "Lab", 9: "Large_Office 1", 10: "Kitchen", 100: "Kitchen"}


def write_sequence(folder, areas=AREAS):
    """Red is the frame's number, and only the right camera sees blue."""
    folder.mkdir(parents=True)
    for number, area in areas.items():
        for camera, blue in (("Left", 0), ("Right", 200)):
            name = "_".join(filter(None, (str(number), camera, area)))
            cv2.imwrite(str(folder / f"{name}.jpeg"), np.full((48, 64, 3), (blue, 0, number), np.uint8))
    return folder


def pack(folder, suffix):
    archive = folder.with_name(f"packed{suffix}")
    files = sorted(folder.iterdir())
    random.Random(0).shuffle(files)
    with tarfile.open(archive, f"w:{suffix[5:]}") as tar:
        for file in files:
            tar.add(file, f"./{folder.name}/{file.name}")
    return archive


@pytest.mark.parametrize("suffix", [None, ".tar", ".tar.gz", ".tar.bz2", ".tar.xz"])
def test_a_stereo_pair_is_one_frame_in_numeric_order(tmp_path, suffix):
    folder = write_sequence(tmp_path / "drive")
    (folder / "9_Left_Large_Office 1.jpeg").unlink()
    (folder / "._1_Left_Lab.jpeg").write_text("resource fork")
    (folder / "notes.txt").touch()
    path = pack(folder, suffix) if suffix else folder
    before = set(tmp_path.rglob("*"))
    samples = pickle.loads(pickle.dumps(read_dataset(path)))
    assert dict(zip(frame_numbers(samples), (x.label for x in samples), strict=True)) == AREAS
    assert [x.time for x in samples] == [0.2, 0.4, 1.8, 2, 20]
    with ThreadPoolExecutor(4) as pool:
        colours = [frame.rgb[0, 0] for frame in pool.map(lambda x: x.load(), samples)]
    assert np.allclose(colours, [(number, 0, 200 * (number == 9)) for number in AREAS], atol=3)
    assert [x.fingerprint() for x in samples] == [x.fingerprint() for x in read_dataset(folder)]
    assert set(tmp_path.rglob("*")) == before


def test_an_unlabelled_sequence_is_a_source_but_not_data(tmp_path):
    archive = pack(write_sequence(tmp_path / "testing", dict.fromkeys(AREAS, "")), ".tar")
    assert [source_frame.frame.stamp for source_frame in read_source(archive)] == [0.2, 0.4, 1.8, 2, 20]
    with pytest.raises(SmtlError, match=r"1_Left\.jpeg has no label"):
        read_dataset(archive)


def test_the_folder_that_unpacking_makes_is_entered(tmp_path):
    write_sequence(tmp_path / "validation/validation")
    assert len(read_dataset(tmp_path / "validation")) == len(AREAS)


def test_the_whole_contest_is_not_taken_for_a_folder_per_label(tmp_path):
    for name in ("training_easy", "validation"):
        write_sequence(tmp_path / name)
    with pytest.raises(SmtlError, match=r"Give one of them, such as .*training_easy"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    ("name", "message"),
    [("01_Left_Lab.jpeg", "both frame 1"), ("2_Left_Hall.jpeg", "both frame 2"), ("map.jpg", "is not named")],
)
def test_an_odd_image_is_named(tmp_path, name, message):
    (write_sequence(tmp_path / "drive") / name).touch()
    with pytest.raises(SmtlError, match=message):
        read_dataset(tmp_path / "drive")


@pytest.mark.parametrize("suffix", [".tar", ".tar.gz"])
def test_an_archive_that_is_cut_anywhere_is_refused(tmp_path, suffix):
    archive = pack(write_sequence(tmp_path / "drive"), suffix)
    whole = archive.read_bytes()
    end = len(whole.rstrip(b"\0")) - 64
    for length in (*range(0, end, 512), *random.Random(0).sample(range(end), 20)):
        archive.write_bytes(whole[:length])
        with pytest.raises(SmtlError, match="cut short"):
            read_dataset(archive)


def test_a_replaced_archive_is_read_afresh(tmp_path):
    assert len(read_dataset(pack(write_sequence(tmp_path / "a"), ".tar.gz"))) == len(AREAS)
    assert len(read_dataset(pack(write_sequence(tmp_path / "b", {1: "Lab"}), ".tar.gz"))) == 1


def test_an_archives_image_is_checked_like_a_file(tmp_path):
    folder = write_sequence(tmp_path / "a", {1: "Lab"})
    jpeg = (folder / "1_Left_Lab.jpeg").read_bytes()
    size_at = jpeg.index(b"\xff\xc0") + 5
    (folder / "1_Left_Lab.jpeg").write_bytes(jpeg[:size_at] + b"\x27\x10" * 2 + jpeg[size_at + 4 :])
    with pytest.raises(SmtlError, match="10000x10000; the limit"):
        read_dataset(pack(folder, ".tar"))[0].load()
