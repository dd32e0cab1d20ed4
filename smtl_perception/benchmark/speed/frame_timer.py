"""Timing one side frame by frame. Its stages are sampled, so that the timed code is the deployed code."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable, Mapping, Sequence
from types import FrameType
from typing import TYPE_CHECKING, NamedTuple

from smtl_perception import detection, tasks
from smtl_perception.arrays import Array
from smtl_perception.benchmark.speed.peer import Peer
from smtl_perception.camera import Box, Intrinsics, encodings
from smtl_perception.camera import frame as frame_module

if TYPE_CHECKING:
    from smtl_perception.runtime import Perception

SideLoader = Callable[[], "Perception | Peer"]
_RATE_HZ = 30
STAGES = INPUT, PICTURES, BOXES, SHARED, OWN, DECISIONS, REST = (
    "Checking arrays",
    "Cropping and encoding",
    "Measuring and tracking boxes",
    "Shared stages",
    "Tasks' own stages",
    "Heads and decisions",
    "Pooling and the rest",
)
_BY_MODULE = {frame_module: INPUT, encodings: PICTURES, detection: BOXES, tasks: DECISIONS}
_INTERVAL_S = 0.0005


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


def time_by_stage_s(work: Callable[[], object], networks: Mapping[int, str]) -> dict[str, float]:
    """Run `work` on the main thread. `networks` gives the stage of each network, by its `id`."""
    totals_s, last_s, busy = dict.fromkeys(STAGES, 0.0), time.process_time(), False

    # Python handles a signal as a library's call returns, so that call's time goes to its caller.
    def sample(_: int, frame: FrameType | None) -> None:
        nonlocal last_s, busy
        if not busy:
            busy, spent_s = True, time.process_time() - last_s
            totals_s[_stage(frame, networks)] += spent_s
            busy, last_s = False, time.process_time()

    before = signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, _INTERVAL_S, _INTERVAL_S)
    try:
        work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    return totals_s


def _stage(frame: FrameType | None, networks: Mapping[int, str]) -> str:
    """Name the outermost call that belongs to a stage."""
    stage = REST
    while frame:
        name = frame.f_globals.get("__name__", "")
        stage = next((x for module, x in _BY_MODULE.items() if name.startswith(module.__name__)), stage)
        stage = networks.get(id(frame.f_locals.get("self")), stage)
        frame = frame.f_back
    return stage
