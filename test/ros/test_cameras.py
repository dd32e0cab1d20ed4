import pytest

from smtl_perception.ros.cameras import input_sources


def topics(*arguments):
    return {name: [source.topic for source in found] for name, found in input_sources(*arguments).items()}


@pytest.mark.parametrize(
    ("camera", "colour", "depth"),
    [
        ("realsense", "/camera/camera/color/image_raw", "/camera/camera/aligned_depth_to_color/image_raw"),
        ("orbbec", "/camera/color/image_raw", "/camera/depth/image_raw"),
        ("zed", "/zed/zed_node/rgb/color/rect/image", "/zed/zed_node/depth/depth_registered"),
        ("oak", "/oak/rgb/image_rect", "/oak/stereo/image_raw"),
    ],
)
def test_a_camera_sets_the_topics(camera, colour, depth):
    found = topics(camera, {})
    assert found["rgb"][:2] == [colour, f"{colour}/compressed"]
    assert found["depth"][:2] == [depth, f"{depth}/compressedDepth"]
    assert found["camera_info"] == [colour.rpartition("/")[0] + "/camera_info"]
    assert found["depth_camera_info"] == [depth.rpartition("/")[0] + "/camera_info"]


def test_a_remapped_topic_wins_and_takes_its_calibration_along():
    found = topics("oak", {"rgb": "/left/image/compressed"})
    assert (found["rgb"], found["camera_info"]) == (["/left/image/compressed"], ["/left/camera_info"])
    assert found["depth"][0] == "/oak/stereo/image_raw"
    assert topics("oak", {"camera_info": "/k"})["camera_info"] == ["/k"]
    assert topics("none", {"rgb": "/left/image"})["camera_info"] == ["camera_info", "/left/camera_info"]


def test_the_depths_calibration_is_read_only_from_a_topic_of_its_own():
    assert topics("none", {})["depth_camera_info"] == []
    assert topics("none", {"rgb": "/a/image", "depth": "/a/depth"})["depth_camera_info"] == []
    assert topics("none", {"depth": "/b/image/compressedDepth"})["depth_camera_info"] == ["/b/camera_info"]
    assert topics("zed", {"depth_camera_info": "/k"})["depth_camera_info"] == ["/k"]
    assert topics("zed", {}, "auto", "none")["depth_camera_info"] == []


def test_depth_can_be_left_out():
    assert topics("webcam", {})["depth"] == topics("zed", {}, "auto", "none")["depth"] == []
    assert topics("webcam", {"depth": "/estimated"}, "raw", "raw")["depth"] == ["/estimated"]
