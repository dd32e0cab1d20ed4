"""Where a frame's processor time goes, found by sampling so that the timed code is the deployed code."""

import signal
import time
from collections.abc import Callable, Mapping
from types import FrameType

from smtl_perception import detection, tasks
from smtl_perception.camera import encodings
from smtl_perception.camera import frame as frame_module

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
