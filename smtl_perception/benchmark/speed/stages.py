"""Where a frame's processor time goes, found by sampling so that the timed code is the deployed code."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable, Collection
from types import FrameType

STAGES = INPUT, PICTURES, BOXES, SHARED, OWN, DECISIONS, REST = (
    "Checking arrays",
    "Cropping and encoding",
    "Measuring and tracking boxes",
    "Shared stages",
    "Tasks' own stages",
    "Heads and decisions",
    "Pooling and the rest",
)
_BY_MODULE = {
    "smtl_perception.camera.frame": INPUT,
    "smtl_perception.camera.encodings": PICTURES,
    "smtl_perception.detection": BOXES,
    "smtl_perception.runtime.engines.onnx.engine": OWN,
    "smtl_perception.benchmark.speed.vino": OWN,
    "smtl_perception.training.adapters.eager": OWN,
    "onnxruntime": OWN,
    "smtl_perception.tasks": DECISIONS,
}
_INTERVAL_S = 0.0005


def time_by_stage_s(work: Callable[[], object], shared: Collection[int]) -> dict[str, float]:
    """Run `work` on the main thread. `shared` has the ids of the networks that are frozen."""
    totals_s, last_s, busy = dict.fromkeys(STAGES, 0.0), time.process_time(), False

    # Python handles a signal as a library's call returns, so that call's time goes to its caller.
    def sample(_: int, frame: FrameType | None) -> None:
        nonlocal last_s, busy
        if not busy:
            busy, spent_s = True, time.process_time() - last_s
            totals_s[_stage(frame, shared)] += spent_s
            busy, last_s = False, time.process_time()

    before = signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, _INTERVAL_S, _INTERVAL_S)
    try:
        work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    return totals_s


def _stage(frame: FrameType | None, shared: Collection[int]) -> str:
    """Name the outermost call that belongs to a stage."""
    stage, is_shared = REST, False
    while frame:
        module = frame.f_globals.get("__name__", "")
        stage = next((name for prefix, name in _BY_MODULE.items() if module.startswith(prefix)), stage)
        is_shared |= stage == OWN and id(frame.f_locals.get("self")) in shared
        frame = frame.f_back
    return SHARED if is_shared else stage
