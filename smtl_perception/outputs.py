"""Writing an output whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from smtl_perception.errors import SmtlError


def require_writable(path: Path, *, replace: bool = False) -> None:
    """Fail before long work, if its output could not be written."""
    _scratch_beside(path, replace=replace).cleanup()


@contextmanager
def staged(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield a hidden path of the same name, whose file or folder becomes `path` if all goes well."""
    with _scratch_beside(path, replace=replace) as folder:
        draft = Path(folder, path.name)
        yield draft
        if draft.is_file():
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(path)


def _scratch_beside(path: Path, *, replace: bool) -> TemporaryDirectory[str]:
    if path.is_dir() or (path.exists() and not replace):
        fix = "Choose another name" + ("." if path.is_dir() else ", or pass --force to replace it.")
        raise SmtlError(f"{path} already exists. {fix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return TemporaryDirectory(prefix=".smtl-", dir=path.parent)
    except OSError as error:
        raise SmtlError(f"{path}: cannot write there ({error.strerror}). Choose another place.") from error
