"""The settings as ROS parameters, checked before they apply."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field
from difflib import get_close_matches
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from smtl_perception.errors import SmtlError
from smtl_perception.ros.settings import Settings, constraint, default_value, definition, definitions

ACTIVE_TASKS = "active.tasks"
ACTIVE_PRECISION = "active.precision"
ACTIVE_PROVIDER = "active.provider"
_REPORTS = {
    ACTIVE_TASKS: "The names of the tasks that are running.",
    ACTIVE_PRECISION: "The arithmetic in use.",
    ACTIVE_PROVIDER: "The ONNX Runtime provider in use.",
}
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class Parameters:
    """A node's parameters. The node must allow undeclared ones, and declare its overrides by itself.

    `apply` gets the old and the new settings of each accepted change. While `is_configured`, only
    live parameters may change.
    """

    def __init__(self, node: Node, apply: Callable[[Settings, Settings], None]) -> None:
        self.is_configured = False
        self._node, self._apply = node, apply
        self._is_own_change = False
        self._described: set[str] = set()
        self.settings = Settings.of(self._values())
        # Only a warning, as a file for "/**" may hold other nodes' parameters too.
        for name in self._values():
            if not (definition(name) or name in _REPORTS or name.startswith(_ROS_OWN)):
                node.get_logger().warning(f"{_unknown(name)} It is ignored.")
        self._describe(definitions())
        self.report([], "", "")
        node.add_on_set_parameters_callback(self._check_and_apply)

    def report(self, tasks: Iterable[str], precision: str, provider: str) -> None:
        """Let other programs ask what the node is running, and list those tasks' parameters."""
        names = list(tasks)
        self._is_own_change = True
        try:
            for task in names:
                self._describe(definitions(task))
            # ROS would not read an empty list back from a dump.
            for name, value in zip(_REPORTS, (names or "", precision, provider), strict=True):
                self._declare(name, value, ParameterDescriptor(description=_REPORTS[name]))
        finally:
            self._is_own_change = False

    def _values(self) -> dict[str, Any]:
        return {name: found.value for name, found in self._node.get_parameters_by_prefix("").items()}

    def _describe(self, entries: Mapping[str, Field[Any]]) -> None:
        values = self._values()
        for name in entries.keys() - self._described:
            value = default_value(entries[name]) if values.get(name) is None else values[name]
            is_float = isinstance(entries[name].default, float)
            self._declare(name, float(value) if is_float else value, _descriptor(entries[name]))
        self._described.update(entries)

    def _declare(self, name: str, value: Any, descriptor: ParameterDescriptor) -> None:
        # Types are checked by Settings, whose message says what to give instead.
        descriptor.dynamic_typing = True
        if self._node.has_parameter(name):
            self._node.undeclare_parameter(name)
        self._node.declare_parameter(name, value, descriptor, ignore_override=True)

    def _check_and_apply(self, parameters: list[Parameter]) -> SetParametersResult:
        if not self._is_own_change:
            try:
                self._change({found.name: found.value for found in parameters})
            except SmtlError as error:
                return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _change(self, changes: Mapping[str, Any]) -> None:
        values = self._values()
        old, new = self.settings, Settings.of(values | dict(changes))
        for name, value in changes.items():
            if name.startswith(_ROS_OWN) or value == values.get(name):
                continue
            if name in _REPORTS:
                raise SmtlError(f"{name} only reports what the node is running.")
            if (entry := definition(name)) is None:
                raise SmtlError(_unknown(name))
            if self.is_configured and not entry.metadata["live"] and getattr(old, name) != getattr(new, name):
                raise SmtlError(
                    f"{name} is read when the node is configured. Restart the node, or set it between the "
                    "lifecycle's cleanup and configure."
                )
        if new != old:
            self.settings = new
            self._apply(old, new)


def _descriptor(entry: Field[Any]) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=entry.metadata["description"], additional_constraints=constraint(entry)
    )
    if within := entry.metadata["within"]:
        if isinstance(entry.default, int):
            descriptor.integer_range = [IntegerRange(from_value=within[0], to_value=within[1], step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=within[0], to_value=within[1])]
    return descriptor


def _unknown(name: str) -> str:
    task = name.split(".")[-2] if "." in name else "NAME"
    similar = get_close_matches(name, [*definitions(), *definitions(task)], n=1)
    return f"There is no parameter {name!r}." + "".join(f" Did you mean {other}?" for other in similar)
