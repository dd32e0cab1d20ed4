"""Finding the packs that a user's paths name."""

import os
from collections.abc import Iterable
from pathlib import Path

from smtl_perception.errors import SmtlError
from smtl_perception.model import SUFFIX
from smtl_perception.model.names import task_name

BUILTIN = Path(__file__).with_name("builtin")


def find_packs(paths: Iterable[str | Path]) -> dict[str, Path]:
    """Name the packs given as files or folders. No paths, or the word `builtin`, gives the built-in ones.

    A user's pack takes the place of a built-in one of its name.
    """
    places = [located(given) for given in paths] or [BUILTIN]
    found: dict[str, Path] = {}
    for path in places:
        if not path.exists():
            raise SmtlError(f"{path}: there is no such pack or folder. Check the path, or run `smtl train`.")
        for file in packs_in(path) if path.is_dir() else [path]:
            other = found.setdefault(name := task_name(file), file)
            if other.parent == BUILTIN:
                found[name] = file
            elif file.parent != BUILTIN and other.resolve() != file.resolve():
                raise SmtlError(f"{other} and {file} would both be the task {name!r}. Rename one.")
    return found


def located(given: str | Path) -> Path:
    """Resolve `builtin` and `builtin/NAME` to the package's own, unless the user has that folder."""
    path, word = Path(given).expanduser(), Path(BUILTIN.name)
    if word not in (path, path.parent) or word.is_dir():
        return path
    return BUILTIN if path == word else BUILTIN / f"{path.stem}{SUFFIX}"


def packs_in(folder: Path) -> list[Path]:
    """List a folder's packs, without its hidden files."""
    names = os.listdir(folder)  # noqa: PTH208 - the node does this often, and most entries need no Path.
    files = (folder / name for name in sorted(names) if name.endswith(SUFFIX) and name[0] != ".")
    return [file for file in files if not file.is_dir()]
