"""A thread pool in which the caller works too, so that `threads` counts every thread that computes."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Lock

from smtl_perception.errors import SmtlError


class PoolJob:
    """Work that is done once, by the first thread to ask for it. It reports its own results and errors."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._work, self._taken = work, Lock()

    def run_if_pending(self) -> None:
        """Do the work now, unless another thread has begun it."""
        if self._taken.acquire(blocking=False):
            work = self._work
            # The pool's queue may hold this job for a while yet, and must not hold its frame.
            del self._work
            work()


class ThreadPool:
    """Runs independent jobs on `threads` threads, the caller's included.

    Inputs this small gain more from running side by side than from splitting each convolution.
    """

    def __init__(self, threads: int) -> None:
        if threads < 1:
            raise SmtlError(f"threads is {threads}; give 1 or more.")
        self._executor = ThreadPoolExecutor(threads - 1, "smtl") if threads > 1 else None

    def submit(self, work: Callable[[], None]) -> PoolJob:
        """Offer work to the other threads. The caller must also call the job's `run_if_pending`."""
        job = PoolJob(work)
        if self._executor:
            self._executor.submit(job.run_if_pending)
        return job

    def close(self) -> None:
        """End the other threads; later jobs run on the caller's."""
        if self._executor:
            self._executor.shutdown()
            self._executor = None
