"""Timing the sides in alternating rounds on the same frames, each in a process of its own."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import ExitStack, closing
from itertools import cycle, islice
from statistics import fmean
from threading import Thread
from typing import TypeVar

import msgspec
import numpy as np
import psutil

from smtl_perception.benchmark.speed.frame_timer import Capture, FrameTimer, RoundTimes, SideLoader
from smtl_perception.errors import SmtlError
from smtl_perception.progress import Progress
from smtl_perception.threads import limit_library_threads

T = TypeVar("T")
_TRIAL_FRAMES = 2
# Threads spin for a while after their work. OpenMP's, the longest, stop within this.
_REST_S = 0.25


class SideTiming(msgspec.Struct, frozen=True):
    """One side's figures for a frame. `memory_mb` is its whole process's.

    `background_cores` is how busy the machine was before the side's turns, while every side slept.
    """

    frames: int
    p50_ms: float
    p99_ms: float
    processor_ms: float
    memory_mb: float
    stages_ms: dict[str, float]
    background_cores: float


def trial_ms(candidates: Mapping[T, SideLoader], captures: Sequence[Capture], rounds: int) -> dict[T, float]:
    """Return each candidate's median frame time in a short trial, in this process."""
    some = list(islice(cycle(captures), _TRIAL_FRAMES))
    frames_s: dict[T, list[float]] = {key: [] for key in candidates}
    with ExitStack() as stack:
        timers = {key: stack.enter_context(closing(FrameTimer(load))) for key, load in candidates.items()}
        for _ in range(rounds):
            for key, timer in timers.items():
                frames_s[key] += timer.time_round(some).frames_s
    return {key: 1000 * float(np.median(times_s)) for key, times_s in frames_s.items()}


def time_sides(
    title: str, sides: Mapping[str, SideLoader], captures: Sequence[Capture], rounds: int, progress: Progress
) -> dict[str, SideTiming]:
    """Time every frame once a round on each side, while the others sleep."""
    with ExitStack() as stack:
        processes = {name: stack.enter_context(closing(_TimerProcess(name, x))) for name, x in sides.items()}
        for process in processes.values():
            process.call(FrameTimer.time_round, captures[:1])
        for _ in progress(title, range(rounds), rounds):
            for process in processes.values():
                process.add_round(captures)
        return {name: process.timing(captures) for name, process in processes.items()}


class _TimerProcess:
    """A frame timer in a new process, which has loaded only what its side needs."""

    def __init__(self, name: str, load_side: SideLoader) -> None:
        self._name, self._load_side = name, load_side
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker)
        self._rounds: list[RoundTimes] = []
        self._busy_cores: list[float] = []

    def call(self, method: Callable[..., T], captures: Sequence[Capture]) -> T:
        try:
            return self._pool.submit(_call_timer, self._load_side, method, captures).result()
        except BrokenExecutor as error:
            raise SmtlError(f"The process that times {self._name} died. Check the free memory.") from error

    def add_round(self, captures: Sequence[Capture]) -> None:
        self._busy_cores.append(sum(psutil.cpu_percent(_REST_S, percpu=True)) / 100)
        self._rounds.append(self.call(FrameTimer.time_round, captures))

    def timing(self, captures: Sequence[Capture]) -> SideTiming:
        """Pool the frames of every round, then profile the stages."""
        frames_ms = [1000 * frame_s for times in self._rounds for frame_s in times.frames_s]
        p50_ms, p99_ms = np.percentile(frames_ms, [50, 99]).tolist()
        processor_ms = 1000 * sum(times.processor_s for times in self._rounds) / len(frames_ms)
        memory_mb = psutil.Process(self._pool.submit(os.getpid).result()).memory_info().rss / 1e6
        stages_ms, busy_cores = self.call(FrameTimer.stages_ms, captures), fmean(self._busy_cores)
        return SideTiming(len(frames_ms), p50_ms, p99_ms, processor_ms, memory_mb, stages_ms, busy_cores)

    def close(self) -> None:
        self._pool.shutdown()


# In a side's process, this holds its timer from the first call on.
_timer: list[FrameTimer] = []


def _call_timer(load_side: SideLoader, method: Callable[..., T], captures: Sequence[Capture]) -> T:
    if not _timer:
        _timer.append(FrameTimer(load_side))
    return method(_timer[0], captures)


def _start_worker() -> None:
    """Keep to the thread budget, leave Ctrl-C to the parent, and end with it however it ends."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    limit_library_threads()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=wait, daemon=True).start()
