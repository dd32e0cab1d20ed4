"""Finding the files that a table or a grid names, on another system than it was written on."""

import unicodedata
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from smtl_perception.errors import SmtlError


def folded(name: str) -> str:
    """Normalise a file name, so that names which Windows or macOS takes for one file are equal."""
    return unicodedata.normalize("NFC", name).casefold()


class Paths:
    """Paths as typed, relative to a folder. It lists a folder only for an inexact name, and only once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._windows_root: PureWindowsPath | None = None

    def find(self, typed: str) -> Path:
        """Return the path that is meant, which need not exist."""
        if (windows := PureWindowsPath(typed)).is_absolute() and not typed.startswith("/"):
            return self._moved(windows)
        path = self._root / typed.replace("\\", "/")
        return path if path.exists() else self._respelt(path)

    def _moved(self, path: PureWindowsPath) -> Path:
        """Find a Windows path, taking the root for a copy of one folder that all such paths share."""
        if self._windows_root is None:
            tails = ((x, self.find(path.relative_to(x).as_posix())) for x in reversed(path.parents))
            self._windows_root = next((folder for folder, tail in tails if tail.exists()), None)
        if self._windows_root is None or not path.is_relative_to(self._windows_root):
            raise SmtlError(f"{path} is a path on another computer. Give it relative to {self._root}.")
        return self.find(path.relative_to(self._windows_root).as_posix())

    def _respelt(self, path: Path) -> Path:
        found = Path()
        for part in path.parts:
            names = [part] if (found / part).exists() else self._listing(found).get(folded(part))
            if not names:
                return path
            if len(names) > 1:
                raise SmtlError(
                    f"{found / part} could be {' or '.join(sorted(names))}. Spell it as one of them."
                )
            found /= names[0]
        return found

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = defaultdict(list)
            for item in folder.iterdir() if folder.is_dir() else ():
                self._listings[folder][folded(item.name)].append(item.name)
        return self._listings[folder]
