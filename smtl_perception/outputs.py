"""Writing an output whole or not at all."""

import errno
import os
import platform
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from smtl_perception.errors import SmtlError
from smtl_perception.locks import lock

SCRATCH = ".smtl-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def require_writable(path: Path, *, replace: bool = False) -> None:
    """Fail before long work, if its output could not be written."""
    with scratch_beside(path, replace=replace):
        pass


@contextmanager
def staged(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield a hidden path of the same name, whose file or folder becomes `path` if all goes well."""
    with scratch_beside(path, replace=replace) as folder:
        draft = folder / path.name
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


def remove_abandoned(folders: Iterable[Path]) -> None:
    """Delete those scratch folders that no running job has locked, as far as that is allowed."""
    for folder in folders:
        with suppress(OSError):
            if (descriptor := lock(folder, os.O_DIRECTORY | os.O_NOFOLLOW)) is not None:
                shutil.rmtree(folder, ignore_errors=True)
                os.close(descriptor)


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


@contextmanager
def scratch_beside(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield a hidden folder for drafting `path`. If this process is killed, the next one there removes it."""
    if os.path.lexists(path) and not (replace and path.is_file()):
        fix = "Choose another name" + (", or pass --force to replace it." if path.is_file() else ".")
        raise SmtlError(f"{path} already exists. {fix}")
    # A folder's lock does not reach other machines on a network drive, so each clears away only its own.
    prefix = f"{SCRATCH}{zlib.crc32(os.fsencode(platform.node())):08x}-"
    with ExitStack() as cleanup:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            remove_abandoned(path.parent.glob(f"{prefix}*"))
            folder = _locked_scratch(path.parent, prefix, cleanup)
        except OSError as error:
            raise SmtlError(
                f"{path}: cannot write there ({error.strerror}). Choose another place."
            ) from error
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def _locked_scratch(parent: Path, prefix: str, cleanup: ExitStack) -> Path:
    while True:
        folder = Path(mkdtemp(prefix=prefix, dir=parent))
        # Where nothing can be locked, as on some clusters, nothing is taken for abandoned either.
        with suppress(OSError):
            if (descriptor := lock(folder)) is None:
                # Another job has taken it for abandoned, in the instant before it was locked.
                continue
            cleanup.callback(os.close, descriptor)
        return folder
