"""Giving freed memory back to the system."""

from __future__ import annotations

import ctypes
import platform
from functools import cache
from typing import Any

_M_ARENA_MAX = -8


def use_one_heap() -> None:
    """Keep threads from starting heaps of their own, whose free ends glibc never gives back on request."""
    if library := _glibc():
        library.mallopt(_M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    """Undo the growth that loading leaves behind, as glibc keeps what each thread has freed."""
    if library := _glibc():
        library.malloc_trim(0)


@cache
def _glibc() -> Any:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
