"""Reading CSV tables as spreadsheets save them: any delimiter, title rows and decimal commas."""

from __future__ import annotations

import csv
import logging
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from smtl_perception.datasets.files.spelling import is_one_line, normal_text, trimmed
from smtl_perception.datasets.files.text import lines_of, read_text, start_of
from smtl_perception.errors import SmtlError

MAX_BYTES = 256 << 20
_MAX_LINE = 1 << 20
_HEADER_WITHIN_ROWS = 20
_MAYBE_THOUSANDS = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}([.,])\d{3}")
# Apostrophes count, so that text which really starts with one is read back whole.
_NEEDS_APOSTROPHE = re.compile(r"'*[=+\-@]")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CsvRow:
    """A row's `cells` by their columns' names, and its `values` in order, with those that have no header."""

    table: CsvTable
    line: int
    cells: dict[str, str]
    values: list[str]

    def error(self, message: str) -> SmtlError:
        """Return an error that points at this row."""
        return SmtlError(f"{self.table.file}, line {self.line}: {message}")

    def text(self, column: str) -> str | None:
        """Return a cell, or None if it is empty or there is no such column."""
        return self.cells.get(column) or None

    def label(self) -> str:
        """Return the label, spelt as every source of labels spells it."""
        if not (label := normal_text(self.text("label") or "")):
            raise self.error("label is empty. Fill it in, or remove the row.")
        if not is_one_line(label):
            raise self.error(f"the label {label!r} holds a control character. Remove it.")
        return label

    def choice(self, column: str, choices: Collection[str]) -> str:
        """Return a cell in lower case, which must be empty or one of the choices."""
        if (text := (self.text(column) or "").lower()) and text not in choices:
            raise self.error(f"{column} is {self.text(column)!r}. Give one of: {', '.join(choices)}.")
        return text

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
        if (match := _MAYBE_THOUSANDS.fullmatch(text)) and self.table.decimal_marks != {match[1]}:
            whole = text.replace(match[1], "")
            raise self.error(f"{column} is {text!r}, which can be read two ways. Give {whole} or {text}0.")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} is {self.cells[column]!r}. Give a plain number, such as 12.5.")
        return value


class CsvTable:
    """The rows below the header that has the `required` columns. They are parsed as they are asked for."""

    def __init__(self, file: Path, text: str, required: Sequence[str], numeric: Sequence[str] = ()) -> None:
        self.file, self._text, self._required, self._numeric = file, text, required, numeric
        for delimiter in ",;\t|":
            titles: list[str] = []
            for _, header in islice(_records(file, text[:_MAX_LINE], delimiter), _HEADER_WITHIN_ROWS):
                if set(required) <= set(columns := [_unescaped(name).lower() for name in header]):
                    self.header, self.columns = list(map(_unescaped, header)), columns
                    self.titles, self._delimiter = titles, delimiter
                    return
                titles.append(" ".join(map(_unescaped, filter(None, header))))
        raise SmtlError(f"{file}: no header row names the columns {', '.join(required)}. Add one.")

    def __iter__(self) -> Iterator[CsvRow]:
        if twice := [name for name, count in Counter(self.columns).items() if name and count > 1]:
            raise SmtlError(f"{self.file}: the column {twice[0]!r} appears twice. Remove one.")
        for line, saved in islice(_records(self.file, self._text, self._delimiter), len(self.titles), None):
            values = list(map(_unescaped, saved))
            if [value.lower() for value in values] == self.columns:
                continue
            row = CsvRow(self, line, dict(zip(self.columns, values, strict=False)), values)
            if any(values[len(self.columns) :]):
                raise row.error(f"there are more cells than columns. Quote values with {self._delimiter!r}.")
            if any(self._swallows_rows(index, value) for index, value in enumerate(values) if "\n" in value):
                raise row.error("a value runs over several lines. Close its quotation marks, or join them.")
            yield row

    def _swallows_rows(self, index: int, value: str) -> bool:
        """A note may have several lines, but a stray quotation mark in one would take in the rows below."""
        delimiters_below = value.partition("\n")[2].count(self._delimiter)
        return self.columns[index] in self._required or delimiters_below >= max(1, index)

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The marks of the numeric columns' unambiguous numbers; a point if there are none."""
        numbers = (row.cells.get(column, "") for row in self for column in self._numeric)
        unambiguous = (number for number in numbers if not _MAYBE_THOUSANDS.fullmatch(number))
        return {mark for number in unambiguous for mark in ".," if mark in number} or {"."}


def read_table(
    file: Path, required: Sequence[str], numeric: Sequence[str] = (), most_bytes: int = MAX_BYTES
) -> CsvTable:
    """Open a table. Only its `numeric` columns tell whether 1,200 has a decimal comma."""
    table = CsvTable(file, read_text(file, most_bytes), required, numeric)
    # Sorting a sheet can put rows above its header.
    if titles := [repr(title[:60]) for title in table.titles if not title.startswith(("sep=", "#"))]:
        _log.warning("%s: skipped above the header: %s.", file, ", ".join(titles))
    return table


def filled_on_all_or_none(rows: Iterable[CsvRow], *columns: str) -> Iterator[CsvRow]:
    """Pass rows through, and refuse a column that only some of them fill in."""
    first_rows: dict[tuple[str, bool], CsvRow] = {}
    for row in rows:
        for column in columns:
            first_rows.setdefault((column, bool(row.text(column))), row)
            if (column, True) in first_rows and (empty := first_rows.get((column, False))):
                raise empty.error(f"{column} is empty. Fill it in on every row, or on none.")
        yield row


def header_of(file: Path, required: Sequence[str]) -> list[str]:
    """Return the columns of a file of any kind, if it is a table with the `required` ones."""
    try:
        return CsvTable(file, start_of(file), required).columns
    except SmtlError:
        return []


def text_cell(text: str) -> str:
    """Spell text for a table so that no spreadsheet takes it for a formula. `read_table` undoes this."""
    text = trimmed(text)
    return f"'{text}" if _NEEDS_APOSTROPHE.match(text) else text


def _unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and _NEEDS_APOSTROPHE.match(text) else text


def _records(file: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not empty, with the line that it starts on."""
    reader = csv.reader(map(_within_limit, lines_of(text)), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            if any(cells := list(map(trimmed, raw))):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise SmtlError(f"{file}, line {line}: {error}. Close any open quotation mark.") from error


def _within_limit(line: str) -> str:
    if len(line) > _MAX_LINE:
        raise csv.Error("the line is over the limit of 1 MiB")
    return line
