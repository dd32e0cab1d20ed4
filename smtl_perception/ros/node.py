"""The perception node: every task's answer for the camera's newest frame."""

from collections.abc import Callable
from functools import partial
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.context import Context
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from smtl_perception.errors import SmtlError
from smtl_perception.ros import diagnostics
from smtl_perception.ros.imports import OPTIONAL_PACKAGES, is_installed
from smtl_perception.ros.output import Outputs
from smtl_perception.ros.parameters import Parameters
from smtl_perception.ros.pipeline import PIPELINE_SETTINGS, CameraPipeline
from smtl_perception.ros.settings import Settings
from smtl_perception.ros.tasks.manager import TaskManager
from smtl_perception.ros.tasks.services import BackgroundServices, add_task_services
from smtl_perception.ros.tasks.teaching import TeachService
from smtl_perception.ros.throttled_log import ThrottledLog, explanation
from smtl_perception.ros.worker import Observer
from smtl_perception.srv import Teach

NODE_NAME = "perception"
_UPDATE_PERIOD_S = 0.25


class PerceptionNode(LifecycleNode):  # type: ignore[misc]
    """Configuring loads the tasks, and activating subscribes. The executor only pairs messages.

    Whatever is in `observers` sees each decoded frame with its result: see InferenceWorker.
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
        self.manager: TaskManager | None = None
        self._outputs: Outputs | None = None
        self._pipeline: CameraPipeline | None = None
        self._failure: Exception | None = None
        self._is_starting = False
        self._warnings = ThrottledLog(self.get_logger().warning)
        self._node_parameters = Parameters(self, self._apply)
        self._diagnostics = diagnostics.Diagnostics(self)
        self._background_services = BackgroundServices(self)
        add_task_services(self._background_services, lambda: self.manager)
        self._refuse_impossible_transitions()
        self._reported: object = None
        self._tasks_changed = self.create_guard_condition(self._update)
        self._teach_service = TeachService(
            lambda: self.manager, self.observers, self._tasks_changed.trigger, self.get_logger()
        )
        self._background_services.add(Teach, "teach", self._teach_service.handle)
        # Simulated time stands still exactly when nothing is being published.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_UPDATE_PERIOD_S, self._update, clock=steady)
        self.create_timer(diagnostics.PERIOD_S, self._diagnose, clock=steady)

    def start(self) -> None:
        """Configure and activate, unless a lifecycle manager is to. A failure is raised."""
        if self._node_parameters.settings.autostart:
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
        if pipeline := self._pipeline:
            pipeline.queue.expect_swap()

    def on_configure(self, _: Any) -> TransitionCallbackReturn:
        """Load the tasks."""
        return self._transition(self._configure, undo=self._release)

    def on_activate(self, _: Any) -> TransitionCallbackReturn:
        """Start answering."""
        return self._transition(self._start_pipeline)

    def on_deactivate(self, _: Any) -> TransitionCallbackReturn:
        """Unsubscribe, and forget earlier frames."""
        return self._transition(self._stop_pipeline)

    def on_cleanup(self, _: Any) -> TransitionCallbackReturn:
        """Unload the tasks."""
        return self._transition(self._release)

    on_shutdown = on_cleanup

    def destroy_node(self) -> None:
        """Let the threads finish what they are doing, then release everything."""
        self._background_services.close()
        self._teach_service.close()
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
        """Answer "no" to a request such as activating an active node.

        rclpy raises at such a request before any `on_*` method is called, which would end the executor and
        leave the caller without a response. The service's callback is the only place to catch that.
        """

        def change_state(change: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
            with self._warnings.surviving("The node's state did not change"):
                try:
                    change(request, response)
                except RuntimeError as error:
                    raise SmtlError("there is no such transition from the present state.") from error
            return response

        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(change_state, service.callback)

    def _configure(self) -> None:
        settings = self._node_parameters.settings
        if settings.boxes == "detector" and not is_installed("vision_msgs"):
            raise SmtlError(
                "boxes is detector, but vision_msgs is missing. Install ros-$ROS_DISTRO-vision-msgs."
            )
        self._outputs = Outputs(self)
        self._outputs.publish_tf = settings.publish_tf
        self.manager = TaskManager(
            settings,
            self._outputs,
            self.get_logger(),
            before_load=self.expect_swap,
            after_change=self._tasks_changed.trigger,
        )
        self.manager.watch()
        self._node_parameters.is_configured = True
        self._report_tasks()
        perception = self.manager.perception
        listed = ", ".join(f"{name} ({task.kind})" for name, task in perception.tasks.items())
        self.get_logger().info(
            f"Running {listed or 'no task yet'} in {perception.precision} on {settings.threads} thread(s), "
            f"with {perception.provider}."
        )

    def _start_pipeline(self) -> None:
        assert self.manager
        assert self._outputs
        settings, perception = self._node_parameters.settings, self.manager.perception
        self._pipeline = CameraPipeline(self, settings, perception, self._outputs.publish, self.observers)

    def _stop_pipeline(self) -> None:
        if self._pipeline and self.manager:
            self._pipeline.close()
            self.manager.perception.reset()
        self._pipeline = None

    def _release(self) -> None:
        self._stop_pipeline()
        for part in (self.manager, self._outputs):
            if part:
                part.close()
        self.manager = self._outputs = None
        self._node_parameters.is_configured = False
        self._report_tasks()

    def _apply(self, old: Settings, new: Settings) -> None:
        if self.manager and self._outputs:
            self.manager.apply_settings(new)
            self._outputs.publish_tf = new.publish_tf
        if self._pipeline and any(getattr(old, name) != getattr(new, name) for name in PIPELINE_SETTINGS):
            self._stop_pipeline()
            self._start_pipeline()
        elif self._pipeline:
            self._pipeline.worker.settings = new

    def _report_tasks(self) -> None:
        running = self.manager.perception if self.manager else None
        report = (list(running.tasks), running.precision, running.provider) if running else ([], "", "")
        if report != self._reported:
            self._reported = report
            self._node_parameters.report(*report)

    def _update(self) -> None:
        with self._warnings.surviving("The inputs were not checked"):
            self._report_tasks()
            if self._pipeline:
                self._pipeline.update()

    def _diagnose(self) -> None:
        with self._warnings.surviving("No diagnostics were published"):
            self._diagnostics.publish(self.manager, self._pipeline)
