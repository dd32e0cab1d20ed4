"""What the launch files of the train, replay and benchmark nodes share. It needs only ROS's Python."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue


def job_description(executable: str, command: str, options: Sequence[str]) -> Any:
    """Describe a launch that hands a command's options to a node, and fails if the node does."""

    def start(context: Any) -> list[Any]:
        given = {name: value for name, value in context.launch_configurations.items() if value}
        files = [given["params_file"]] if "params_file" in given else []
        values = {name: ParameterValue(given[name], value_type=str) for name in options if name in given}
        return [
            Node(
                package="smtl_perception",
                executable=executable,
                namespace=given.get("namespace"),
                parameters=[*files, values],
                output="screen",
                on_exit=pass_failure_on,
            )
        ]

    descriptions = dict.fromkeys(options, f"As in `{command} --help`.")
    descriptions |= {
        "params_file": "A parameter file, which these arguments override.",
        "namespace": "The node's.",
    }
    arguments = [
        DeclareLaunchArgument(n, default_value="", description=text) for n, text in descriptions.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def pass_failure_on(event: Any, context: Any) -> None:
    """Fail the launch with its node; it ends with status 0 unless something raises."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"the node ended with status {event.returncode}")
