"""Locks that the system releases however a process ends."""

import fcntl
import os
from pathlib import Path


def lock(path: Path, flags: int = os.O_RDONLY) -> int | None:
    """Open and lock a file or folder until the descriptor is closed. Return None if another has it.

    The holder may delete the path, which also gives None to whoever opened it just before.
    """
    descriptor, is_ours = None, False
    try:
        descriptor = os.open(path, flags, 0o666)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        is_ours = os.path.samestat(os.fstat(descriptor), path.stat())
    except (BlockingIOError, FileNotFoundError):
        return None
    finally:
        if descriptor is not None and not is_ours:
            os.close(descriptor)
    return descriptor if is_ours else None
