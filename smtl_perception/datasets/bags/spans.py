"""A table of labelled time spans, and which span each of a bag's frames is in."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from smtl_perception.datasets.files import normal_text, read_table
from smtl_perception.datasets.files.table import CsvRow, filled_on_all_or_none, header_of
from smtl_perception.datasets.sample import SPLITS
from smtl_perception.errors import SmtlError

_COLUMNS = ("start", "end", "label")
_CLOCKS = ("elapsed", "stamp")
_HOURS_MINUTES_SECONDS = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")
# Less than any two frames are apart, and more than a float loses of today's time.
_ROUNDING_S = 1e-5
# Typed times are rounded, and may lie a little outside the bag.
_SLACK_S = 0.5


class Span(NamedTuple):
    """From `start_s` up to, but without, `end_s`. `clock` is None until the bag's times settle it."""

    start_s: float
    end_s: float
    clock: str | None
    label: str
    split: str | None
    group: str | None
    row: CsvRow


def has_spans(table: Path) -> bool:
    """Whether a table's header is that of time spans."""
    header = header_of(table, _COLUMNS)
    return bool(header) and "image" not in header


def read_spans(table: Path) -> list[Span]:
    """Read and check every row."""
    rows = read_table(table, _COLUMNS, numeric=("start", "end"))
    spans = [_span(row) for row in filled_on_all_or_none(rows, "split")]
    if not spans:
        raise SmtlError(f"{table} lists no spans. Add rows such as 0,12.5,Kitchen.")
    return spans


class SpanIndex:
    """One bag's spans, whose times are header stamps or count from its first colour image."""

    def __init__(self, spans: Sequence[Span], first_stamp_s: float, last_stamp_s: float) -> None:
        unsettled = [span for span in spans if span.clock is None]
        clock = _likely_clock(unsettled, first_stamp_s, last_stamp_s) if unsettled else None
        self.spans = sorted(
            (
                span._replace(start_s=span.start_s + first_stamp_s, end_s=span.end_s + first_stamp_s)
                if (span.clock or clock) == "elapsed"
                else span
                for span in spans
            ),
            key=lambda span: span.start_s,
        )
        for earlier, later in pairwise(self.spans):
            if later.start_s < earlier.end_s - _ROUNDING_S:
                raise later.row.error(f"the span overlaps that of line {earlier.row.line}. Shorten one.")
        self._starts_s = [span.start_s for span in self.spans]

    def at(self, stamp_s: float) -> Span | None:
        """Return the span that a stamp is in."""
        index = bisect_right(self._starts_s, stamp_s + _ROUNDING_S) - 1
        return self.spans[index] if index >= 0 and stamp_s + _ROUNDING_S < self.spans[index].end_s else None


def _span(row: CsvRow) -> Span:
    start_s, end_s = _seconds(row, "start"), _seconds(row, "end")
    if end_s <= start_s:
        raise row.error(f"the span ends at {row.text('end')}, which is not after its start. Correct it.")
    clock = row.choice("clock", _CLOCKS) or ("elapsed" if ":" in row.cells["end"] else None)
    split, group = SPLITS.get(row.choice("split", SPLITS)), normal_text(row.text("group") or "")
    return Span(start_s, end_s, clock, row.label(), split, group or None, row)


def _seconds(row: CsvRow, column: str) -> float:
    if parts := _HOURS_MINUTES_SECONDS.fullmatch(row.text(column) or ""):
        return int(parts[1] or 0) * 3600 + int(parts[2]) * 60 + float(parts[3].replace(",", "."))
    if (numbers := row.numbers(column)) is None:
        raise row.error(f"{column} is empty. Give seconds, such as 75.5 or 1:15.5.")
    return numbers[0]


def _misfit(spans: Sequence[Span], first_s: float, last_s: float) -> tuple[int, float]:
    """Count the spans that miss a bag altogether, and the seconds by which the spans stick out of it."""
    start_s, end_s = min(span.start_s for span in spans), max(span.end_s for span in spans)
    missing = sum(span.end_s <= first_s or span.start_s > last_s for span in spans)
    return missing, round(max(0, first_s - start_s) + max(0, end_s - last_s), 3)


def _likely_clock(spans: Sequence[Span], first_stamp_s: float, last_stamp_s: float) -> str:
    """Pick the clock by which the spans lie within the bag. Only one that starts near zero leaves doubt."""
    length_s = last_stamp_s - first_stamp_s
    misfits = {"elapsed": _misfit(spans, 0, length_s), "stamp": _misfit(spans, first_stamp_s, last_stamp_s)}
    if first_stamp_s <= _SLACK_S or max(misfits.values()) > (0, _SLACK_S):
        return min(misfits, key=misfits.__getitem__)
    raise spans[0].row.error(
        f"the times can be stamps, or count from the first image, whose stamp is {first_stamp_s:g}. "
        f"Add a column named clock, with {' or '.join(_CLOCKS)}."
    )
