"""The one reader of users' tables."""

from __future__ import annotations

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from smtl_perception.errors import SmtlError

MAX_BYTES = 256 << 20
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_ROWS = 20
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_WITH_COMMA = re.compile(r"[-+]?\d+,\d+")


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
        if file.stat().st_size > MAX_BYTES:
            raise SmtlError(f"{file}: the table is over the limit of {MAX_BYTES >> 20} MiB. Split the data.")
        yield from _rows(file, file.read_text(encoding="utf-8-sig"), required)
    except UnicodeDecodeError as error:
        raise SmtlError(f'{file}: the text is not UTF-8. Save it as "CSV UTF-8".') from error
    except (OSError, csv.Error) as error:
        raise SmtlError(f"{file}: cannot read the table ({error}). Save it again as CSV.") from error


def normal_text(text: str) -> str:
    """Spell text that looks the same in the same way: no outer spaces, and accents composed."""
    return unicodedata.normalize("NFC", text.strip())


def _rows(file: Path, text: str, required: Sequence[str]) -> Iterator[Row]:
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        headers = ([name.strip().lower() for name in row] for row in islice(reader, _HEADER_WITHIN_ROWS))
        if header := next((names for names in headers if set(required) <= set(names)), None):
            break
    else:
        raise SmtlError(f"{file}: no header row names the columns {' and '.join(required)}. Add one.")
    if twice := sorted({name for name in header if name and header.count(name) > 1}):
        raise SmtlError(f"{file}: the column {twice[0]!r} appears twice. Remove one.")
    lines = [(reader.line_num, [cell.strip() for cell in raw]) for raw in reader]
    with_comma = (cell for _, cells in lines for cell in cells if _WITH_COMMA.fullmatch(cell))
    decimal_mark = "." if all(map(_MAYBE_THOUSANDS.fullmatch, with_comma)) else ","
    for line, cells in lines:
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        row = Row(file, line, dict(zip(header, cells, strict=False)), decimal_mark)
        if any(cells[len(header) :]):
            raise row.error(f"there are more cells than columns. Quote any value that holds a {delimiter!r}.")
        if any("\n" in row.cells.get(column, "") for column in required):
            raise row.error("a value runs over several lines. Close its quotation marks.")
        yield row
