"""A folder with a `labels.csv`."""

import logging
import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from smtl_perception.camera import Intrinsics
from smtl_perception.camera.lens import MOST_COEFFICIENTS, Lens
from smtl_perception.datasets.files import Paths, normal_text, read_table
from smtl_perception.datasets.files.table import CsvRow, filled_on_all_or_none
from smtl_perception.datasets.sample import SPLITS, Corners, Quaternion, Sample
from smtl_perception.errors import SmtlError

_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")
_QUATERNION, _BOX, _INTRINSICS = ("qx", "qy", "qz", "qw"), ("x0", "y0", "x1", "y1"), ("fx", "fy", "cx", "cy")
_NUMERIC = ("time", *_QUATERNION, *_BOX, *_INTRINSICS)
_log = logging.getLogger(__name__)


def read_labels_csv(path: Path) -> list[Sample] | None:
    """Read a folder's `labels.csv`, or a table given directly; None if `path` is neither."""
    table = _table_in(path) if path.is_dir() else _table_at(path)
    if table is None:
        return None
    paths = Paths(table.parent)
    rows = read_table(table, ("image", "label"), _NUMERIC)
    return [_sample(row, paths) for row in filled_on_all_or_none(rows, "split", "time")]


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


def _sample(row: CsvRow, paths: Paths) -> Sample:
    group, time, camera = row.text("group"), row.numbers("time"), row.numbers(*_INTRINSICS)
    try:
        image, depth = (_file(row.text(column), column, paths) for column in ("image", "depth"))
        intrinsics = _with_lens(Intrinsics.of(camera), row.text("lens"))
    except SmtlError as error:
        raise row.error(str(error)) from error
    if image is None:
        raise row.error("image is empty. Fill it in, or remove the row.")
    return Sample(
        image=image,
        label=row.label(),
        depth=depth,
        split=SPLITS.get(row.choice("split", SPLITS)),
        group=group and normal_text(group),
        time=time[0] if time else None,
        quaternion_xyzw=_quaternion(row),
        box=_box(row),
        intrinsics=intrinsics,
    )


def _file(name: str | None, column: str, paths: Paths) -> Path | None:
    file = paths.find(name) if name else None
    if file and not file.is_file():
        raise SmtlError(f"the {column} file {file} does not exist. Paths are relative to the table's folder.")
    return file


def _with_lens(camera: Intrinsics | None, text: str | None) -> Intrinsics | None:
    if not text:
        return camera
    with suppress(msgspec.DecodeError):
        lens = msgspec.json.decode(text, type=Lens)
        fits_model = len(lens.coefficients) <= MOST_COEFFICIENTS.get(lens.model, -1)
        if camera and fits_model and len(lens.rectification) in (0, 9):
            return replace(camera, lens=lens)
    raise SmtlError('lens needs fx, fy, cx and cy, and a value such as ["plumb_bob", [-0.28, 0.07]].')


def _quaternion(row: CsvRow) -> Quaternion | None:
    if (values := row.numbers(*_QUATERNION)) is None:
        return None
    length = math.hypot(*values)
    if length < 1e-6:
        raise row.error("the quaternion is zero, which is no rotation. An unturned object has 0, 0, 0, 1.")
    x, y, z, w = (value / length for value in values)
    return x, y, z, w


def _box(row: CsvRow) -> Corners | None:
    if (values := row.numbers(*_BOX)) is None:
        return None
    x0, y0, x1, y1 = values
    if x1 - x0 < 1 or y1 - y0 < 1:
        raise row.error("the box holds no pixel. Give its corners in pixels, with x0 < x1 and y0 < y1.")
    return x0, y0, x1, y1
