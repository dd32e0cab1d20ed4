"""What a row of the table is, and how one cell is measured in a process of its own."""

from __future__ import annotations

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from smtl_perception.memory import return_freed_memory

_CALLS = 5
# The system's own figure for a child starts at its parent's, so the command reports for itself.
_SMTL = """
import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
import smtl_perception.__main__
"""


class Cost(NamedTuple):
    """Processor time on all threads, and the process's peak resident memory."""

    processor_s: float
    peak_mb: float

    def __str__(self) -> str:
        took = f"{1000 * self.processor_s:.1f} ms" if self.processor_s < 1 else f"{self.processor_s:.1f} s"
        return f"{took}, {self.peak_mb:.0f} MB"


class Row(NamedTuple):
    """One feature, and how to measure it at each of its sizes."""

    name: str
    sizes: Sequence[Any]
    measure: Callable[[Any], Cost]


class Inputs(NamedTuple):
    """The packs, the real data sets, and a folder for what the rows make."""

    packs: list[Path]
    data: Path
    scratch: Path


def peak_mb(status: str) -> float:
    """Read the peak from a process's /proc status."""
    return int(status.rpartition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def call_cost(prepare: Callable[..., Callable[[], object]], *arguments: Any) -> Cost:
    """Return the median cost of the call that `prepare` returns."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_repeat, prepare, *arguments).result()


def command_cost(*arguments: object) -> Cost:
    """Run `smtl` once. The time includes its children's, and the memory does not."""
    before_s = _children_s()
    done = subprocess.run(
        [sys.executable, "-c", _SMTL, *map(str, arguments)], capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(done.stderr.rpartition("Name:")[0])
    return Cost(_children_s() - before_s, peak_mb(done.stderr))


def _repeat(prepare: Callable[..., Callable[[], object]], *arguments: Any) -> Cost:
    call, times_s = prepare(*arguments), []
    return_freed_memory()
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak so far.
    for _ in range(_CALLS):
        start_s = time.process_time()
        call()
        times_s.append(time.process_time() - start_s)
    return Cost(median(times_s), peak_mb(Path("/proc/self/status").read_text()))


def _children_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
