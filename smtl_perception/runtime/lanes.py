"""The one thread budget."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Lock

from smtl_perception.errors import SmtlError


class Job:
    """Work that the first thread to ask for it does. It reports its own results and errors."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._work, self._taken = work, Lock()

    def take_over(self) -> None:
        """Do the work now, unless another thread has begun it."""
        if self._taken.acquire(blocking=False):
            work = self._work
            # A helper's queue may hold this job for a while yet, and must not hold its frame.
            del self._work
            work()


class Lanes:
    """Runs independent jobs on `threads` threads, the caller's included.

    Inputs this small gain more from running side by side than from splitting each convolution,
    and an idle lane sleeps.
    """

    def __init__(self, threads: int) -> None:
        if threads < 1:
            raise SmtlError(f"threads is {threads}; give 1 or more.")
        self._pool = ThreadPoolExecutor(threads - 1, "smtl") if threads > 1 else None

    def start(self, work: Callable[[], None]) -> Job:
        """Offer work to the helper threads."""
        job = Job(work)
        if self._pool:
            self._pool.submit(job.take_over)
        return job

    def close(self) -> None:
        """End the helper threads; later jobs run on the caller's."""
        if self._pool:
            self._pool.shutdown()
            self._pool = None
