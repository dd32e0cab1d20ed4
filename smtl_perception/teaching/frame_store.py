"""The frames that a task was taught from: an ordinary `labels.csv` folder, with a subfolder for each showing.

Only what the table lists counts, and the table is replaced in one step. A showing's subfolder carries a mark
while it is being added or forgotten, so whoever comes after a kill knows what to clear away. A file that
the table lists, or that teaching did not write, is never deleted.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import cv2

from smtl_perception.arrays import Array
from smtl_perception.camera import Frame
from smtl_perception.datasets import Sample
from smtl_perception.datasets.files.paths import folded
from smtl_perception.datasets.files.storage import millimetres
from smtl_perception.datasets.layouts.labels_csv import read_labels_csv
from smtl_perception.errors import SmtlError
from smtl_perception.file_version import FileVersion, file_version
from smtl_perception.locks import lock
from smtl_perception.outputs import SCRATCH, remove_abandoned
from smtl_perception.teaching.table_writer import TableWriter

SUFFIX = ".taught"
TABLE = "labels.csv"
# Each showing's rows as they were taught, from which the table can be mended.
ROWS = "rows.csv"
_PICTURE = re.compile(r"\d{4}(\.jpg|_depth\.png)")
_LOCK = ".lock"
_MARK = ".unfinished"
_SHOWING = "showing_"
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95)


def table_of(folder: Path) -> Path:
    """Return a frame store's table, whose name may have been given capitals on another system."""
    return max((file for file in folder.glob("*") if file.name.lower() == TABLE), default=folder / TABLE)


def listed(folder: Path) -> list[Sample]:
    """Return the frames that a frame store's table lists. This needs no lock."""
    table = table_of(folder)
    return (read_labels_csv(table) or []) if table.exists() else []


def version_of(path: Path) -> FileVersion | None:
    """Return the version of a file, or None if there is no such file."""
    return file_version(path) if path.exists() else None


def frames_by_label(samples: Iterable[Sample]) -> dict[str, int]:
    """Count each label's frames."""
    return dict(sorted(Counter(sample.label for sample in samples).items()))


def sync_folder(folder: Path) -> None:
    """Make the names in a folder outlast a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class FrameStore:
    """A frame store that is open for changes, which only one writer at a time can have."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = _locked(folder)
        try:
            self.table = table_of(folder)
            self.table_version = version_of(self.table)
            self.samples = listed(folder)
            self.write_table = TableWriter(self.table, self.samples).write
            remove_abandoned([*folder.glob(f"{SCRATCH}*"), *folder.glob(f"*/{SCRATCH}*")])
            self._sweep()
        except BaseException:
            self._unlock()
            raise

    def begin_showing(self) -> Path:
        """Make a marked subfolder for new frames, whose name no folder or group has."""
        names = {path.name for path in self.folder.iterdir()} | {s.group or "" for s in self.samples}
        numbered = (re.fullmatch(rf"{_SHOWING}(\d{{1,9}})", name.lower()) for name in names)
        number = 1 + max((int(match[1]) for match in numbered if match), default=0)
        showing = self.folder / f"{_SHOWING}{number:04}"
        showing.mkdir()
        (showing / _MARK).touch()
        return showing

    def keep(self, showing: Path) -> None:
        """Let a showing's frames stay, whether or not the table lists them."""
        (showing / _MARK).unlink(missing_ok=True)

    def mark(self, leaving: Sequence[Sample], staying: Sequence[Sample]) -> None:
        """Have frames deleted once the table no longer lists them.

        A mark names the files to delete. An empty one, which needs no disk space, means the whole showing.
        """
        to_delete, shared = _files_of(leaving), {file.parent for file in _files_of(staying)}
        for showing in self.folder.glob(f"{_SHOWING}*"):
            key = _key(showing)
            names = sorted(file.name for file in to_delete if file.parent == key)
            if names and not showing.is_symlink():
                (showing / _MARK).write_bytes(os.fsencode("\n".join(names)) if key in shared else b"")

    def unlisted_frames(self) -> int:
        """Count the taught frames whose rows have been deleted."""
        pictures = (file for file in self.folder.glob("*/*.jpg") if _PICTURE.fullmatch(file.name))
        return len(set(map(_key, pictures)) - _files_of(self.samples))

    def close(self) -> None:
        """Clear away what is marked and not listed, and let the next writer in."""
        # What cannot be deleted now is still marked next time.
        with suppress(OSError, SmtlError):
            self._sweep()
        self._unlock()

    def _unlock(self) -> None:
        with suppress(OSError):
            (self.folder / _LOCK).unlink()
        os.close(self._lock)
        with suppress(OSError):
            self.folder.rmdir()

    def _sweep(self) -> None:
        marks = list(self.folder.glob(f"{_SHOWING}*/{_MARK}"))
        wanted = _files_of(listed(self.folder)) if marks else set()
        for mark in marks:
            with suppress(OSError):
                _clear(mark, wanted)


def _clear(mark: Path, wanted: set[Path]) -> None:
    """Delete what a mark asks for, apart from the `wanted` files."""
    showing, names = mark.parent, os.fsdecode(mark.read_bytes()).splitlines()
    files = {file: _key(file) for file in showing.iterdir()}
    is_listed = not wanted.isdisjoint(files.values())
    for file, key in files.items():
        is_ours = _PICTURE.fullmatch(file.name) or file.name == ROWS
        if is_ours and key not in wanted and (file.name in names or not is_listed):
            file.unlink()
    # The mark goes last, in case this is killed too. A folder with anything else in it stays.
    mark.unlink()
    showing.rmdir()


def _files_of(samples: Iterable[Sample]) -> set[Path]:
    return {_key(file) for sample in samples for file in (sample.image, sample.depth) if file}


def _key(path: Path) -> Path:
    """Spell alike all paths that may be one file, through links or on a drive that ignores case."""
    return Path(folded(os.path.realpath(path)))


def write_pictures(stem: Path, frame: Frame) -> tuple[Path, Path | None]:
    """Write a frame's colour and depth, all the way to the disk."""
    image, depth = stem.with_suffix(".jpg"), stem.with_name(f"{stem.name}_depth.png")
    _write(image, cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR), _JPEG)
    if frame.depth_m is None:
        return image, None
    _write(depth, millimetres(frame.depth_m), ())
    return image, depth


def _write(path: Path, picture: Array, options: Sequence[int]) -> None:
    with path.open("xb") as file:
        file.write(cv2.imencode(path.suffix, picture, options)[1].tobytes())
        file.flush()
        os.fsync(file.fileno())


def _locked(folder: Path) -> int:
    """Lock a file: unlike a folder's, its lock also holds against other machines on a network drive."""
    folder.mkdir(parents=True, exist_ok=True)
    if (descriptor := lock(folder / _LOCK, os.O_RDWR | os.O_CREAT)) is None:
        raise SmtlError(f"{folder}: this task is being taught elsewhere. Try again when that has stopped.")
    return descriptor
