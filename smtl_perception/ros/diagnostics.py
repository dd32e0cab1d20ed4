"""The node's state on /diagnostics (REP 107), and its problems in the log."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from smtl_perception.ros.context import new_publisher
from smtl_perception.ros.input.health import Interval, diagnose
from smtl_perception.ros.pipeline import CameraPipeline
from smtl_perception.ros.tasks.manager import TaskManager
from smtl_perception.ros.throttled_log import ThrottledLog, printable

PERIOD_S = 1.0
# A stream that stops is reported by the third check after it, well within 5 s.
_PERIODS_SEEN = 2


class Diagnostics:
    """Call `publish` every PERIOD_S, from the executor's thread."""

    def __init__(self, node: Node) -> None:
        self._node, self._name = node, node.resolve_topic_name("~").lstrip("/")
        self._publisher = new_publisher(node, DiagnosticArray, "/diagnostics")
        self._notices = ThrottledLog(node.get_logger().warning)
        self._stream: CameraPipeline | None = None
        # Each of these counts from the stream's start, and its length is the monotonic time.
        self._totals: deque[Interval] = deque(maxlen=_PERIODS_SEEN)

    def publish(self, shelf: TaskManager | None, stream: CameraPipeline | None) -> None:
        """Report on whatever the node now has."""
        if stream is not self._stream:
            self._stream = stream
            self._totals.clear()
        statuses = [self._tasks(shelf)]
        if stream:
            statuses += [self._input(stream), self._processing(stream)]
        else:
            statuses += [self._status(part, ["The node is not active."]) for part in ("input", "processing")]
        message = DiagnosticArray(status=statuses)
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _tasks(self, shelf: TaskManager | None) -> DiagnosticStatus:
        if shelf is None:
            return self._status("tasks", ["The node is not configured."])
        perception, tasks = shelf.perception, shelf.perception.tasks
        values = {
            "tasks": ", ".join(tasks),
            "provider": perception.provider,
            "precision": perception.precision,
            "threads": shelf.settings.threads,
            **{f"task {name}": f"{t.kind}, {shelf.file_of(name) or 'built in'}" for name, t in tasks.items()},
        }
        return self._status("tasks", shelf.problems() + ([] if tasks else ["No task is loaded."]), values)

    def _input(self, stream: CameraPipeline) -> DiagnosticStatus:
        is_long_enough = len(self._totals) == _PERIODS_SEEN
        interval = self._interval(stream)
        problems = diagnose(interval, stream.worker.settings) if is_long_enough else {}
        for cause, text in problems.items():
            self._notices.warn(text, cause)
        values: dict[str, Any] = {}
        for name, state in interval.inputs.items():
            values[f"{name}_topic"], values[f"{name}_publishers"] = state.topic, len(state.offers)
            values[f"{name}_reliability"] = "reliable" if state.reliable else "best_effort"
            values[f"{name}_rate_hz"] = interval.rate_hz(name)
            values[f"{name}_lost_hz"] = state.lost / interval.length_s
        values["frame_id"] = printable(interval.frame_id or "")
        if "depth" in interval.inputs:
            values["paired_rate_hz"] = interval.paired / interval.length_s
            offset_s = stream.inbox.offset_s if interval.paired else interval.offset_s("depth")
            values["pairing_offset_ms"] = 1000 * offset_s if interval.inputs["depth"].received else math.nan
        values["clock_restarts"] = stream.inbox.pairer.restarts
        is_silent = not interval.inputs["rgb"].received
        return self._status("input", list(problems.values()), values, is_fatal=is_silent)

    def _interval(self, stream: CameraPipeline) -> Interval:
        states = {name: source.state() for name, source in stream.inputs.items()}
        now_s = self._node.get_clock().now().nanoseconds / 1e9
        total = Interval(states, time.monotonic(), now_s, stream.inbox.paired, stream.inbox.matched)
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
        cameras = stream.inbox.cameras.frame_id, stream.inbox.ignored_cameras()
        return Interval(inputs, total.length_s - start.length_s, now_s, paired, matched, frozen, *cameras)

    def _processing(self, stream: CameraPipeline) -> DiagnosticStatus:
        worker, seen_s = stream.worker, PERIOD_S * _PERIODS_SEEN
        recent = [
            timing for timing in worker.timings.copy() if time.monotonic() - timing.published_s < seen_s
        ]
        latencies_ms = [1000 * timing.latency_s for timing in recent] or [math.nan]
        values = {
            "answer_rate_hz": len(recent) / seen_s,
            "latency_median_ms": median(latencies_ms),
            "latency_max_ms": max(latencies_ms),
            "frame_time_ms": median([1000 * timing.busy_s for timing in recent] or [math.nan]),
            "answered": worker.answered,
            "dropped_busy": stream.inbox.skipped,
            "dropped_late": stream.inbox.pairer.late,
            "dropped_broken": worker.broken,
            "boxes": worker.boxes,
        }
        return self._status("processing", stream.notices.recent(), values)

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
