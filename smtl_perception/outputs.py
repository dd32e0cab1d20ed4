"""Writing an output whole or not at all."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from smtl_perception.errors import SmtlError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def require_writable(path: Path, *, replace: bool = False) -> None:
    """Fail before long work, if its output could not be written."""
    _scratch_beside(path, replace=replace).cleanup()


@contextmanager
def staged(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield a hidden path of the same name, whose file or folder becomes `path` if all goes well."""
    with _scratch_beside(path, replace=replace) as folder:
        draft = Path(folder, path.name)
        try:
            yield draft
            for written in filter(Path.is_file, (draft, *draft.rglob("*"))):
                with written.open("rb+") as file:
                    os.fsync(file.fileno())
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            raise SmtlError(f"{path} was not written ({error.strerror}). Make room there.") from error
        if replace:
            draft.replace(path)
        elif not _moved_if_free(draft, path):
            kept = draft.rename(Path(mkdtemp(prefix=f"{path.stem}-new-", dir=path.parent), path.name))
            raise SmtlError(f"{path} appeared in the meantime, and was left alone. The new one is {kept}.")


def _moved_if_free(draft: Path, path: Path) -> bool:
    try:
        # Unlike a rename, a link never replaces anything.
        os.link(draft, path)
    except OSError:
        if os.path.lexists(path):
            return False
        # A folder cannot be linked, nor can a file on a FAT drive.
        draft.rename(path)
    return True


def _scratch_beside(path: Path, *, replace: bool) -> TemporaryDirectory[str]:
    if os.path.lexists(path) and not (replace and path.is_file()):
        fix = "Choose another name" + (", or pass --force to replace it." if path.is_file() else ".")
        raise SmtlError(f"{path} already exists. {fix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return TemporaryDirectory(prefix=".smtl-", dir=path.parent)
    except OSError as error:
        raise SmtlError(f"{path}: cannot write there ({error.strerror}). Choose another place.") from error
