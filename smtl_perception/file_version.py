"""Telling that a file has changed, without reading it."""

import os
from pathlib import Path
from typing import NamedTuple


class FileVersion(NamedTuple):
    """It differs once a file is written to or replaced."""

    size: int
    modified_ns: int
    inode: int
    # A copy can keep the other three, but not this.
    changed_ns: int


def file_version(file: Path | int) -> FileVersion:
    """Return the version of a path or of an open file descriptor, or raise OSError."""
    status = os.stat(file)  # noqa: PTH116 - it may be a descriptor.
    return FileVersion(status.st_size, status.st_mtime_ns, status.st_ino, status.st_ctime_ns)
