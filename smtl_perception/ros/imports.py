"""Turning a failed import into advice. This module needs only the standard library."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from smtl_perception.errors import SmtlError

_ROS_MODULES = (
    "ament",
    "diagnostic_msgs",
    "lifecycle_msgs",
    "rclpy",
    "rcl_interfaces",
    "rosidl",
    "sensor_msgs",
    "std_msgs",
    "smtl_perception.msg",
    "smtl_perception.srv",
    "visualization_msgs",
)
# The ROS wheels have none of these packages; this is what goes without each.
OPTIONAL_PACKAGES = {
    "vision_msgs": "its topics and a detector's boxes",
    "tf2_msgs": "object frames on /tf",
    "tf2_ros": "the camera's mounting from tf, and registering depth",
}
_ROS_FIX = (
    "On a robot, source ROS 2 and the colcon workspace that holds smtl_perception, and use the Python that "
    "ROS 2 was built for. Without ROS 2, on Linux x86_64, install g++, make and Python's headers, and run "
    "`pip install .` in the project's folder and a virtual environment: that brings it."
)


def is_installed(package: str) -> bool:
    """Whether a package that the ROS wheels lack is here."""
    return find_spec(package) is not None


@contextmanager
def explained_imports() -> Iterator[None]:
    """Name the interpreter and the fix, since the cause is often that another Python was started."""
    try:
        yield
    except ImportError as error:
        fix = (
            "Activate the virtual environment that has smtl_perception's requirements, or run "
            f"`{sys.executable} -m pip install -r requirements.txt` in the project's folder."
        )
        # A shared library that does not load names only its extension module, or nothing.
        if (error.name or "rclpy").lstrip("_").startswith(_ROS_MODULES):
            fix = _ROS_FIX
        cause = str(error).strip().partition("\n")[0]
        raise SmtlError(f"{sys.executable} cannot import what this needs ({cause}). {fix}") from error
