"""Listing folders, without the hidden files that operating systems leave in them."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from smtl_perception.datasets.files.paths import folded
from smtl_perception.errors import SmtlError

MAX_FILES = 2_000_000
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})


def files_of(path: Path, *endings: str) -> list[Path]:
    """List a folder's files by name, or only those with one of some lower-case endings. A file has none."""
    names = _names(path, lambda item: item.name.lower().endswith(endings or "") and _is_file(item))
    return [path / name for name in sorted(names)]


def subfolders_of(path: Path) -> list[Path]:
    """List a folder's folders in natural order. A file has none."""
    return [path / name for name in sorted(_names(path, os.DirEntry.is_dir), key=_natural_order)]


def all_files(folder: Path) -> list[str]:
    """List the files at every level of a folder in natural order, in which 2 comes before 10."""
    with named_os_errors():
        names = list(islice(_files_below(folder), MAX_FILES + 1))
    if len(names) > MAX_FILES:
        raise SmtlError(f"{folder} holds over the limit of {MAX_FILES:,} files. Give a smaller folder.")
    return sorted(names, key=_natural_order)


@contextmanager
def named_os_errors() -> Iterator[None]:
    """Turn a failure to read a file or folder into an SmtlError that names it."""
    try:
        yield
    except OSError as error:
        raise SmtlError(f"{error.filename}: {error.strerror}. Make it readable, or move it away.") from error


def _names(path: Path, is_wanted: Callable[[os.DirEntry[str]], bool]) -> list[str]:
    if not path.is_dir():
        return []
    with os.scandir(path) as items:
        return [item.name for item in items if _is_visible(item.name) and is_wanted(item)]


def _files_below(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[str]:
    """Yield the visible files, following links. `above` is where the folders on the way really are."""
    real = folder.resolve()
    if any(outer.is_relative_to(real) for outer in above):
        raise SmtlError(f"{folder} is a link to a folder that holds it. Remove the link.")
    with os.scandir(folder) as items:
        for item in items:
            if not _is_visible(item.name):
                continue
            if item.is_dir():
                yield from _files_below(Path(item.path), (*above, real))
            elif item.is_file():
                yield item.path
            elif item.is_symlink():
                raise SmtlError(f"{item.path} is a broken link. Restore its target, or remove it.")


def _is_file(item: os.DirEntry[str]) -> bool:
    """A broken link counts, so that reading it fails by name and no frame goes missing unnoticed."""
    return item.is_file() or (item.is_symlink() and not Path(item).exists())


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS


def _natural_order(path: str) -> tuple[list[str | int], str]:
    # A separator sorts before every letter, so that a folder's files stay together.
    parts = re.split(r"(\d+)", folded(path).replace("/", "\0"))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path
