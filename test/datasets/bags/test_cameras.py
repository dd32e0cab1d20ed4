"""A bag's calibration, depth unit and transforms, on a wall whose left part is nearer."""

import struct
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from smtl_perception.camera import Frame, Intrinsics
from smtl_perception.camera.calibration import Lens
from smtl_perception.camera.options import CameraOptions
from smtl_perception.camera.transforms import matrix_of
from smtl_perception.datasets.bags.messages import header_message, info_message, info_of, tf_message
from smtl_perception.datasets.bags.writer import new_bag, write_bag
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.datasets.options import SourceOptions
from smtl_perception.datasets.sources import read_source
from smtl_perception.errors import SmtlError

SIZE = (64, 48)
COLOUR, WIDE = Intrinsics(60.0, 60.0, 31.5, 23.5), Intrinsics(40.0, 40.0, 31.5, 23.5)
GREY = np.full((48, 64, 3), 90, np.uint8)
# In WIDE, the step lies at x / z = 0.2. From 10 cm to the left, COLOUR sees it at column 31.5 + 60 * 0.3.
STEP_MM = np.where(np.arange(64) < 40, 1000, 2000).astype(np.uint16)[None].repeat(48, 0)
STEP_COLUMN = 50


def frames(path, **options):
    return [item.frame for item in read_source(path, options=SourceOptions(**options))]


def assert_registered(frame):
    row_m = frame.depth_m[24]
    assert frame.intrinsics == COLOUR
    assert np.count_nonzero(np.isclose(row_m, 1)) == pytest.approx(STEP_COLUMN, abs=1)
    assert row_m[-3] == pytest.approx(2)


def write_info(bag, topic, camera, frame_id, **changes):
    bag.write(topic, 1, info_message(header_message(1, frame_id), replace(info_of(camera, SIZE), **changes)))


def write_unregistered(path, unit_m=0.001):
    """One frame, whose transforms are recorded after it."""
    with new_bag(path) as bag:
        for stream, camera in ("depth", WIDE), ("color", COLOUR):
            write_info(bag, f"/camera/{stream}/camera_info", camera, f"{stream}_optical_frame")
        bag.frame_id = "depth_optical_frame"
        bag.raw("/camera/depth/image_raw", 1, STEP_MM * round(0.001 / unit_m), "16UC1")
        bag.frame_id = "color_optical_frame"
        bag.raw("/camera/color/image_raw", 1, GREY, "rgb8")
        bag.write("/tf", 1.2, tf_message(header_message(1, "odom"), bag.frame_id, np.array([0.6, -0.8, 0])))
        static = tf_message(header_message(0, bag.frame_id), "depth_optical_frame", np.array([0, 0, 1.0]))
        static.transforms[0].transform.translation.x = 0.1
        bag.write("/tf_static", 9, static)
    return path


