"""Which topics each of the node's inputs may come from."""

from collections.abc import Mapping
from typing import NamedTuple

from smtl_perception.camera.messages import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE

DETECTIONS = "vision_msgs/msg/Detection2DArray"
_SUFFIXES = ("/compressed", "/compressedDepth")


class CameraPreset(NamedTuple):
    """A driver's default topics, and what it must be told before it publishes each of them."""

    rgb: str
    depth: str
    depth_switch: str = ""
    rgb_switch: str = ""


CAMERAS = {
    "none": CameraPreset("rgb", "depth"),
    "realsense": CameraPreset(
        "/camera/camera/color/image_raw",
        "/camera/camera/aligned_depth_to_color/image_raw",
        "align_depth.enable:=true",
    ),
    "orbbec": CameraPreset("/camera/color/image_raw", "/camera/depth/image_raw", "depth_registration:=true"),
    "zed": CameraPreset("/zed/zed_node/rgb/color/rect/image", "/zed/zed_node/depth/depth_registered"),
    # Despite its name, this depth is rectified, so it lines up with image_rect and not with image_raw.
    "oak": CameraPreset("/oak/rgb/image_rect", "/oak/stereo/image_raw", rgb_switch="rectify_rgb:=true"),
    "webcam": CameraPreset("/image_raw", ""),
}


class TopicSource(NamedTuple):
    """A topic, and the type of message to expect on it."""

    topic: str
    type_name: str


def input_sources(
    camera: str, remapped: Mapping[str, str], rgb_transport: str = "auto", depth_transport: str = "auto"
) -> dict[str, list[TopicSource]]:
    """List each input's sources in order of preference. A remapped input ignores the camera's topics."""
    rgb, depth = remapped.get("rgb", CAMERAS[camera].rgb), remapped.get("depth", CAMERAS[camera].depth)
    infos = ["camera_info", _info_beside(rgb)] if camera == "none" else [_info_beside(rgb)]
    if "camera_info" in remapped:
        infos = [remapped["camera_info"]]
    depth_info = remapped.get("depth_camera_info", _info_beside(depth))
    has_depth_info = depth and depth_transport != "none" and depth_info not in infos
    # Of messages that are ready together, the executor takes these in order, so colour finds the rest.
    return {
        "camera_info": [TopicSource(topic, CAMERA_INFO) for topic in dict.fromkeys(infos)],
        "depth_camera_info": [TopicSource(depth_info, CAMERA_INFO)] if has_depth_info else [],
        "detections": [TopicSource(remapped.get("detections", "detections"), DETECTIONS)],
        # depth/compressed is fine as PNG, and as JPEG it earns an explanation instead of silence.
        "depth": _image_sources(depth, _SUFFIXES[::-1], depth_transport),
        "rgb": _image_sources(rgb, _SUFFIXES[:1], rgb_transport),
    }


def _info_beside(topic: str) -> str:
    image = topic.rpartition("/")[0] if topic.endswith(_SUFFIXES) else topic
    return "".join(image.rpartition("/")[:2]) + "camera_info"


def _image_sources(topic: str, suffixes: tuple[str, ...], transport: str) -> list[TopicSource]:
    if not topic or transport == "none":
        return []
    raw, itself = TopicSource(topic, IMAGE), TopicSource(topic, COMPRESSED_IMAGE)
    if topic.endswith(_SUFFIXES) and transport != "raw":
        return [itself]
    compressed = [*(TopicSource(topic + suffix, COMPRESSED_IMAGE) for suffix in suffixes), itself]
    return {"auto": [raw, *compressed], "raw": [raw], "compressed": compressed}[transport]
