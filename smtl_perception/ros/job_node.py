"""A node around one long job: options come in as parameters, and progress goes out."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.context import Context
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from smtl_perception.errors import SmtlError
from smtl_perception.msg import JobProgress
from smtl_perception.ros.context import ros_context, spinning

_REPORT_PERIOD_S = 0.2


class JobNode(Node):  # type: ignore[misc]
    """Publishes on `~/progress`, whose latest message waits for late subscribers."""

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context=context, automatically_declare_parameters_from_overrides=True)
        self._unread = set(self.get_parameters_by_prefix("")) - {
            "use_sim_time",
            "start_type_description_service",
        }
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._progress = self.create_publisher(JobProgress, "~/progress", latched)
        self._reported_s = 0.0

    def read(self, descriptions: Mapping[str, str]) -> dict[str, Any]:
        """Declare parameters, and return those that were given a value."""
        for name, description in descriptions.items():
            descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
            if not self.has_parameter(name):
                self.declare_parameter(name, "", descriptor)
        self._unread -= descriptions.keys()
        return {name: value for name in descriptions if (value := self.get_parameter(name).value) != ""}

    def refuse_unread(self, known: Sequence[str]) -> None:
        """Stop at a misspelt parameter, before hours go into a job without it."""
        if self._unread:
            raise SmtlError(f"There is no parameter {min(self._unread)!r}. There are: {', '.join(known)}.")

    def report(self, title: str, done: int, total: int) -> None:
        """Publish a stage's start and end, and a few steps a second between."""
        if done in (0, total) or time.monotonic() - self._reported_s >= _REPORT_PERIOD_S:
            self._reported_s = time.monotonic()
            self._progress.publish(JobProgress(state=JobProgress.RUNNING, text=title, done=done, total=total))

    def conclude(self, failure: str | None) -> None:
        """Publish the outcome, and let subscribers receive it."""
        state = JobProgress.SUCCEEDED if failure is None else JobProgress.FAILED
        self._progress.publish(JobProgress(state=state, text=failure or ""))
        self._progress.wait_for_all_acked(Duration(seconds=1))


@contextmanager
def job_node(name: str, arguments: Sequence[str]) -> Iterator[JobNode]:
    """Keep a node answering while the block does the job, and publish how the block ends."""
    with ExitStack() as stack:
        node = JobNode(name, stack.enter_context(ros_context(arguments)))
        stack.callback(node.destroy_node)
        stack.enter_context(spinning(node))
        try:
            yield node
        except BaseException as error:
            node.conclude(str(error) or type(error).__name__)
            raise
        node.conclude(None)
