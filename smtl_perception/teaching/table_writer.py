"""Writing a taught task's `labels.csv`, with all that a user has added to it."""

import csv
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import msgspec

from smtl_perception.datasets import Sample
from smtl_perception.datasets.files import read_table
from smtl_perception.datasets.files.table import text_cell


class TableWriter:
    """Remembers the titles, columns and cells of the table that lists `samples`, if there is one."""

    def __init__(self, table: Path, samples: Sequence[Sample]) -> None:
        self._folder = table.parent
        self._titles: list[str] = []
        self._header: list[str] = []
        self._rows: list[tuple[Sample, list[str]]] = []
        if table.exists():
            found = read_table(table, ("image", "label"))
            self._titles = [title for title in found.titles if not title.startswith("sep=")]
            self._header = found.header
            self._rows = list(zip(samples, (row.values for row in found), strict=True))

    def write(self, path: Path, samples: Sequence[Sample]) -> None:
        """Write the rows of these samples, old or new, with commas and decimal points."""
        # Two rows may give the same sample, and differ in a note.
        old_rows: dict[Sample, deque[list[str]]] = defaultdict(deque)
        for sample, values in self._rows:
            old_rows[sample].append(values)
        # A column with no header is known by its position.
        names = {name.lower() or f"\0{index}": name for index, name in enumerate(self._header)}
        old_columns, rows = list(names), []
        for sample in samples:
            if old_rows[sample]:
                values = old_rows[sample].popleft()[: len(old_columns)]
                texts = dict(zip_longest(old_columns, values, fillvalue=""))
            else:
                texts = self._texts(sample)
            rows.append({column: text_cell(text) for column, text in texts.items()} | _numbers(sample))
            names |= {column: column for column in rows[-1] if column not in names}
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerows([text_cell(title)] for title in self._titles)
            writer.writerow(map(text_cell, names.values()))
            writer.writerows([row.get(column, "") for column in names] for row in rows)

    def _texts(self, sample: Sample) -> dict[str, str]:
        lens = sample.intrinsics and sample.intrinsics.lens
        return {
            "image": sample.image.relative_to(self._folder).as_posix(),
            "depth": sample.depth.relative_to(self._folder).as_posix() if sample.depth else "",
            "label": sample.label,
            "group": sample.group or "",
            **({"split": sample.split} if sample.split else {}),
            **({"lens": msgspec.json.encode(lens).decode()} if lens else {}),
        }


def _numbers(sample: Sample) -> dict[str, str]:
    numbers = {
        **({} if sample.time is None else {"time": sample.time}),
        **dict(zip(("x0", "y0", "x1", "y1"), sample.box or (), strict=False)),
        **dict(zip(("fx", "fy", "cx", "cy"), sample.intrinsics or (), strict=False)),
    }
    # Never three decimals, which could be read as thousands.
    return {column: f"{x:.4f}".removesuffix(".0000") for column, x in numbers.items()}
