"""Writing an output whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from smtl_perception.errors import SmtlError


@contextmanager
def staged(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield a hidden path of the same name, whose file or folder becomes `path` if all goes well."""
    if path.is_dir() or (path.exists() and not replace):
        fix = "Choose another name" + ("." if path.is_dir() else ", or pass --force to replace it.")
        raise SmtlError(f"{path} already exists. {fix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        folder = TemporaryDirectory(prefix=".smtl-", dir=path.parent)
    except OSError as error:
        raise SmtlError(f"{path}: cannot write there ({error.strerror}). Choose another place.") from error
    with folder:
        draft = Path(folder.name, path.name)
        yield draft
        if draft.is_file():
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(path)
