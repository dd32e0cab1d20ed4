"""Every layout of labelled data, behind one function."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from smtl_perception.datasets.folders import read_label_folders
from smtl_perception.datasets.labels_csv import read_labels_csv
from smtl_perception.datasets.sample import Sample
from smtl_perception.errors import SmtlError

# The first reader that does not return None has recognised the layout.
LAYOUTS: tuple[Callable[[Path], list[Sample] | None], ...] = (read_labels_csv,)


def find_dataset(path: Path) -> list[Sample] | None:
    """Read labelled data, or return None if `path` has no known layout."""
    if not path.exists():
        raise SmtlError(f"{path}: there is no such file or folder. Check the path.")
    samples = next((found for read in LAYOUTS if (found := read(path)) is not None), None)
    if samples == []:
        raise SmtlError(f"{path}: the data lists no images. Add some.")
    return samples


def read_dataset(path: Path) -> list[Sample]:
    """Read labelled data in its own order: a known layout, or else a folder per label."""
    samples = find_dataset(path) or read_label_folders(path)
    if samples is None:
        raise SmtlError(
            f"{path}: found no labelled images. Give a folder with a labels.csv, or a folder per label."
        )
    return samples
