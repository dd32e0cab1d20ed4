"""The frames that a task was taught from: an ordinary `labels.csv` folder, with a subfolder for each showing.

Only what the table lists counts, and the table is replaced in one step. A showing's subfolder carries a mark
while it is being added or forgotten, so whoever comes after a kill knows what to clear away.
"""

from __future__ import annotations

import csv
import fcntl
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import cv2

from smtl_perception.arrays import Array
from smtl_perception.camera.frame import Frame
from smtl_perception.datasets.labels_csv import read_labels_csv
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.storage import millimetres
from smtl_perception.datasets.table import read_table, text_cell
from smtl_perception.errors import SmtlError

SUFFIX = ".taught"
TABLE = "labels.csv"
_MARK = ".unfinished"
_SHOWING = "showing_"
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95)


def listed(folder: Path) -> list[Sample]:
    """Return the frames that an album's table lists. This needs no lock."""
    table = folder / TABLE
    return (read_labels_csv(table) or []) if table.exists() else []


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


class Album:
    """An album that is open for changes, which only one writer at a time can have."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.table = folder, folder / TABLE
        self._lock = _locked(folder)
        try:
            self.samples = listed(folder)
            # A user may have added columns of their own.
            rows = read_table(self.table, ("image", "label")) if self.samples else ()
            self._rows = {s: _row(s, row.cells) for s, row in zip(self.samples, rows, strict=True)}
            self._sweep()
        except BaseException:
            os.close(self._lock)
            raise

    def begin_showing(self) -> Path:
        """Make a marked subfolder for new frames."""
        taken = (path.name.removeprefix(_SHOWING) for path in self.folder.glob(f"{_SHOWING}*"))
        number = 1 + max((int(name) for name in taken if name.isdecimal()), default=0)
        showing = self.folder / f"{_SHOWING}{number:04}"
        showing.mkdir()
        (showing / _MARK).touch()
        return showing

    def mark(self, samples: Iterable[Sample]) -> None:
        """Have these frames' showings deleted, once the table no longer lists them."""
        for showing in {sample.image.parent for sample in samples} & set(self.folder.glob(f"{_SHOWING}*")):
            if not showing.is_symlink():
                (showing / _MARK).touch()

    def write_table(self, draft: Path, samples: Sequence[Sample]) -> None:
        """Write what is to become the table."""
        rows = [self._rows.get(sample) or _row(sample, self._texts(sample)) for sample in samples]
        columns = dict.fromkeys(column for row in rows for column in row if column)
        with draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(text_cell, columns))
            writer.writerows([row.get(column, "") for column in columns] for row in rows)

    def close(self) -> None:
        """Clear away what is not listed, and let the next writer in."""
        # What cannot be deleted now is still marked next time.
        with suppress(OSError, SmtlError):
            self._sweep()
            self.folder.rmdir()
        os.close(self._lock)

    def _texts(self, sample: Sample) -> dict[str, str]:
        return {
            "image": sample.image.relative_to(self.folder).as_posix(),
            "depth": sample.depth.relative_to(self.folder).as_posix() if sample.depth else "",
            "label": sample.label,
            "group": sample.group or "",
            **({"split": sample.split} if sample.split else {}),
        }

    def _sweep(self) -> None:
        for draft in self.folder.glob(".smtl-*"):
            shutil.rmtree(draft)
        marks = list(self.folder.glob(f"{_SHOWING}*/{_MARK}"))
        rows = read_table(self.table, ("image",)) if marks and self.table.exists() else ()
        paths = "\n".join(f"{row.text('image')} {row.text('depth')}" for row in rows).casefold()
        for mark in marks:
            if mark.parent.name in paths:
                mark.unlink()
                continue
            # The mark goes last, in case this is killed too.
            for file in set(mark.parent.iterdir()) - {mark}:
                file.unlink()
            mark.unlink()
            mark.parent.rmdir()


def write_pictures(stem: Path, frame: Frame) -> tuple[Path, Path | None]:
    """Write a frame's colour and depth, all the way to the disk."""
    image, depth = stem.with_suffix(".jpg"), stem.with_name(f"{stem.name}_depth.png")
    _write(image, cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR), _JPEG)
    if frame.depth_m is None:
        return image, None
    _write(depth, millimetres(frame.depth_m), ())
    return image, depth


def _row(sample: Sample, texts: dict[str, str]) -> dict[str, str]:
    numbers = {
        **({} if sample.time is None else {"time": sample.time}),
        **dict(zip(("x0", "y0", "x1", "y1"), sample.box or (), strict=False)),
        **(sample.intrinsics._asdict() if sample.intrinsics else {}),
    }
    row = {column: text_cell(text) for column, text in texts.items()}
    # Never three decimals, which could be read as thousands.
    return row | {column: f"{x:.4f}".removesuffix(".0000") for column, x in numbers.items()}


def _write(path: Path, picture: Array, options: Sequence[int]) -> None:
    with path.open("xb") as file:
        file.write(cv2.imencode(path.suffix, picture, options)[1].tobytes())
        file.flush()
        os.fsync(file.fileno())


def _locked(folder: Path) -> int:
    """Lock the folder itself: the system unlocks it however the process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last writer may just have removed the folder that was opened.
        if os.path.samestat(os.fstat(descriptor), folder.stat()):
            return descriptor
    os.close(descriptor)
    raise SmtlError(f"{folder}: this task is being taught elsewhere. Try again when that has stopped.")
