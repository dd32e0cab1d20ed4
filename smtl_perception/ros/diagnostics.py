"""The node's state on /diagnostics (REP 107), and its problems in the log."""

import math
import time
from collections import deque
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from smtl_perception.ros.context import new_publisher
from smtl_perception.ros.input.health import InputInterval, diagnose
from smtl_perception.ros.pipeline import CameraPipeline
from smtl_perception.ros.tasks.manager import TaskManager
from smtl_perception.ros.throttled_log import ThrottledLog, printable

PERIOD_S = 1.0
# An input that stops is reported by the third check after it, well within 5 s.
_WINDOW_PERIODS = 2


class Diagnostics:
    """Call `publish` every PERIOD_S, from the executor's thread."""

    def __init__(self, node: Node) -> None:
        self._node, self._name = node, node.resolve_topic_name("~").lstrip("/")
        self._publisher = new_publisher(node, DiagnosticArray, "/diagnostics")
        self._warnings = ThrottledLog(node.get_logger().warning)
        self._pipeline: CameraPipeline | None = None
        # Running totals since the pipeline started. Their `length_s` holds the monotonic time of each.
        self._totals: deque[InputInterval] = deque(maxlen=_WINDOW_PERIODS)

    def publish(self, manager: TaskManager | None, pipeline: CameraPipeline | None) -> None:
        """Report on whatever the node now has."""
        if pipeline is not self._pipeline:
            self._pipeline = pipeline
            self._totals.clear()
        statuses = [self._tasks(manager)]
        if pipeline:
            statuses += [self._input(pipeline), self._processing(pipeline)]
        else:
            statuses += [self._status(part, ["The node is not active."]) for part in ("input", "processing")]
        message = DiagnosticArray(status=statuses)
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _tasks(self, manager: TaskManager | None) -> DiagnosticStatus:
        if manager is None:
            return self._status("tasks", ["The node is not configured."])
        perception, tasks = manager.perception, manager.perception.tasks
        values = {
            "tasks": ", ".join(tasks),
            "provider": perception.provider,
            "precision": perception.precision,
            "threads": manager.settings.threads,
            **{
                f"task {name}": f"{t.kind}, {manager.file_of(name) or 'built in'}"
                for name, t in tasks.items()
            },
        }
        return self._status("tasks", manager.problems() + ([] if tasks else ["No task is loaded."]), values)

    def _input(self, pipeline: CameraPipeline) -> DiagnosticStatus:
        is_long_enough = len(self._totals) == _WINDOW_PERIODS
        interval = self._interval(pipeline)
        problems = diagnose(interval, pipeline.worker.settings) if is_long_enough else {}
        for cause, text in problems.items():
            self._warnings.warn(text, cause)
        values: dict[str, Any] = {}
        for name, state in interval.inputs.items():
            values[f"{name}_topic"], values[f"{name}_publishers"] = state.topic, len(state.offers)
            values[f"{name}_reliability"] = "reliable" if state.reliable else "best_effort"
            values[f"{name}_rate_hz"] = interval.rate_hz(name)
            values[f"{name}_lost_hz"] = state.lost / interval.length_s
        values["frame_id"] = printable(interval.frame_id or "")
        if frame := pipeline.worker.latest_frame:
            values["axes"] = "body" if frame.body_frame else "optical"
            values["up"] = "unknown" if frame.up is None else " ".join(f"{x:.2f}" for x in frame.up)
        if "depth" in interval.inputs:
            values["paired_rate_hz"] = interval.paired / interval.length_s
            offset_s = pipeline.queue.offset_s if interval.paired else interval.offset_s("depth")
            values["pairing_offset_ms"] = 1000 * offset_s if interval.inputs["depth"].received else math.nan
        values["clock_restarts"] = pipeline.queue.pairer.restarts
        is_silent = not interval.inputs["rgb"].received
        return self._status("input", list(problems.values()), values, is_fatal=is_silent)

    def _interval(self, pipeline: CameraPipeline) -> InputInterval:
        states = {name: source.state() for name, source in pipeline.inputs.items()}
        now_s = self._node.get_clock().now().nanoseconds / 1e9
        total = InputInterval(states, time.monotonic(), now_s, pipeline.queue.paired, pipeline.queue.matched)
        start = self._totals[0] if self._totals else total._replace(length_s=total.length_s - PERIOD_S)
        self._totals.append(total)
        inputs = {}
        for name, state in states.items():
            before = start.inputs.get(name)
            # An input that a new task called for has not had its time yet.
            if before is None or before.received > state.received:
                inputs[name] = state._replace(just_appeared=True)
            else:
                received, lost = state.received - before.received, max(0, state.lost - before.lost)
                inputs[name] = state._replace(received=received, lost=lost)
        frozen = inputs["rgb"].received > 0 and states["rgb"].last_stamp_s == start.inputs["rgb"].last_stamp_s
        paired, matched = total.paired - start.paired, total.matched - start.matched
        cameras = pipeline.queue.cameras.frame_id, pipeline.queue.ignored_cameras()
        length_s, other_detector = total.length_s - start.length_s, pipeline.queue.other_detector()
        return InputInterval(inputs, length_s, now_s, paired, matched, frozen, *cameras, other_detector)

    def _processing(self, pipeline: CameraPipeline) -> DiagnosticStatus:
        worker, window_s = pipeline.worker, PERIOD_S * _WINDOW_PERIODS
        recent = [
            timing for timing in worker.timings.copy() if time.monotonic() - timing.published_s < window_s
        ]
        latencies_ms = [1000 * timing.latency_s for timing in recent] or [math.nan]
        values = {
            "answer_rate_hz": len(recent) / window_s,
            "latency_median_ms": median(latencies_ms),
            "latency_max_ms": max(latencies_ms),
            "frame_time_ms": median([1000 * timing.busy_s for timing in recent] or [math.nan]),
            "answered": worker.answered,
            "dropped_busy": pipeline.queue.skipped,
            "dropped_late": pipeline.queue.pairer.late,
            "dropped_broken": worker.broken,
            "boxes": worker.boxes,
            "unusable_boxes": worker.unusable_boxes,
            "other_camera_detections": pipeline.queue.other_detections,
        }
        return self._status("processing", pipeline.warnings.recent(), values)

    def _status(
        self,
        part: str,
        problems: Sequence[str],
        values: Mapping[str, Any] | None = None,
        *,
        is_fatal: bool = False,
    ) -> DiagnosticStatus:
        trouble = DiagnosticStatus.ERROR if is_fatal else DiagnosticStatus.WARN
        return DiagnosticStatus(
            level=trouble if problems else DiagnosticStatus.OK,
            name=f"{self._name}: {part}",
            message=" ".join(problems) or "OK",
            hardware_id=self._name,
            values=[
                KeyValue(key=key, value=f"{value:.1f}" if isinstance(value, float) else str(value))
                for key, value in (values or {}).items()
            ],
        )
