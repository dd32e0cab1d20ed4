"""Using every core on independent pieces of work."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from smtl_perception.progress import Progress

T = TypeVar("T")
U = TypeVar("U")


def usable_cores() -> int:
    """Count the processors that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(function: Callable[[T], U], items: Iterable[T], most_threads: int = 16) -> Iterator[U]:
    """Yield the results in order. An error or Ctrl-C cancels what has not started."""
    pool = ThreadPoolExecutor(min(usable_cores(), most_threads))
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)


def for_each(title: str, function: Callable[[int], None], count: int, progress: Progress) -> None:
    """Do `function` for each number below `count`."""
    for _ in progress(title, in_parallel(function, range(count)), count):
        pass
