"""Tuning glibc's allocator. Its options hold for the whole process, so only entry points set them."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def use_one_heap() -> None:
    """Keep threads from starting heaps of their own, whose free ends glibc never gives back on request."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def keep_freed_memory() -> None:
    """Stop glibc from returning each image's memory to the system, which doubles the cost of playing."""
    if _GLIBC:
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            _GLIBC.mallopt(option, 32 << 20)


def return_freed_memory() -> None:
    """Undo the growth that loading leaves behind. This changes no option."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
