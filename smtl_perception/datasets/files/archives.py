"""Images inside a TAR archive, compressed or not. No file is ever unpacked under its name."""

from __future__ import annotations

import io
import lzma
import os
import tarfile
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO
from weakref import finalize

from smtl_perception.datasets.files.storage import ImageFiles
from smtl_perception.datasets.files.text import check_length
from smtl_perception.errors import SmtlError
from smtl_perception.file_version import FileVersion, file_version

TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_lock = threading.Lock()


@dataclass(frozen=True, kw_only=True)
class TarImages(ImageFiles):
    """The images in one archive, each with a path below the archive's own."""

    archive: Path

    def files(self) -> list[Path]:
        """List the archive's plain files."""
        with _lock:
            return [self.archive / name for name in self._index().spans]

    def content(self, path: Path) -> bytes:
        """Return a file's bytes, in a time that does not depend on where it lies."""
        with _lock:
            index = self._index()
            plain, span = index.plain, index.spans.get(path.relative_to(self.archive))
        if span is None:
            raise SmtlError(f"{path}: the archive has changed, and no longer holds this file. Start again.")
        check_length(path, span[0])
        return os.pread(plain.fileno(), *span)

    def _index(self) -> _TarIndex:
        return _index(self.archive.absolute(), file_version(self.archive))


def is_tar(path: Path) -> bool:
    """Tell a TAR archive by its name."""
    return path.name.lower().endswith(TAR_SUFFIXES) and path.is_file()


class _TarIndex:
    """Where an archive's files lie: a size and an offset for each name."""

    def __init__(self, archive: Path) -> None:
        self._archive = archive
        self.spans: dict[Path, tuple[int, int]] = {}
        with _opened(archive) as tar:
            for member in tar:
                name = Path(member.name.lstrip("/"))
                if member.isfile():
                    self.spans[name] = member.size, member.offset_data
                elif member.islnk() and (span := self.spans.get(Path(member.linkname.lstrip("/")))):
                    self.spans[name] = span
            # tarfile takes a cut or damaged header for the archive's end, which is a block of zeros.
            tar.fileobj.seek(tar.offset)
            if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError
            self._compressed = not isinstance(tar.fileobj, io.BufferedReader)

    @cached_property
    def plain(self) -> IO[bytes]:
        """Return the archive, or a nameless plain copy: a compressed stream cannot be read out of order."""
        file = TemporaryFile() if self._compressed else self._archive.open("rb")  # noqa: SIM115
        finalize(self, file.close)
        if self._compressed:
            with _opened(self._archive) as tar:
                tar.fileobj.seek(0)
                while block := tar.fileobj.read(1 << 20):
                    file.write(block)
                file.flush()
        return file


@lru_cache(maxsize=4)
def _index(archive: Path, _version: FileVersion) -> _TarIndex:
    return _TarIndex(archive)


@contextmanager
def _opened(archive: Path) -> Iterator[tarfile.TarFile]:
    try:
        with tarfile.open(archive) as tar:
            yield tar
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        if isinstance(error, OSError) and error.filename:
            raise
        if isinstance(error, OSError) and error.errno:
            raise SmtlError(
                f"{archive}: cannot decompress it in {gettempdir()} ({error.strerror}). "
                "Unpack it, or set TMPDIR to a folder with room."
            ) from error
        raise SmtlError(f"{archive}: the archive is cut short, damaged or not TAR. Get it again.") from error
