"""What the launch files share. It needs only ROS's Python."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.logging import get_logger, launch_config
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node

from smtl_perception.ros.launching.arguments import nearest_on_stack, own_arguments, parameter_files


def scoped_description(descriptions: Mapping[str, str], start: Callable[[dict[str, str]], list[Any]]) -> Any:
    """Describe a launch that neither takes nor sets other files' arguments. `start` gets those given."""

    def start_with_own(context: Any) -> list[Any]:
        passed = context.launch_configurations.keys() & descriptions.keys()
        # `ros2 launch` also includes the file, and passes it the command line's arguments.
        if include := nearest_on_stack(IncludeLaunchDescription):
            names = (normalize_to_list_of_substitutions(name) for name, _ in include.launch_arguments)
            passed = {perform_substitutions(context, name) for name in names}
        given, notes = own_arguments(descriptions, passed, context.launch_configurations)
        for note in notes:
            get_logger("smtl_perception").info(note)
        return start(given)

    declared = [
        DeclareLaunchArgument(name, default_value="", description=text) for name, text in descriptions.items()
    ]
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=start_with_own)], scoped=True)])


def package_node(
    executable: str, given: Mapping[str, str], overrides: Mapping[str, str | float], **options: Any
) -> Any:
    """Describe one of this package's nodes, with the `namespace` and `params_file` that were given."""

    def start(context: Any) -> list[Any]:
        name, namespace = options.get("name", executable.removesuffix("_node")), given.get("namespace")
        pushed_namespace = context.launch_configurations.get("ros_namespace", "")
        full_name = posixpath.join("/", pushed_namespace, namespace or "", name)
        files = parameter_files(given.get("params_file"), overrides, full_name, launch_config.log_dir)
        return [
            Node(
                package="smtl_perception",
                executable=executable,
                namespace=namespace,
                parameters=files,
                output="screen",
                on_exit=_pass_failure_on,
                **options,
            )
        ]

    return OpaqueFunction(function=start)


def job_description(executable: str, command: str, options: Sequence[str]) -> Any:
    """Describe a launch that hands a command's options to a node, and fails if the node does."""

    def start(given: dict[str, str]) -> list[Any]:
        return [package_node(executable, given, {name: given[name] for name in options if name in given})]

    descriptions = dict.fromkeys(options, f"As in `{command} --help`.")
    descriptions |= {
        "params_file": "A parameter file, which these arguments override.",
        "namespace": "The node's.",
    }
    return scoped_description(descriptions, start)


def _pass_failure_on(event: Any, context: Any) -> None:
    """Fail the launch with its node; it ends with status 0 unless something raises."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"the node ended with status {event.returncode}")
