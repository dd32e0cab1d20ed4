import resource
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml

from smtl_perception.camera.frame import Frame, Intrinsics
from smtl_perception.datasets.bags.files import is_bag, open_bag
from smtl_perception.datasets.bags.frames import read_frames
from smtl_perception.datasets.bags.writer import new_bag, write_bag
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.sequences import with_stamps
from smtl_perception.errors import SmtlError
from tools.real_bags import write_tum

GREY = np.full((6, 8, 3), 90, np.uint8)
WALL_MM = np.full((6, 8), 1500, np.uint16)


@pytest.fixture
def samples(tmp_path):
    random, made = np.random.default_rng(0), []
    for index, suffix in enumerate([".jpg", ".png", ".bmp", ".jpg"]):
        image, depth = tmp_path / f"{index}{suffix}", tmp_path / f"{index}_depth.png"
        cv2.imwrite(str(image), random.integers(0, 256, (12, 16, 3), np.uint8))
        cv2.imwrite(str(depth), random.integers(0, 65536, (12, 16), np.uint16))
        made.append(Sample(image, "cup", depth, time=index / 4, intrinsics=Intrinsics(20 + index, 20, 8, 6)))
    made[1] = replace(made[1], depth=None, intrinsics=None)
    return made


def assert_same(frames, samples):
    for frame, sample in zip(frames, samples, strict=True):
        original = sample.load()
        assert (frame.stamp, frame.intrinsics) == (original.stamp, original.intrinsics)
        assert np.array_equal(frame.rgb, original.rgb)
        assert np.array_equal(frame.depth_m, original.depth_m)


@pytest.mark.parametrize(
    ("compressed", "topics"),
    [(False, {"/rgb", "/depth"}), (True, {"/rgb/compressed", "/depth/compressedDepth"})],
)
def test_frames_come_back_exactly(samples, tmp_path, compressed, topics):
    assert write_bag(samples, tmp_path / "bag", compressed=compressed) == 4
    assert_same(read_frames(tmp_path / "bag"), samples)
    with open_bag(tmp_path / "bag") as bag:
        assert set(bag.types) == {*topics, "/camera_info", "/truth"}
        assert not compressed or bytes(bag.first("/rgb/compressed").data) == samples[0].image.read_bytes()


def test_one_of_two_cameras_on_a_topic_is_read(tmp_path, caplog):
    with new_bag(tmp_path / "bag") as camera:
        for tick in range(6):
            camera.frame_id = ("front", "rear")[tick % 2]
            camera.frame(tick / 10, Frame.of(GREY + tick % 2, WALL_MM * (1 + tick % 2)))
    frames = list(read_frames(tmp_path / "bag"))
    assert [(frame.rgb.max(), round(float(frame.depth_m.max()), 3)) for frame in frames] == [(90, 1.5)] * 3
    assert "3 image(s) with the frame_id 'rear' were left out" in caplog.text


@pytest.mark.parametrize(("name", "options"), [("old.bag", []), ("new", ["--dst-storage", "mcap"])])
def test_ros1_and_mcap_are_read(samples, tmp_path, name, options):
    write_bag(samples, tmp_path / "bag")
    convert = [sys.executable, "-m", "rosbags.convert", "--src", tmp_path / "bag", "--dst", tmp_path / name]
    subprocess.run([*convert, *options], check=True)
    assert is_bag(tmp_path / name)
    assert_same(read_frames(tmp_path / name), samples)


def test_storage_is_read_without_its_metadata(samples, tmp_path, caplog):
    write_bag(samples, tmp_path / "bag")
    (tmp_path / "bag/metadata.yaml").unlink()
    assert_same(read_frames(tmp_path / "bag/bag.db3"), samples)
    assert "cut off" not in caplog.text
    assert_same(read_frames(tmp_path / "bag"), samples)
    assert "cut off" in caplog.text


