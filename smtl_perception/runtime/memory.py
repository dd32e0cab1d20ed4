"""Giving freed memory back to the system."""

from __future__ import annotations

import ctypes
import platform
from functools import cache
from typing import Any


def return_freed_memory() -> None:
    """Undo the growth that loading leaves behind, as glibc keeps what each thread has freed."""
    if library := _glibc():
        library.malloc_trim(0)


@cache
def _glibc() -> Any:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
