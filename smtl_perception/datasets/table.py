"""The one reader of users' tables."""

from __future__ import annotations

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from smtl_perception.datasets.spelling import trimmed
from smtl_perception.datasets.storage import peek_text, read_text
from smtl_perception.errors import SmtlError

MAX_BYTES = 256 << 20
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_ROWS = 20
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_WITH_COMMA = re.compile(r"[-+]?\d+,\d+")
# Apostrophes count, so that text which really starts with one is read back whole.
_FORMULA = re.compile(r"'*[=+\-@]")
_Lines = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Row:
    """A table's row, which knows where it came from."""

    file: Path
    line: int
    cells: dict[str, str]
    decimal_mark: str = "."

    def error(self, message: str) -> SmtlError:
        """Return an error that points at this row."""
        return SmtlError(f"{self.file}, line {self.line}: {message}")

    def text(self, column: str) -> str | None:
        """Return a cell, or None if it is empty or there is no such column."""
        return self.cells.get(column) or None

    def numbers(self, *columns: str) -> tuple[float, ...] | None:
        """Return cells that must be filled in together, or None if none is."""
        empty = [column for column in columns if not self.text(column)]
        if len(empty) == len(columns):
            return None
        if empty:
            raise self.error(f"{', '.join(empty)} is missing. Give all of {', '.join(columns)}, or none.")
        return tuple(self._number(column) for column in columns)

    def _number(self, column: str) -> float:
        text = self.cells[column].replace("\N{MINUS SIGN}", "-")
        if (match := _MAYBE_THOUSANDS.fullmatch(text)) and match[1] != self.decimal_mark:
            whole, fraction = text.replace(match[1], ""), text.replace(match[1], self.decimal_mark)
            raise self.error(f"{column} is {text!r}, which can be read two ways. Give {whole} or {fraction}.")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} is {self.cells[column]!r}. Give a plain number, such as 12.5.")
        return value


def read_table(file: Path, required: Sequence[str]) -> Iterator[Row]:
    """Yield the rows below the header that has the `required` columns, whose names are put in lower case."""
    try:
        yield from _rows(file, read_text(file, MAX_BYTES), required)
    except csv.Error as error:
        raise SmtlError(f"{file}: cannot read the table ({error}). Close any open quotation mark.") from error


def header_of(file: Path, required: Sequence[str]) -> list[str]:
    """Glance at a file of any kind: return its columns if it is a table with the `required` ones."""
    with suppress(OSError, csv.Error):
        if found := _header(peek_text(file), required):
            return found[0]
    return []


def text_cell(text: str) -> str:
    """Spell text for a table so that no spreadsheet takes it for a formula. `read_table` undoes this."""
    text = trimmed(text)
    return f"'{text}" if _FORMULA.match(text) else text


def _cell(raw: str) -> str:
    text = trimmed(raw)
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _lines(text: str, delimiter: str) -> _Lines:
    """Yield each row that is not empty, with the line that it starts on."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for raw in reader:
        if any(cells := list(map(_cell, raw))):
            yield line, cells
        line = reader.line_num + 1


def _header(text: str, required: Sequence[str]) -> tuple[list[str], str, _Lines] | None:
    """Return the columns' names, the delimiter that parts them, and the lines below."""
    for delimiter in _DELIMITERS:
        below = _lines(text, delimiter)
        headers = ([name.lower() for name in cells] for _, cells in islice(below, _HEADER_WITHIN_ROWS))
        if header := next((names for names in headers if set(required) <= set(names)), None):
            return header, delimiter, below
    return None


def _rows(file: Path, text: str, required: Sequence[str]) -> Iterator[Row]:
    if not (found := _header(text, required)):
        raise SmtlError(f"{file}: no header row names the columns {', '.join(required)}. Add one.")
    header, delimiter, below = found
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise SmtlError(f"{file}: the column {twice[0]!r} appears twice. Remove one.")
    lines = list(below)
    with_comma = (cell for _, cells in lines for cell in cells if _WITH_COMMA.fullmatch(cell))
    decimal_mark = "." if all(map(_MAYBE_THOUSANDS.fullmatch, with_comma)) else ","
    for line, cells in lines:
        if [cell.lower() for cell in cells] == header:
            continue
        row = Row(file, line, dict(zip(header, cells, strict=False)), decimal_mark)
        if any(cells[len(header) :]):
            raise row.error(f"there are more cells than columns. Quote any value that holds a {delimiter!r}.")
        for column, cell in enumerate(cells):
            # A note may have several lines, but a stray quotation mark in one would swallow the rows below.
            rest = cell.partition("\n")[2]
            if rest and (header[column] in required or rest.count(delimiter) >= max(1, column)):
                raise row.error(
                    "a value runs over several lines. Close its quotation marks, or use one line."
                )
        yield row
