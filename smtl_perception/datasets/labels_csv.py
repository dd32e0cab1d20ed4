"""A folder with a `labels.csv`."""

from __future__ import annotations

import logging
import math
from pathlib import Path

from smtl_perception.camera.frame import Intrinsics
from smtl_perception.datasets.paths import Paths
from smtl_perception.datasets.sample import SPLITS, Sample
from smtl_perception.datasets.spelling import is_one_line, normal_text
from smtl_perception.datasets.splits import chosen_split
from smtl_perception.datasets.table import Row, read_table
from smtl_perception.errors import SmtlError

_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")
_log = logging.getLogger(__name__)


def read_labels_csv(path: Path, split: str | None = None) -> list[Sample] | None:
    """Read a folder's `labels.csv`, or a table given directly; None if `path` is neither."""
    table = _table_in(path) if path.is_dir() else _table_at(path)
    if table is None:
        return None
    chosen_split(path, split)
    rows = list(read_table(table, ("image", "label")))
    for column in ("split", "time"):
        blank = [row for row in rows if not row.text(column)]
        if 0 < len(blank) < len(rows):
            raise blank[0].error(
                f"{column} is empty. Fill it in on every row or on none, or remove this row."
            )
    paths = Paths(table.parent)
    return [_sample(row, paths) for row in rows]


def _table_in(folder: Path) -> Path | None:
    files = {file.name.lower(): file for file in sorted(folder.iterdir(), reverse=True)}
    if "labels.csv" in files:
        return files["labels.csv"]
    for name, file in files.items():
        if name.startswith("labels.") and name.endswith((".csv", ".tsv", ".csv.txt", *_WORKBOOK_SUFFIXES)):
            _log.warning("%s is not read. If it holds the labels, save it as CSV named labels.csv.", file)
    return None


def _table_at(file: Path) -> Path | None:
    if file.suffix.lower() in _WORKBOOK_SUFFIXES:
        raise SmtlError(f'{file}: a workbook cannot be read. Save its sheet as "CSV UTF-8", and give that.')
    # Excel saves UTF-16 only as .txt.
    return file if file.suffix.lower() in (".csv", ".tsv") or file.name.lower() == "labels.txt" else None


def _sample(row: Row, paths: Paths) -> Sample:
    label, group, time = row.text("label"), row.text("group"), row.numbers("time")
    image = _file(row, "image", paths)
    if image is None or label is None:
        raise row.error(f"{'label' if image else 'image'} is empty. Fill it in, or remove the row.")
    if not is_one_line(label):
        raise row.error(f"the label {label!r} holds a control character. Remove it.")
    return Sample(
        image=image,
        label=normal_text(label),
        depth=_file(row, "depth", paths),
        split=_split(row),
        group=group and normal_text(group),
        time=time[0] if time else None,
        quaternion_xyzw=_quaternion(row),
        box=_box(row),
        intrinsics=_intrinsics(row),
    )


def _file(row: Row, column: str, paths: Paths) -> Path | None:
    name = row.text(column)
    if name is None:
        return None
    try:
        file = paths.find(name)
    except SmtlError as error:
        raise row.error(str(error)) from error
    if not file.is_file():
        raise row.error(f"the {column} file {file} does not exist. Paths are relative to the table's folder.")
    return file


def _split(row: Row) -> str | None:
    name = row.text("split")
    if name and name.lower() not in SPLITS:
        raise row.error(f"split is {name!r}. Give train, validation or test.")
    return SPLITS[name.lower()] if name else None


def _quaternion(row: Row) -> tuple[float, float, float, float] | None:
    values = row.numbers("qx", "qy", "qz", "qw")
    if values is None:
        return None
    length = math.hypot(*values)
    if length < 1e-6:
        raise row.error(
            "the quaternion is zero, which is no rotation. For an unturned object give 0, 0, 0, 1."
        )
    x, y, z, w = (value / length for value in values)
    return x, y, z, w


def _box(row: Row) -> tuple[float, float, float, float] | None:
    values = row.numbers("x0", "y0", "x1", "y1")
    if values is None:
        return None
    x0, y0, x1, y1 = values
    if x1 - x0 < 1 or y1 - y0 < 1:
        raise row.error("the box holds no pixel. Give its corners in pixels, with x0 < x1 and y0 < y1.")
    return x0, y0, x1, y1


def _intrinsics(row: Row) -> Intrinsics | None:
    values = row.numbers("fx", "fy", "cx", "cy")
    try:
        return Intrinsics.of(values)
    except SmtlError as error:
        raise row.error(str(error)) from error
