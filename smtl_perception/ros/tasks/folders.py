"""The configured packs and task folders: what is in them, and what a request may name."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from smtl_perception.errors import SmtlError
from smtl_perception.file_version import FileVersion, file_version
from smtl_perception.model import SUFFIX
from smtl_perception.runtime.pack_files import BUILTIN, find_packs, located, packs_in


class TaskFolders:
    """`packs` are the tasks to start with, and `folders` may be empty.

    `builtin` has the built-in packs that were asked for, even those whose place a user's pack takes.
    """

    def __init__(self, paths: Sequence[str | Path]) -> None:
        try:
            self.packs = find_packs(paths)
        except OSError as error:
            raise SmtlError(f"{error.filename}: {error.strerror}. Check the parameter tasks.") from error
        self.packs = {name: _absolute(file) for name, file in self.packs.items()}
        places = [_absolute(located(path)) for path in paths]
        self.folders = [place for place in places if place.is_dir() and place != BUILTIN]
        self._devices = {folder: folder.stat().st_dev for folder in self.folders}
        shipped = [place for place in places if BUILTIN in (place, place.parent)]
        self.builtin = find_packs(shipped) if shipped else {}
        self._files = [file for file in self.packs.values() if file.parent not in self.folders]
        self._files += [file for file in self.builtin.values() if file not in self._files]
        # Whoever started the node chose these, wherever their links lead.
        self._chosen = {file.resolve() for file in self.packs.values()}

    def scan(self, also: Iterable[Path] = ()) -> dict[Path, FileVersion]:
        """Return a version of each pack, which changes when the file does. Subfolders are not entered."""
        files = {*self._files, *also}
        for folder in self.folders:
            with suppress(OSError):
                device = folder.stat().st_dev
                if packs := packs_in(folder):
                    files.update(packs)
                    self._devices[folder] = device
        return {file: version for file in sorted(files) if (version := version_of(file))}

    def is_away(self, folder: Path) -> bool:
        """Whether a folder is missing, or is the empty mount point that its drive has left."""
        try:
            device = folder.stat().st_dev
            return device != self._devices.get(folder, device) and not any(folder.iterdir())
        except OSError:
            return True

    def find(self, request: str) -> Path:
        """Return the pack that a request names: by its task's name, or by a path within a task folder."""
        name = request if request.endswith(SUFFIX) else request + SUFFIX
        named = [file for file in self._files if name in (file.name, str(file))]
        for file in [_absolute(folder / name) for folder in self.folders] + named:
            if self.holds(file) and version_of(file):
                return file
        # The same words for what is missing and what is outside, so that a request learns nothing more.
        where = ", ".join(map(str, self.folders)) or "there are none"
        raise SmtlError(
            f"{request!r} is not a pack in the task folders ({where}). Copy it into a folder that the "
            "parameter tasks names."
        )

    def holds(self, file: Path) -> bool:
        """Whether a file is one of the node's, once links and `..` are followed."""
        try:
            real = file.resolve()
        except (OSError, RuntimeError, ValueError):
            return False
        inside = any(real.is_relative_to(folder.resolve()) for folder in self.folders)
        return inside or file in self._files or real in self._chosen


def version_of(file: Path) -> FileVersion | None:
    """Return what tells one content of a file from the next, or None if it is not a file."""
    try:
        return file_version(file) if file.is_file() else None
    except OSError:
        return None


def _absolute(path: Path) -> Path:
    """Spell a path as requests are spelled, without `..`. Its links stay, as they may be changed."""
    return Path(os.path.abspath(path))  # noqa: PTH100
