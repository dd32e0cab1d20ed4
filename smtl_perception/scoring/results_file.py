"""The RobotVision contest's results format: `FRAME ROOM` on each line, with no room for an abstention."""

from __future__ import annotations

import csv
import logging
import re
from collections.abc import Iterable
from pathlib import Path

from smtl_perception.datasets.storage import check_length, peek_text, read_text
from smtl_perception.datasets.table import Row, header_of, read_table
from smtl_perception.errors import SmtlError

MAX_BYTES = 16 << 20
_COLUMNS = ("frame", "room")
_MOST_TITLE_LINES = 10
# A spreadsheet saves the two columns with another separator than a space.
_FRAME = re.compile(r'"?([0-9]{1,9})(?:\.0+)?"?(?: *([,;|\t])|\s|$)')
_log = logging.getLogger(__name__)


def read_results(file: Path) -> list[tuple[int, str]]:
    """Return each line's frame and room, in the file's order."""
    results = _by_columns(file) if _is_table(file) else _by_lines(file)
    if not results:
        raise SmtlError(f"{file} holds no results. Give a line for each frame, as in '12 Kitchen'.")
    return results


def holds_results(path: Path) -> bool:
    """Tell a results file from a data set's file by its first lines."""
    if not path.is_file():
        return False
    head = peek_text(path)
    lines = [] if "\0" in head else head.splitlines()[:_MOST_TITLE_LINES]
    return _is_table(path) or any(_parsed(line.strip()) for line in lines)


def format_results(results: Iterable[tuple[int, str]]) -> str:
    """Write a line for each frame."""
    return "".join(f"{frame} {' '.join(room.split())}\n" for frame, room in results)


def _is_table(file: Path) -> bool:
    header = header_of(file, _COLUMNS) if file.is_file() else []
    return bool(header) and "image" not in header


def _by_columns(file: Path) -> list[tuple[int, str]]:
    check_length(file, file.stat().st_size, MAX_BYTES)
    rows = (row for row in read_table(file, _COLUMNS) if not next(iter(row.cells.values())).startswith("#"))
    return [(_frame(row), row.text("room") or "") for row in rows]


def _frame(row: Row) -> int:
    (number,) = row.numbers("frame") or (-1.0,)
    if number < 0 or not number.is_integer():
        raise row.error(f"frame is {row.text('frame') or 'empty'}. Give a whole number, such as 12.")
    return int(number)


def _by_lines(file: Path) -> list[tuple[int, str]]:
    results: list[tuple[int, str]] = []
    titles: list[str] = []
    for number, line in enumerate(map(str.strip, read_text(file, MAX_BYTES).splitlines()), 1):
        if not line.strip(',;|" \t') or line.startswith("#") or line in titles:
            continue
        if result := _parsed(line):
            results.append(result)
        elif results or line[0].isdigit() or len(titles) == _MOST_TITLE_LINES:
            raise SmtlError(
                f"{file}, line {number}: cannot use {line[:60]!r}. "
                "Give a frame's number and its room, as in '12 Kitchen', or the number alone to abstain."
            )
        else:
            titles.append(line)
    if results and titles:
        _log.warning("%s: skipped as a heading: %s.", file, ", ".join(repr(line[:60]) for line in titles))
    return results


def _parsed(line: str) -> tuple[int, str] | None:
    if not (match := _FRAME.match(line)):
        return None
    rest = line[match.end() :].strip()
    try:
        room, *more = next(csv.reader([rest], delimiter=match[2])) if match[2] and rest else [rest]
    except csv.Error:
        return None
    return None if any(map(str.strip, more)) else (int(match[1]), room.strip())
