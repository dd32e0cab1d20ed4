"""The perception node: every task's answer for the camera's newest frame."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.context import Context
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from smtl_perception.errors import SmtlError
from smtl_perception.ros import diagnostics
from smtl_perception.ros.imports import is_installed
from smtl_perception.ros.output.publishers import OPTIONAL_PACKAGES, Outputs
from smtl_perception.ros.parameters import Parameters
from smtl_perception.ros.pipeline import STREAM_SETTINGS, CameraPipeline
from smtl_perception.ros.settings import Settings
from smtl_perception.ros.tasks.manager import TaskManager
from smtl_perception.ros.tasks.services import SlowServices, add_task_services
from smtl_perception.ros.tasks.teaching import Teaching
from smtl_perception.ros.throttled_log import ThrottledLog, explanation
from smtl_perception.ros.worker import Observer
from smtl_perception.srv import Teach

NODE_NAME = "perception"
_FOLLOW_PERIOD_S = 0.25


class PerceptionNode(LifecycleNode):  # type: ignore[misc]
    """Configuring loads the tasks, and activating subscribes. The executor only pairs messages.

    Whatever is in `observers` sees each decoded frame with its result: see Worker.
    """

    def __init__(self, context: Context) -> None:
        try:
            super().__init__(
                NODE_NAME,
                context=context,
                allow_undeclared_parameters=True,
                automatically_declare_parameters_from_overrides=True,
            )
        except (RuntimeError, TypeError, ValueError) as error:
            raise SmtlError(
                f"ROS did not make the node: {error}. Check its arguments; ROS refuses an empty list."
            ) from error
        self.observers: list[Observer] = []
        self.shelf: TaskManager | None = None
        self._outputs: Outputs | None = None
        self._stream: CameraPipeline | None = None
        self._failure: Exception | None = None
        self._is_starting = False
        self._notices = ThrottledLog(self.get_logger().warning)
        self._options = Parameters(self, self._apply)
        self._diagnostics = diagnostics.Diagnostics(self)
        self.slow_services = SlowServices(self)
        add_task_services(self.slow_services, lambda: self.shelf)
        self._refuse_impossible_transitions()
        self._reported: object = None
        self._tasks_changed = self.create_guard_condition(self._follow)
        self._teaching = Teaching(
            lambda: self.shelf, self.observers, self._tasks_changed.trigger, self.get_logger()
        )
        self.slow_services.add(Teach, "teach", self._teaching.handle)
        # Simulated time stands still exactly when nothing is being published.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_FOLLOW_PERIOD_S, self._follow, clock=steady)
        self.create_timer(diagnostics.PERIOD_S, self._diagnose, clock=steady)

    def start(self) -> None:
        """Configure and activate, unless a lifecycle manager is to. A failure is raised."""
        if self._options.settings.autostart:
            self._is_starting = True
            for transition in (self.trigger_configure, self.trigger_activate):
                transition()
                if self._failure:
                    raise self._failure
            self._is_starting = False
        else:
            self.get_logger().info("Waiting to be configured and activated, as autostart is false.")
        if missing := [
            f"{name} ({use})" for name, use in OPTIONAL_PACKAGES.items() if not is_installed(name)
        ]:
            self.get_logger().info(f"Not installed, so left out: {', '.join(missing)}.")

    def expect_swap(self) -> None:
        """Let frames queue for a moment. Call it, from any thread, before work that slows the worker."""
        if stream := self._stream:
            stream.inbox.expect_swap()

    def on_configure(self, _: Any) -> TransitionCallbackReturn:
        """Load the tasks."""
        return self._transition(self._configure, undo=self._release)

    def on_activate(self, _: Any) -> TransitionCallbackReturn:
        """Start answering."""
        return self._transition(self._start_stream)

    def on_deactivate(self, _: Any) -> TransitionCallbackReturn:
        """Unsubscribe, and forget earlier frames."""
        return self._transition(self._stop_stream)

    def on_cleanup(self, _: Any) -> TransitionCallbackReturn:
        """Unload the tasks."""
        return self._transition(self._release)

    on_shutdown = on_cleanup

    def destroy_node(self) -> None:
        """Let the threads finish what they are doing, then release everything."""
        self.slow_services.close()
        self._teaching.close()
        self._release()
        super().destroy_node()

    def _transition(
        self, action: Callable[[], None], undo: Callable[[], None] = lambda: None
    ) -> TransitionCallbackReturn:
        try:
            action()
        except Exception as error:  # noqa: BLE001 - rclpy would swallow it without a word.
            undo()
            self._failure = error
            if not self._is_starting:
                self.get_logger().error(explanation(error))
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _refuse_impossible_transitions(self) -> None:
        """Answer "no" to a request such as activating an active node, at which rclpy ends the executor."""

        def change_state(change: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
            with self._notices.surviving("The node's state did not change"):
                try:
                    change(request, response)
                except RuntimeError as error:
                    raise SmtlError("there is no such transition from the present state.") from error
            return response

        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(change_state, service.callback)

    def _configure(self) -> None:
        settings = self._options.settings
        if settings.boxes == "detector" and not is_installed("vision_msgs"):
            raise SmtlError(
                "boxes is detector, but vision_msgs is missing. Install ros-$ROS_DISTRO-vision-msgs."
            )
        self._outputs = Outputs(self)
        self._outputs.publish_tf = settings.publish_tf
        self.shelf = TaskManager(
            settings,
            self._outputs,
            self.get_logger(),
            before_load=self.expect_swap,
            after_change=self._tasks_changed.trigger,
        )
        self.shelf.watch()
        self._options.is_configured = True
        self._report_tasks()
        perception = self.shelf.perception
        listed = ", ".join(f"{name} ({task.kind})" for name, task in perception.tasks.items())
        self.get_logger().info(
            f"Running {listed or 'no task yet'} in {perception.precision} on {settings.threads} thread(s), "
            f"with {perception.provider}."
        )

    def _start_stream(self) -> None:
        assert self.shelf
        assert self._outputs
        settings, perception = self._options.settings, self.shelf.perception
        self._stream = CameraPipeline(self, settings, perception, self._outputs.publish, self.observers)

    def _stop_stream(self) -> None:
        if self._stream and self.shelf:
            self._stream.close()
            self.shelf.perception.reset()
        self._stream = None

    def _release(self) -> None:
        self._stop_stream()
        for part in (self.shelf, self._outputs):
            if part:
                part.close()
        self.shelf = self._outputs = None
        self._options.is_configured = False
        self._report_tasks()

    def _apply(self, old: Settings, new: Settings) -> None:
        if self.shelf and self._outputs:
            self.shelf.tune(new)
            self._outputs.publish_tf = new.publish_tf
        if self._stream and any(getattr(old, name) != getattr(new, name) for name in STREAM_SETTINGS):
            self._stop_stream()
            self._start_stream()
        elif self._stream:
            self._stream.worker.settings = new

    def _report_tasks(self) -> None:
        running = self.shelf.perception if self.shelf else None
        report = (list(running.tasks), running.precision, running.provider) if running else ([], "", "")
        if report != self._reported:
            self._reported = report
            self._options.report(*report)

    def _follow(self) -> None:
        with self._notices.surviving("The inputs were not checked"):
            self._report_tasks()
            if self._stream:
                self._stream.follow()

    def _diagnose(self) -> None:
        with self._notices.surviving("No diagnostics were published"):
            self._diagnostics.publish(self.shelf, self._stream)
