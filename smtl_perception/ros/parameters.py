"""The settings as ROS parameters."""

from __future__ import annotations

from dataclasses import fields

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from smtl_perception.ros.settings import Settings, constraint

ACTIVE_TASKS = "active.tasks"
ACTIVE_PRECISION = "active.precision"


def declare_settings(node: Node) -> Settings:
    """Declare every setting, read-only, and return the checked values."""
    values = {}
    for entry in fields(Settings):
        # Types are checked by Settings, whose message says what to give instead.
        descriptor = ParameterDescriptor(
            description=entry.metadata["description"],
            additional_constraints=constraint(entry),
            read_only=True,
            dynamic_typing=True,
        )
        default = "" if entry.default == () else entry.default
        values[entry.name] = node.declare_parameter(entry.name, default, descriptor).value
    return Settings.of(values)


def declare_active(node: Node, tasks: list[str], precision: str) -> None:
    """Let other programs ask what the node is running."""
    for name, value, description in (
        (ACTIVE_TASKS, tasks, "The names of the tasks that are running."),
        (ACTIVE_PRECISION, precision, "The arithmetic in use."),
    ):
        descriptor = ParameterDescriptor(description=description, read_only=True)
        node.declare_parameter(name, value, descriptor, ignore_override=True)
