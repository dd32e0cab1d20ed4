"""The RobotVision contest's results format: `FRAME ROOM` on each line, with no room for an abstention."""

from __future__ import annotations

import codecs
import csv
import logging
import re
from collections.abc import Iterable
from pathlib import Path

from smtl_perception.datasets.storage import read_text
from smtl_perception.errors import SmtlError

MAX_BYTES = 16 << 20
_HEAD_BYTES = 4096
_MOST_TITLE_LINES = 10
# A spreadsheet saves the two columns with another separator than a space.
_FRAME = re.compile(r'"?([0-9]{1,9})(?:\.0+)?"?(?: *([,;|\t])|\s|$)')
_log = logging.getLogger(__name__)


def read_results(file: Path) -> list[tuple[int, str]]:
    """Return each line's frame and room, in the file's order."""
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
    if not results:
        raise SmtlError(f"{file} holds no results. Give a line for each frame, as in '12 Kitchen'.")
    if titles:
        _log.warning("%s: skipped as a heading: %s.", file, ", ".join(repr(line[:60]) for line in titles))
    return results


def holds_results(path: Path) -> bool:
    """Tell a results file from a data set's file by its first lines."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    head = start.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    return "\0" not in head and any(_parsed(line.strip()) for line in head.splitlines()[:_MOST_TITLE_LINES])


def format_results(results: Iterable[tuple[int, str]]) -> str:
    """Write a line for each frame."""
    return "".join(f"{frame} {' '.join(room.split())}\n" for frame, room in results)


def _parsed(line: str) -> tuple[int, str] | None:
    if not (match := _FRAME.match(line)):
        return None
    rest = line[match.end() :].strip()
    try:
        room, *more = next(csv.reader([rest], delimiter=match[2])) if match[2] and rest else [rest]
    except csv.Error:
        return None
    return None if any(map(str.strip, more)) else (int(match[1]), room.strip())