def write_realsense(path, option_name, option_m, appended_m=None, extrinsics=True):
    """The RealSense Viewer's layout. The depth is in units of 0.1 mm."""
    store = get_typestore(Stores.ROS1_NOETIC)
    depth, colour = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"

    def new(name, *fields):
        return store.types[name.replace("/", "/msg/")](*fields)

    def header(frame_id):
        return new("std_msgs/Header", 0, new("builtin_interfaces/Time", 1, 0), frame_id)

    def write(topic, message, appended=b""):
        connection = writer.add_connection(topic, message.__msgtype__, typestore=store)
        writer.write(connection, 1, bytes(store.serialize_ros1(message, message.__msgtype__)) + appended)

    with Writer(path) as writer:
        write(f"/device_0/sensor_0/option/{option_name}/value", new("std_msgs/Float32", option_m))
        for stream, camera, x_m, pixels, encoding, unit_m in (
            (depth, WIDE, 0.0, STEP_MM * 10, "mono16", appended_m),
            (colour, COLOUR, 0.1, GREY, "rgb8", 0.0),
        ):
            matrices = np.zeros(5), np.array(info_of(camera, SIZE).k), np.zeros(9), np.zeros(12)
            roi = new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
            info = new("sensor_msgs/CameraInfo", header(""), 48, 64, "Brown Conrady", *matrices, 0, 0, roi)
            write(f"{stream}/info/camera_info", info)
            data, version = pixels.view(np.uint8).ravel(), "0" if appended_m is None else "1"
            image = new("sensor_msgs/Image", header(version), 48, 64, encoding, 0, len(data) // 48, data)
            write(f"{stream}/image/data", image, b"" if appended_m is None else struct.pack("<f", unit_m))
            if extrinsics:
                shift, turn = (
                    new("geometry_msgs/Vector3", x_m, 0, 0),
                    new("geometry_msgs/Quaternion", 0, 0, 0, 1),
                )
                write(f"{stream}/tf/0", new("geometry_msgs/Transform", shift, turn))
    return path


@pytest.mark.parametrize(
    "units", [("Depth Units", 1e-4), ("Depth_Units", 1e-4, 0.0), ("Depth_Units", 1e-3, 1e-4)]
)
def test_a_realsense_recording_is_scaled_and_registered(tmp_path, caplog, units):
    (frame,) = frames(write_realsense(tmp_path / "a.bag", *units))
    assert_registered(frame)
    assert (frame.problems, caplog.text) == ((), "")


def test_a_realsense_recording_without_extrinsics_has_no_depth(tmp_path):
    (frame,) = frames(write_realsense(tmp_path / "a.bag", "Depth Units", 1e-4, extrinsics=False))
    assert frame.depth_m is None
    assert "not registered" in frame.problems[0]


def test_the_real_recordings_depth_is_moved_to_the_colours_narrower_view(real_data):
    path = real_data / "rosbags/realsense/single_depth_color_640x480.bag"
    (registered,) = frames(path, pairing_slop_s=0.11)
    (raw,) = frames(path, pairing_slop_s=0.11, camera=CameraOptions(depth_registered="yes"))
    # The recording's own numbers, applied as librealsense applies them.
    rows, columns = np.nonzero(raw.depth_m)
    rays = np.c_[(columns - 331.388) / 390.431, (rows - 242.187) / 390.431, np.ones(len(rows))]
    turn = Rotation.from_quat([-0.0000532, 0.0064634, 0.0051549, 0.9999658])
    points = turn.apply(rays * raw.depth_m[rows, columns, None]) + np.array([0.014311, 0.000602, 0.000611])
    x, y = np.rint(points[:, :2] / points[:, 2:] * (613.204, 613.419) + (319.939, 239.183)).astype(int).T
    inside = (x >= 0) & (x < 640) & (y >= 0) & (y < 480)
    is_close = np.isclose(registered.depth_m[y[inside], x[inside]], points[inside, 2], rtol=0.01)
    assert (registered.problems, is_close.mean() > 0.9) == ((), True)


def test_librealsenses_name_for_yuyv_is_read(tmp_path):
    with new_bag(tmp_path / "bag") as bag:
        bag.raw("/device_0/sensor_1/Color_0/image/data", 1, np.full((6, 8, 2), 128, np.uint8), "YUYV")
    assert frames(tmp_path / "bag")[0].rgb == pytest.approx(130, abs=1)


def test_tf_registers_depth_and_tells_up(tmp_path):
    (frame,) = frames(write_unregistered(tmp_path / "bag"))
    assert_registered(frame)
    assert frame.up == pytest.approx([0.6, -0.8, 0])


@pytest.mark.parametrize("compressed", [False, True])
def test_samples_and_their_bag_have_the_frames_that_predict_reads(tmp_path, compressed):
    path, camera = write_unregistered(tmp_path / "bag", 1e-4), CameraOptions(depth_unit_m=1e-4)
    (tmp_path / "bag.csv").write_text("start,end,label\n0,0.5,Hall\n")
    (expected,), samples = frames(path, camera=camera), read_dataset(path, options=SourceOptions(camera))
    write_bag(samples, tmp_path / "copy", compressed=compressed)
    assert_registered(expected)
    for frame in samples[0].load(), *frames(tmp_path / "copy"):
        assert frame.depth_m == pytest.approx(expected.depth_m, abs=5e-4 * compressed)
        assert (frame.intrinsics, frame.up) == (COLOUR, pytest.approx(expected.up))


def test_samples_keep_the_brightness_that_the_whole_stream_gave_them(tmp_path):
    with new_bag(tmp_path / "bag") as bag:
        for stamp_s, value in enumerate([4000, 800]):
            bag.raw("/rgb", stamp_s, np.full((6, 8, 3), value, np.uint16), "rgb16")
    (tmp_path / "bag.csv").write_text("start,end,label\n0,2,Hall\n")
    assert [sample.load().rgb.max() for sample in read_dataset(tmp_path / "bag")] == [250, 50]


def test_a_written_bag_keeps_each_frames_whole_calibration(tmp_path):
    cameras = [
        replace(COLOUR, lens=Lens("plumb_bob", (-0.2, 0.05))),
        replace(WIDE, lens=Lens("equidistant")),
        replace(COLOUR, lens=Lens("rational_polynomial", (0.1, 0, 0, 0, 0, 0.2))),
        None,
        WIDE,
        COLOUR,
    ]
    with new_bag(tmp_path / "bag") as bag:
        for index, camera in enumerate(cameras):
            bag.frame(index / 10, Frame(GREY, intrinsics=camera))
    assert [frame.intrinsics for frame in frames(tmp_path / "bag")] == cameras


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.tuples(*[st.integers(-3, 3)] * 3).filter(any))
def test_the_written_transform_turns_up_to_z(direction):
    up = direction / np.linalg.norm(direction)
    (stamped,) = tf_message(header_message(0, "odom"), "camera", up).transforms
    assert matrix_of(stamped.transform)[:3, :3] @ up == pytest.approx([0, 0, 1], abs=1e-9)


