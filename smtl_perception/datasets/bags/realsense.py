"""What a recording by librealsense, such as the RealSense Viewer's, states in topics of its own.

Its images have no real frame_id: librealsense keeps the version of its message format there.
"""

import math
import re
from typing import Any

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.transforms import matrix_of
from smtl_perception.datasets.bags.files import Bag

_IMAGE_TOPIC = re.compile(r"(?P<stream>(?P<sensor>/device_\d+/sensor_\d+)/\w+)/image/data")
_TRANSFORM = "geometry_msgs/msg/Transform"
_FLOAT = "std_msgs/msg/Float32"


def depth_to_colour(bag: Bag, rgb_topic: str, depth_topic: str) -> Array | None:
    """Return the 4x4 matrix from the depth sensor to the colour sensor, if the recording states it."""
    to_colour, to_depth = _extrinsics(bag, rgb_topic), _extrinsics(bag, depth_topic)
    for reference in to_colour.keys() & to_depth.keys():
        matrix: Array = to_colour[reference] @ np.linalg.inv(to_depth[reference])
        return matrix
    return None


def depth_unit_topic(bag: Bag, depth_topic: str) -> str:
    """Return the topic of the sensor's `Depth Units` option, or an empty name."""
    parts = _IMAGE_TOPIC.fullmatch(depth_topic)
    names = [f"{parts['sensor']}/option/Depth{space}Units/value" for space in " _"] if parts else []
    return next((name for name in names if bag.types.get(name) == _FLOAT), "")


def depth_unit_m(image: Any, option: Any) -> float | None:
    """Return the unit that a depth image carries in newer recordings, or else the option's."""
    stated = getattr(image, "depth_units", 0.0), getattr(option, "data", 0.0)
    return next((unit_m for unit_m in stated if 0 < unit_m < math.inf), None)


def rename_encoding(image: Any) -> None:
    """Give YUYV colour its name in ROS. librealsense does so itself for the other formats of colour."""
    if getattr(image, "encoding", "") == "YUYV":
        image.encoding = "yuyv"


def _extrinsics(bag: Bag, image_topic: str) -> dict[str, Array]:
    """Return the matrix that takes points to a stream, under the number of the reference they come from."""
    parts = _IMAGE_TOPIC.fullmatch(image_topic)
    if parts is None:
        return {}
    prefix = f"{parts['stream']}/tf/"
    topics = [topic for topic, kind in bag.types.items() if topic.startswith(prefix) and kind == _TRANSFORM]
    matrices = {topic.removeprefix(prefix): matrix_of(message) for topic, _, message in bag.messages(topics)}
    return {reference: matrix for reference, matrix in matrices.items() if np.isfinite(matrix).all()}