def test_metadata_is_in_the_form_that_humble_parses(samples, tmp_path):
    write_bag(samples, tmp_path / "bag")
    metadata = yaml.safe_load((tmp_path / "bag/metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert metadata["storage_identifier"] == "sqlite3"
    assert {
        topic["topic_metadata"]["offered_qos_profiles"] for topic in metadata["topics_with_message_count"]
    } == {""}


def test_a_folder_of_images_is_not_a_bag(samples, tmp_path):
    assert not is_bag(tmp_path)
    assert not is_bag(samples[0].image)


def test_boxes_of_one_image_are_one_frame(samples, tmp_path):
    assert write_bag([samples[0], replace(samples[0], box=(0, 0, 4, 4)), samples[1]], tmp_path / "bag") == 2


@pytest.mark.parametrize("times", [(5, 6, 0, 1), (0.5, 0.6, 0.1, 0.2), (3, 3, 3, 3)])
def test_order_survives_times_that_do_not_advance(samples, tmp_path, times):
    samples = [replace(samples[index], time=time) for index, time in zip((0, 2, 3, 0), times, strict=True)]
    write_bag(samples, tmp_path / "bag")
    assert_same(read_frames(tmp_path / "bag"), samples)


def test_float_depth_keeps_its_precision(samples, tmp_path):
    cv2.imwrite(str(tmp_path / "depth.tiff"), np.full((12, 16), 1.23456, np.float32))
    sample = replace(samples[0], depth=tmp_path / "depth.tiff")
    write_bag([sample], tmp_path / "bag")
    assert_same(read_frames(tmp_path / "bag"), [sample])


def test_a_failed_write_leaves_nothing_and_replaces_nothing(samples, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(SmtlError, match="already exists"):
        write_bag(samples, samples[0].image)
    with pytest.raises(SmtlError, match="ROS 1"):
        write_bag(samples, out / "drive.bag")
    with pytest.raises(SmtlError, match="its time is -1"):
        write_bag([replace(samples[0], time=-1)], out / "bag")
    samples[3].image.unlink()
    with pytest.raises(SmtlError, match=r"3\.jpg"):
        write_bag(samples, out / "bag")
    assert not list(out.iterdir())


def test_a_full_disk_is_named_and_leaves_nothing(samples, tmp_path):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, before[1]))
    try:
        with pytest.raises(SmtlError, match=r"bag was not written .* Make room"):
            write_bag(samples, tmp_path / "out" / "bag")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list((tmp_path / "out").iterdir())


def test_several_cameras_are_listed_and_can_be_chosen(tmp_path):
    with new_bag(tmp_path / "bag") as bag:
        for camera, grey in ("/left", GREY), ("/right", GREY * 2):
            bag.raw(f"{camera}/rgb", 1, grey, "rgb8")
            bag.compressed(f"{camera}/rgb/compressed", 1, b"", "jpeg")
            bag.raw(f"{camera}/depth", 1, WALL_MM, "16UC1")
    with pytest.raises(SmtlError, match=r"colour topics.*: /left/rgb, /right/rgb\."):
        list(read_frames(tmp_path / "bag"))
    with pytest.raises(SmtlError, match=r"depth topics.*/left/depth, /right/depth"):
        list(read_frames(tmp_path / "bag", "/right/rgb"))
    with pytest.raises(SmtlError, match=r"no images on /rgb.*/left/rgb"):
        list(read_frames(tmp_path / "bag", "/rgb"))
    (frame,) = read_frames(tmp_path / "bag", "/right/rgb", "/right/depth")
    assert (frame.rgb[0, 0, 0], frame.depth_m[0, 0]) == (180, pytest.approx(1.5))
    assert next(read_frames(tmp_path / "bag", "/right/rgb", "")).depth_m is None


def test_a_recording_of_all_of_a_cameras_topics_is_not_ambiguous(tmp_path):
    with new_bag(tmp_path / "bag") as bag:
        bag.raw("/camera/color/image_raw", 1, GREY, "rgb8")
        bag.raw("/camera/aligned_depth_to_color/image_raw", 1, WALL_MM, "16UC1")
        bag.frame_id = "camera_depth_optical_frame"
        bag.raw("/camera/depth/image_rect_raw", 1, WALL_MM * 2, "16UC1")
        bag.raw("/camera/infra1/image_rect_raw", 1, GREY[..., 0] * 2, "mono8")
    (frame,) = read_frames(tmp_path / "bag")
    assert (frame.rgb[0, 0, 0], frame.depth_m[0, 0]) == (90, pytest.approx(1.5))


def test_depth_that_never_pairs_is_reported(tmp_path, caplog):
    with new_bag(tmp_path / "bag") as bag:
        bag.raw("/depth", 1, WALL_MM, "16UC1")
        bag.raw("/rgb", 1.1, GREY, "rgb8")
    assert [frame.depth_m for frame in read_frames(tmp_path / "bag")] == [None]
    assert "1 of 1 frames have no image on /depth" in caplog.text


def test_stills_are_stamped_far_apart_but_recorded_at_the_frame_rate(samples, tmp_path):
    write_bag(
        with_stamps([replace(x, time=None, box=(0, 0, 4, 4)) for x in samples]),
        tmp_path / "bag",
        fps=2,
    )
    with open_bag(tmp_path / "bag") as bag:
        times = [(time_ns / 1e9, message.header.stamp.sec) for _, time_ns, message in bag.messages(["/rgb"])]
    assert times == [(0, 0), (0.5, 100), (1, 200), (1.5, 300)]


def test_a_broken_image_is_reported_and_the_rest_is_read(tmp_path, caplog):
    with new_bag(tmp_path / "bag") as bag:
        for time, encoding in enumerate(["rgb8", "hsv8", "rgb8"]):
            bag.raw("/rgb", time, GREY, encoding)
    assert [frame.stamp for frame in read_frames(tmp_path / "bag")] == [0, 2]
    assert "/rgb at 1.000 s cannot be read" in caplog.text


def test_a_topic_whose_only_message_is_damaged_costs_no_frame(samples, tmp_path, caplog):
    write_bag(samples[:1], tmp_path / "bag")
    with closing(sqlite3.connect(tmp_path / "bag/bag.db3")) as database, database:
        others = "SELECT id FROM topics WHERE name != '/rgb'"
        database.execute(f"UPDATE messages SET data = x'00' WHERE topic_id IN ({others})")
    (frame,) = read_frames(tmp_path / "bag")
    assert (frame.size, frame.depth_m, frame.intrinsics) == ((16, 12), None, None)
    assert "/camera_info at 0.000 s is damaged" in caplog.text


def test_a_bag_without_usable_colour_is_an_error(tmp_path):
    for name, pixels, encoding, reason in ("a", GREY, "hsv8", "hsv8"), ("b", WALL_MM, "16UC1", "no colour"):
        with new_bag(tmp_path / name) as bag:
            bag.raw("/image", 1, pixels, encoding)
        with pytest.raises(SmtlError, match=reason):
            list(read_frames(tmp_path / name))


@pytest.mark.parametrize("name", ["missing.bag", "text.bag", "text.db3", "text.mcap", "text.txt"])
def test_what_is_not_a_bag_is_named(tmp_path, name):
    if name.startswith("text"):
        (tmp_path / name).write_text("not a bag\n" * 20)
    with pytest.raises(SmtlError, match=name):
        list(read_frames(tmp_path / name))


def test_a_real_realsense_bag(real_data):
    (frame,) = read_frames(real_data / "rosbags/realsense/single_depth_color_640x480.bag")
    assert frame.size == (640, 480)
    assert 600 < frame.intrinsics.fx < 630  # The colour camera's; the depth camera's is near 385.


def test_every_real_kinect_frame_finds_its_depth(real_data, tmp_path):
    medians_m = [
        np.median(frame.depth_m[frame.depth_m > 0]) for frame in read_frames(write_tum(real_data, tmp_path))
    ]
    assert len(medians_m) == 90
    assert 0.5 < min(medians_m) < max(medians_m) < 4