@pytest.mark.parametrize(
    "infos",
    [
        [("/zed/rgb/camera_info", COLOUR, "left"), ("/zed/rgb/image/camera_info", COLOUR, "left")],
        [("/zed/a/camera_info", COLOUR, "left"), ("/zed/b/camera_info", COLOUR, "left")],
        [("/zed/rgb/camera_info", WIDE, "right"), ("/elsewhere/camera_info", COLOUR, "left")],
        [("/camera_info", WIDE, "right"), ("/camera_info", COLOUR, "left")],
    ],
)
def test_camera_info_is_chosen_by_frame_id(tmp_path, infos):
    with new_bag(tmp_path / "bag") as bag:
        bag.frame_id = "left"
        bag.raw("/zed/rgb/image", 0.9, GREY, "rgb8")
        for info in infos:
            write_info(bag, *info)
    assert frames(tmp_path / "bag")[0].intrinsics == COLOUR


def test_of_camera_infos_that_tie_and_differ_the_user_names_one(tmp_path, caplog):
    with new_bag(tmp_path / "bag") as bag:
        write_info(bag, "/a/camera_info", WIDE, bag.frame_id)
        write_info(bag, "/b/camera_info", COLOUR, bag.frame_id)
        bag.raw("/rgb", 1, GREY, "rgb8")
    assert frames(tmp_path / "bag")[0].intrinsics is None
    assert "--camera-info-topic: /a/camera_info, /b/camera_info" in caplog.text
    assert frames(tmp_path / "bag", camera_info_topic="/b/camera_info")[0].intrinsics == COLOUR
    with pytest.raises(SmtlError, match=r"no camera_info on /c\. It has: /a/"):
        frames(tmp_path / "bag", camera_info_topic="/c")


@pytest.mark.parametrize(
    ("image", "rectified", "expected"),
    [("image_raw", "auto", COLOUR), ("image_rect", "auto", WIDE), ("image_raw", "yes", WIDE)],
)
def test_the_topic_tells_raw_from_rectified(tmp_path, image, rectified, expected):
    with new_bag(tmp_path / "bag") as bag:
        write_info(bag, "/camera_info", COLOUR, bag.frame_id, p=info_of(WIDE, SIZE).p)
        bag.raw(f"/{image}", 1, GREY, "rgb8")
    assert frames(tmp_path / "bag", camera=CameraOptions(rectified=rectified))[0].intrinsics == expected


@pytest.mark.parametrize("topic", ["/camera/ir/image_raw", "/device_0/sensor_0/Infrared_1/image/data"])
def test_infrared_is_never_depth(tmp_path, topic):
    with new_bag(tmp_path / "bag") as bag:
        bag.raw(topic, 1, STEP_MM, "mono16")
        bag.raw("/rgb", 1, GREY, "rgb8")
    (found,), (named,) = frames(tmp_path / "bag"), frames(tmp_path / "bag", depth_topic=topic)
    assert (found.depth_m, found.problems, named.depth_m) == (None, (), None)
    assert "infrared" in named.problems[0]


def test_a_wider_slop_pairs_late_depth(tmp_path, caplog):
    with new_bag(tmp_path / "bag") as bag:
        bag.raw("/rgb", 1, GREY, "rgb8")
        bag.raw("/depth", 1.4, STEP_MM, "16UC1")
    assert frames(tmp_path / "bag")[0].depth_m is None
    assert "--pairing-slop-s" in caplog.text
    assert frames(tmp_path / "bag", pairing_slop_s=0.5)[0].depth_m[0, 0] == pytest.approx(1)
