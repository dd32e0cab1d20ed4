"""Timing one side, frame by frame."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from smtl_perception.arrays import Array
from smtl_perception.benchmark.speed.peer import Peer
from smtl_perception.benchmark.speed.stages import OWN, SHARED, time_by_stage_s
from smtl_perception.camera import Box, Intrinsics

if TYPE_CHECKING:
    from smtl_perception.runtime import Perception

SideLoader = Callable[[], "Perception | Peer"]
_RATE_HZ = 30


class Capture(NamedTuple):
    """Colour, depth in millimetres, and the boxes of the objects in view."""

    rgb: Array
    depth_mm: Array
    intrinsics: Intrinsics | None
    boxes: list[Box]


class RoundTimes(NamedTuple):
    """Each frame's time on the clock, and the processor time of all threads for all frames."""

    frames_s: list[float]
    processor_s: float


class FrameTimer:
    """Feeds a side frames whose stamps advance as a camera's do, so that it tracks and smooths."""

    def __init__(self, load_side: SideLoader) -> None:
        self._side, self._frames = load_side(), 0

    def time_round(self, captures: Sequence[Capture]) -> RoundTimes:
        """Time frames back to back, after one more that wakes the threads and fills the caches."""
        self._time_s(captures[-1])
        start_s = time.process_time()
        return RoundTimes([self._time_s(capture) for capture in captures], time.process_time() - start_s)

    def stages_ms(self, captures: Sequence[Capture]) -> dict[str, float]:
        """Return a frame's mean processor time by stage. This ends the side's helper threads."""
        self.close()
        totals_s = time_by_stage_s(lambda: [self._time_s(x) for x in captures], self._network_stages())
        return {stage: 1000 * total_s / len(captures) for stage, total_s in totals_s.items()}

    def close(self) -> None:
        """End the side's helper threads."""
        self._side.close()

    def _network_stages(self) -> dict[int, str]:
        if isinstance(self._side, Peer):
            return {id(network): OWN for task in self._side.tasks.values() for network in task.networks}
        return {
            id(compiled): SHARED if stage in network.stream.shared else OWN
            for view in self._side.tasks.values()
            for network in view.task.networks
            for stage, compiled in network.stages.items()
        }

    def _time_s(self, capture: Capture) -> float:
        self._frames += 1
        rgb, depth_mm, intrinsics, boxes = capture
        start_s = time.perf_counter()
        self._side.process(rgb, depth_mm, self._frames / _RATE_HZ, intrinsics, boxes)
        return time.perf_counter() - start_s
