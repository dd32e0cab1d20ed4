"""The RobotVision contest's results format: `FRAME ROOM` on each line, with no room for an abstention."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from smtl_perception.datasets.files import read_table
from smtl_perception.datasets.files.table import header_of
from smtl_perception.datasets.files.text import lines_of, read_text, start_of
from smtl_perception.errors import SmtlError

MAX_BYTES = 16 << 20
_COLUMNS = ("frame", "room")
_MOST_TITLE_LINES = 10
# A spreadsheet saves the two columns with another separator than a space.
_FRAME = re.compile(r'"?([0-9]{1,9})(?:\.0+)?"?(?: *([,;|\t])|\s|$)')
# What a failed formula leaves, in any language: #DIV/0!, #NAME?, #N/A, #WERT!, #NV or Err:502.
_FORMULA_ERROR = re.compile(r'"?(#(?:[^\sa-z#,;|]{3,}[!?]|N/[A-Z]\w*|N[BV]\b|Н/Д)|Err:\d{3})')  # noqa: RUF001
_log = logging.getLogger(__name__)


def read_results(file: Path) -> list[tuple[int, str]]:
    """Return each line's frame and room, in the file's order."""
    results = list(_by_columns(file) if _is_table(file) else _by_lines(file))
    if not results:
        raise SmtlError(f"{file} holds no results. Give a line for each frame, as in '12 Kitchen'.")
    return results


def holds_results(path: Path) -> bool:
    """Tell a results file from a data set's file by its first lines."""
    head = start_of(path)
    lines = [] if "\0" in head else head.splitlines()[:_MOST_TITLE_LINES]
    return _is_table(path) or any(_parsed(line.strip()) for line in lines)


def format_results(results: Iterable[tuple[int, str]]) -> str:
    """Write a line for each frame."""
    return "".join(f"{frame} {' '.join(room.split())}\n" for frame, room in results)


def _is_table(file: Path) -> bool:
    header = header_of(file, _COLUMNS)
    return bool(header) and "image" not in header


def _by_columns(file: Path) -> Iterator[tuple[int, str]]:
    for row in read_table(file, _COLUMNS, most_bytes=MAX_BYTES):
        if row.values[0].startswith("#") and not _FORMULA_ERROR.match(row.values[0]):
            if (row.text("frame") or "").isdecimal():
                _log.warning("%s", row.error("skipped as a comment. If it is a result, remove the #."))
            continue
        (frame,) = row.numbers("frame") or (-1.0,)
        if frame < 0 or not frame.is_integer():
            raise row.error(f"frame is {row.text('frame') or 'empty'}. Give a whole number, such as 12.")
        if _FORMULA_ERROR.match(room := row.text("room") or ""):
            raise row.error(f"room is {room!r}, a formula's error. Give a room, or nothing to abstain.")
        yield int(frame), room


def _by_lines(file: Path) -> Iterator[tuple[int, str]]:
    titles: list[str] = []
    has_begun = False
    for number, line in enumerate(map(str.strip, lines_of(read_text(file, MAX_BYTES))), 1):
        result = _parsed(line)
        is_error = _FORMULA_ERROR.match(result[1] if result else line)
        if result and not is_error:
            has_begun = True
            yield result
        elif not is_error and (not line.strip(',;|" \t') or line.startswith("#") or line in titles):
            continue
        elif is_error or has_begun or line[0].isdigit() or len(titles) == _MOST_TITLE_LINES:
            raise SmtlError(
                f"{file}, line {number}: cannot use {line[:60]!r}. "
                "Give a frame's number and its room, as in '12 Kitchen', or the number alone to abstain."
            )
        else:
            titles.append(line)
    if has_begun and titles:
        _log.warning("%s: skipped as a heading: %s.", file, ", ".join(repr(line[:60]) for line in titles))


def _parsed(line: str) -> tuple[int, str] | None:
    if not (match := _FRAME.match(line)):
        return None
    rest = line[match.end() :].strip()
    try:
        room, *more = next(csv.reader([rest], delimiter=match[2])) if match[2] and rest else [rest]
    except csv.Error:
        return None
    return None if any(map(str.strip, more)) else (int(match[1]), room.strip())
