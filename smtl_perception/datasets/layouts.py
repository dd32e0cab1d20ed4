"""Every layout of labelled data, behind one function."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from smtl_perception.datasets.folders import read_label_folders
from smtl_perception.datasets.labels_csv import read_labels_csv
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.splits import chosen_split
from smtl_perception.errors import SmtlError

# The first reader that does not return None has recognised the layout.
LAYOUTS: tuple[Callable[[Path, str | None], list[Sample] | None], ...] = (read_labels_csv,)


def find_dataset(path: Path, split: str | None = None) -> list[Sample] | None:
    """Read labelled data, or return None if `path` has no known layout."""
    if not path.exists():
        raise SmtlError(f"{path}: there is no such file or folder. Check the path.")
    samples = next((found for read in LAYOUTS if (found := read(path, split)) is not None), None)
    if samples == []:
        raise SmtlError(f"{path}: the data lists no images. Add some.")
    return samples


def read_dataset(path: Path, split: str | None = None) -> list[Sample]:
    """Read labelled data in its own order: a known layout, or else a folder per label.

    `split` picks among the layout's official splits, such as ROD's ten trials.
    """
    samples = find_dataset(path, split) or read_label_folders(path, split)
    if samples is None:
        raise SmtlError(
            f"{path}: found no labelled images. Give a folder with a labels.csv, or a folder per label."
        )
    return samples
